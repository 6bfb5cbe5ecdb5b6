"""Time the default repair beside other commands, one after another, on the same damaged copy of each clean log.

    python benchmarks/repair_speed.py LOG... [--peer "COMMAND"]... [--times 10]

A peer is run as `COMMAND IN.csv -o OUT.csv`, and has to fill the blanks of the activity column in place.
"""

import argparse
import shlex
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import TRACEMEND, process, timed

import tracemend
from tracemend.jobs.worker import Worker
from tracemend.progress import ignore
from tracemend.samples import SAMPLES
from tracemend.suggestions import suggest


def damage(path: str, times: int, folder: Path) -> None:
    """Write the damaged log and its truth. Each copy of a case gets an id and damage of its own."""
    log = tracemend.read_log(path)
    case = log.columns.case or ""
    copies = [log.table.assign(**{case: log.table[case] + f" {at}"}) for at in range(1, times)]
    damaged = tracemend.damage_log(pd.concat([log.table, *copies]))
    tracemend.write_log(damaged.log, folder / "damaged.csv")
    damaged.truth.to_parquet(folder / "truth.parquet")


def accuracy(folder: Path) -> float:
    log, truth = tracemend.read_log(folder / "repaired.csv"), pd.read_parquet(folder / "truth.parquet")
    return float(np.mean(pd.Series(log.names, log.ids)[truth["event"]].to_numpy() == truth["label"].to_numpy()))


def in_warm_worker(path: Path) -> float:
    """The seconds that one of the dashboard's workers takes, when it has repaired only another log before."""
    worker = Worker("tracemend.jobs.warmup:for_training")
    for log in (tracemend.damage_log(SAMPLES["airport"].path).log, tracemend.read_log(path)):
        work = partial(suggest, log.detached(), tracemend.Settings())
        seconds = timed(partial(worker.run, work, ignore, threading.Event()))[1]
    worker.close()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("logs", nargs="+")
    parser.add_argument("--peer", action="append", default=[])
    parser.add_argument("--times", type=int, help="also repair a log of this many copies of each")
    options = parser.parse_args()
    ours = shlex.join([TRACEMEND, "repair"])
    # Logs are handled in another process, so that their memory isn't counted as a command's.
    with tempfile.TemporaryDirectory() as name, ProcessPoolExecutor(1, max_tasks_per_child=1) as aside:
        folder = Path(name)
        for path in options.logs:
            first = None
            for times, commands in {
                1: [ours, *options.peer],
                **({options.times: [ours]} if options.times else {}),
            }.items():
                aside.submit(damage, path, times, folder).result()
                for command in commands:
                    seconds, memory = process(
                        *shlex.split(command), folder / "damaged.csv", "-o", folder / "repaired.csv"
                    )
                    first, right = first or seconds, aside.submit(accuracy, folder).result()
                    figures = f"{seconds:.1f} s ({seconds / first:.1f}x), {memory:.1f} GB, accuracy {right:.4f}"
                    print(f"{path} × {times}: {figures}: {command}", flush=True)
                if times == 1:
                    seconds = aside.submit(in_warm_worker, folder / "damaged.csv").result()
                    print(f"{path} in a warm worker: {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    main()
