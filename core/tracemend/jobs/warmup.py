"""What a new worker does while it waits for its first job."""

import threading
from contextlib import suppress

import pandas as pd

import tracemend
from tracemend.errors import Cancelled
from tracemend.methods import METHODS
from tracemend.methods.startup import preload
from tracemend.progress import Progress
from tracemend.samples import SAMPLES
from tracemend.settings import Settings


def for_training() -> None:
    """Import TensorFlow. Then compile the default method for small logs, without holding up a real job."""

    def until_compiled(progress: Progress) -> None:
        if progress.stage == "Training":
            raise Cancelled

    def compile_step() -> None:
        with suppress(Cancelled):
            tracemend.repair(tracemend.damage_log(SAMPLES["orders"].path).log, report=until_compiled)

    preload(METHODS[Settings.method])
    threading.Thread(target=compile_step, daemon=True).start()


def for_models() -> None:
    """Import pm4py, and have Numba compile the scoring, which takes a while the first time on a machine."""
    tracemend.model(pd.DataFrame({"case": [1, 1], "activity": ["A", "B"]}))
