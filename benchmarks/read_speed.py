"""Time reading XES files beside pm4py (iterparse is its default) and, if it is installed, r4pm.

python benchmarks/read_speed.py LOG.xes.gz...
"""

import importlib.util
import sys
from functools import partial

from measuring import timed

import tracemend
from tracemend.models.bridge import pm4py


def main() -> None:
    variants = ["iterparse", "line_by_line", *(["r4pm"] if importlib.util.find_spec("r4pm") else [])]
    for path in sys.argv[1:]:
        log, ours = timed(partial(tracemend.read_log, path))
        print(f"{path}: {ours:.2f} s, {len(log):,} events")
        for variant in variants:
            frame, seconds = timed(partial(pm4py.read_xes, path, variant, show_progress_bar=False))
            print(f"  pm4py, {variant}: {seconds:.2f} s ({seconds / ours:.1f}x), {len(frame):,} events", flush=True)


if __name__ == "__main__":
    main()
