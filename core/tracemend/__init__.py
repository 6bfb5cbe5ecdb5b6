"""Repair process-mining event logs.

>>> result = tracemend.repair("log.csv")
>>> result.write("repaired.csv")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tracemend.damage import Masking, damage_log
    from tracemend.edits import merge_activities
    from tracemend.errors import TracemendError
    from tracemend.experiments.comparison import compare
    from tracemend.experiments.trials import Grid
    from tracemend.logs.columns import Columns
    from tracemend.logs.event_log import EventLog
    from tracemend.logs.files import read_log, write_log
    from tracemend.logs.quality import inspect_log
    from tracemend.models.assessment import model
    from tracemend.models.drawing import process_map
    from tracemend.repairs import Repair, repair
    from tracemend.settings import Mining, Settings

__all__ = [
    "Columns",
    "EventLog",
    "Grid",
    "Masking",
    "Mining",
    "Repair",
    "Settings",
    "TracemendError",
    "compare",
    "damage_log",
    "inspect_log",
    "merge_activities",
    "model",
    "process_map",
    "read_log",
    "repair",
    "write_log",
]

_MODULES = (
    "errors",
    "settings",
    "logs.columns",
    "logs.files",
    "logs.quality",
    "edits",
    "damage",
    "repairs",
    "models.assessment",
    "models.drawing",
    "experiments.comparison",
)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `tracemend --help` doesn't wait for pandas.
    if name in __all__:
        for module in _MODULES:
            if found := getattr(import_module(f"{__name__}.{module}"), name, None):
                return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
