"""Time every feature on clean logs: as a call in a warm Python process, and as a whole command.

python benchmarks/feature_speed.py LOG... [--only WORD]...
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from measuring import TRACEMEND, process, timed

import tracemend
from tracemend.jobs.warmup import for_models
from tracemend.methods import METHODS
from tracemend.samples import SAMPLES
from tracemend.settings import MINERS, MISSING_EVENTS, MISSING_LABELS, WRONG_LABELS

Feature = tuple[str, Callable[[], object], list[object]]
"""A name, a call, and the words of the nearest command."""
DAMAGE = {MISSING_LABELS: ("blank", 0.3), WRONG_LABELS: ("wrong", 0.1), MISSING_EVENTS: ("drop", 0.1)}


def features(path: str, folder: Path) -> Iterator[Feature]:
    log, out = tracemend.read_log(path), folder / "out.csv"
    yield "read", partial(tracemend.read_log, path), []
    yield "inspect", partial(tracemend.inspect_log, log), ["inspect", path]
    yield "damage", partial(tracemend.damage_log, log), ["damage", path, "-o", out]
    for fix, (kind, rate) in DAMAGE.items():
        damaged = tracemend.damage_log(log, tracemend.Masking(rate, kind=kind)).log
        tracemend.write_log(damaged, source := folder / f"{kind}.csv")
        for name in (name for name, method in METHODS.items() if fix in method.fixes):
            words = ["repair", source, "-o", out, "--method", name, "--fix", fix]
            yield f"{name}, {fix}", partial(tracemend.repair, damaged, name, fix=fix), words

    repair = tracemend.repair(folder / "blank.csv", "frequency")
    yield "review", lambda: tracemend.Repair(repair.original, repair.suggestions, 0.8, {0: None}).log, []
    for miner in MINERS:
        yield f"model, {miner}", partial(tracemend.model, log, miner), ["model", path, "--miner", miner]
    for suffix in ("csv", "parquet", "xes", "xlsx"):
        yield f"write {suffix}", partial(tracemend.write_log, repair.log, folder / f"log.{suffix}"), []
        yield f"read {suffix}", partial(tracemend.read_log, folder / f"log.{suffix}"), []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("logs", nargs="+")
    parser.add_argument("--only", action="append", help="time only the features with this word in their name")
    parser.add_argument("--no-commands", action="store_true")
    options = parser.parse_args()
    print(f"--help: {process(TRACEMEND, '--help')[0]:.2f} s")
    for_models()
    tracemend.repair(tracemend.damage_log(SAMPLES["airport"].path).log)
    for path in options.logs:
        print(path, tracemend.read_log(path).describe())
        with tempfile.TemporaryDirectory() as folder:
            for name, call, words in features(path, Path(folder)):
                if any(word in name for word in options.only or [""]):
                    line = f"  {name:<30}Python {timed(call)[1]:6.2f} s"
                    if words and not options.no_commands:
                        line += f"   command {process(TRACEMEND, *words)[0]:6.2f} s"
                    print(line, flush=True)


if __name__ == "__main__":
    main()
