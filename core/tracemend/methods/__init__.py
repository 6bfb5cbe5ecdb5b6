"""The repair methods. A new one is a module with a `suggest` function, and a line here."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from tracemend.errors import SettingsError
from tracemend.progress import Report
from tracemend.settings import ACTIONS, MISSING_EVENTS, MISSING_LABELS, WRONG_LABELS, Settings

if TYPE_CHECKING:
    from tracemend.methods.events import Events
    from tracemend.methods.findings import Findings

Suggest = Callable[["Events", Settings, Report], "Findings"]


@dataclass(frozen=True)
class Method:
    name: str
    summary: str
    fixes: tuple[str, ...] = (MISSING_LABELS,)
    options: tuple[str, ...] = ()
    """The settings that it reads, beside those that every method does."""

    @property
    def is_network(self) -> bool:
        return "device" in self.options

    def load(self) -> Suggest:
        """Import the method. That waits until it is needed, since most bring TensorFlow with them."""
        return import_module(f"{__name__}.{self.name.replace('-', '_')}").suggest


METHODS = {
    method.name: method
    for method in (
        Method(
            "two-sided",
            "Reads each case from both ends, with its times and every column. The most accurate.",
            tuple(ACTIONS),
            ("device",),
        ),
        Method(
            "lstm",
            "The published LSTM: five labels to either side, and the resource.",
            options=("preset", "variant", "window", "device"),
        ),
        Method(
            "transformer",
            "The published masked Transformer: whole traces, labels only.",
            (MISSING_LABELS, WRONG_LABELS),
            ("preset", "strategy", "device"),
        ),
        Method(
            "tgipm",
            "The published genetic search: adds the events that fit a case's time gaps.",
            (MISSING_EVENTS,),
            ("scenario",),
        ),
        Method("frequency", "The commonest label between the same neighbours. Instant, and easy to check by eye."),
    )
}


def able(fix: tuple[str, ...]) -> list[str]:
    """The methods that can do all of these kinds of repair."""
    return [name for name, method in METHODS.items() if set(fix) <= set(method.fixes)]


def find_method(settings: Settings) -> Method:
    if settings.method not in METHODS:
        raise SettingsError(f"There is no method called {settings.method!r}. Choose from {', '.join(METHODS)}.")
    method = METHODS[settings.method]
    if beyond := tuple(kind for kind in settings.fix if kind not in method.fixes):
        raise SettingsError(
            f"{method.name} can't fix {' or '.join(beyond)}; it fixes {' and '.join(method.fixes)}. "
            f"Methods that can: {', '.join(able(beyond))}."
        )
    return method
