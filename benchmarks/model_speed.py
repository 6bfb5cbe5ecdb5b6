"""Time discovery and scoring in a warm process.

python benchmarks/model_speed.py peers LOG      scoring, beside pm4py and, if it is installed, r4pm
python benchmarks/model_speed.py trio LOG...    mining and scoring the clean, damaged and repaired logs
python benchmarks/model_speed.py answers LOG... every miner, on the clean log and with 30% of events removed
"""

import argparse
import importlib.util
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

from measuring import timed

import tracemend
from tracemend.jobs.warmup import for_models
from tracemend.models.assessment import Reference, assess
from tracemend.models.bridge import pm4py, to_net
from tracemend.models.conformance import score
from tracemend.models.discovery import discover
from tracemend.models.traces import Traces
from tracemend.settings import MINERS, Mining


def peers(log: tracemend.EventLog) -> None:
    frame = log.to_dataframe()[["case:concept:name", "concept:name", "time:timestamp"]]
    for miner in ("split", "inductive"):
        model = discover(Traces.of(log), Mining(miner), 600)
        net = to_net(model.net)
        found, ours = timed(partial(lambda model: score(model, Traces.of(log), 600), model))
        print(f"{miner}: ours {ours:.3f} s, fitness {found.fitness}, precision {found.precision}", flush=True)
        if importlib.util.find_spec("r4pm"):
            seconds = _r4pm(log, net)
            print(f"  r4pm, fitness only: {seconds:.3f} s ({seconds / ours:.1f}x)", flush=True)
        fitness, aligning = timed(partial(pm4py.fitness_alignments, frame, *net, multi_processing=False))
        precision, walking = timed(partial(pm4py.precision_alignments, frame, *net, multi_processing=False))
        seconds, mean = aligning + walking, fitness["average_trace_fitness"]
        print(
            f"  pm4py: {seconds:.1f} s ({seconds / ours:.0f}x), {mean:.3f}, {precision:.3f}",
            flush=True,
        )


def _r4pm(log: tracemend.EventLog, net: tuple[Any, ...]) -> float:
    """The seconds that aligning takes, with the log and the net already loaded."""
    import r4pm
    from r4pm.bindings.conformance.case_centric import alignments

    with tempfile.TemporaryDirectory() as folder:
        tracemend.write_log(log, log_file := Path(folder, "log.xes"))
        pm4py.write_pnml(*net, net_file := str(Path(folder, "net.pnml")))
        variants, loaded = (
            r4pm.import_item("EventLogActivityProjection", str(log_file)),
            r4pm.petri_net.import_pnml(net_file),
        )
    return timed(lambda: alignments.compute_fitness(alignments.align_variants(loaded, variants), loaded))[1]


def trio(log: tracemend.EventLog) -> None:
    damaged = tracemend.damage_log(log).log
    versions = (log, damaged, tracemend.repair(damaged).log)
    for miner in ("split", "inductive"):
        began, reference = time.perf_counter(), Reference.of(log, "the clean log")
        found = [assess(Traces.of(version), reference, Mining(miner)).summary()["f_score"] for version in versions]
        print(f"{miner}: {time.perf_counter() - began:.1f} s, F-scores {found}", flush=True)


def answers(log: tracemend.EventLog) -> None:
    versions = {"clean": log, "dropped": tracemend.damage_log(log, tracemend.Masking(kind="drop")).log}
    for miner in MINERS:
        for name, version in versions.items():
            found = tracemend.model(version, miner, against=log)
            print(
                f"{miner}, {name}: {found.seconds:.1f} s, {found.summary()['basis']['fitness']}",
                *found.notes[:1],
                flush=True,
            )


def main() -> None:
    benchmarks = {function.__name__: function for function in (peers, trio, answers)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("logs", nargs="+")
    options = parser.parse_args()
    for_models()
    for path in options.logs:
        print(path, flush=True)
        benchmarks[options.benchmark](tracemend.read_log(path))


if __name__ == "__main__":
    main()
