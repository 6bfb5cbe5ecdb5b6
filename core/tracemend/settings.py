"""What a user can ask for. Light enough for `--help` to import."""

from dataclasses import dataclass

from tracemend.errors import SettingsError

MISSING_LABELS, WRONG_LABELS, MISSING_EVENTS = "missing-labels", "wrong-labels", "missing-events"
FILLED, CORRECTED, INSERTED = "filled", "corrected", "inserted"
ACTIONS = {MISSING_LABELS: FILLED, WRONG_LABELS: CORRECTED, MISSING_EVENTS: INSERTED}
LIKELIER_THAN_NOT = 0.5
"""The confidence from which a correction or an insertion is applied by default."""

CHOICES = {
    "device": ("auto", "cpu", "gpu"),
    "preset": ("fast", "paper"),
    "variant": ("full", "prefix-only", "suffix-only", "no-resource"),
    "strategy": ("all-masked", "8-1-1", "all-random"),
    "scenario": ("integrated", "sequential"),
}
MAX_WINDOW = 50
PROTOCOLS = ("in-place", "split")

DAMAGE_KINDS = {
    "blank": "Labels are emptied.",
    "wrong": "Labels are replaced by any other activity.",
    "similar": "Labels are swapped for the most similar activity.",
    "drop": "Events are removed, here and there.",
    "drop-runs": "Events are removed, two to four in a row.",
    "drop-ends": "Events are cut from the ends of cases.",
    "mix": "Half are emptied, a quarter wrong and a quarter removed.",
    "8-1-1": "Of ten chosen labels, eight are emptied, one is wrong and one stays.",
}
DAMAGE_PATTERNS = {
    "random": "Any event is as likely as any other.",
    "outage": "Every event of one period.",
    "latest": "Every event of the most recent period.",
    "resources": "The later half of some resources' work.",
    "cases": "Every event of some cases.",
    "activities": "Some activities, ten times as often as the others.",
    "odd": "Steps 1, 3, 5, ... of every case.",
    "even": "Steps 2, 4, 6, ... of every case.",
    "two-of-three": "Steps 2, 3, 5, 6, ... of every case.",
}
REGULAR_MASKS = {"odd": (True, False), "even": (False, True), "two-of-three": (False, True, True)}
"""For the patterns that repeat along a case, whether each step of one repetition is hit. They take no rate."""


@dataclass(frozen=True)
class Settings:
    """All that decides a method's suggestions. The threshold is not here, since changing it trains nothing."""

    method: str = "two-sided"
    fix: tuple[str, ...] = (MISSING_LABELS,)
    seed: int = 0
    use: tuple[str, ...] | None = None
    """The columns that the method may read beside the case and the activity. `None` allows all of them."""
    preset: str = "fast"
    variant: str = "full"
    window: int = 5
    strategy: str = "all-masked"
    scenario: str = "integrated"
    device: str = "auto"
    """Where a network runs. "auto" takes a GPU if there is one."""

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise SettingsError("The seed can't be negative.")
        if not self.fix or not set(self.fix) <= set(ACTIONS):
            raise SettingsError(f"What to fix is one or more of {', '.join(ACTIONS)}, not {', '.join(self.fix)!r}.")
        if not 1 <= self.window <= MAX_WINDOW:
            raise SettingsError(f"The window is a number of events from 1 to {MAX_WINDOW}.")
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise SettingsError(f"The {name} is one of {', '.join(choices)}, not {getattr(self, name)!r}.")


MINERS = {"split": "Split Miner", "inductive": "Inductive Miner", "heuristics": "Heuristics Miner"}
BLANK_READINGS = ("drop-events", "drop-cases")
THRESHOLDS = {
    "epsilon": ("split", "how unequal two orders may be and still count as concurrent; 0 mines no concurrency"),
    "eta": ("split", "the percentile below which edges are filtered out"),
    "noise": ("inductive", "how infrequent behaviour has to be to be left out"),
    "dependency": ("heuristics", "how strong a dependency has to be"),
    "parallel": ("heuristics", "how strong the signs of concurrency have to be"),
    "short_loops": ("heuristics", "how strong a loop of two activities has to be"),
    "rare": ("", "leave out activities that occur in less than this share of the cases"),
}
"""For each of a miner's numbers, all from 0 to 1: the miner that reads it, if only one does, and what it means."""


@dataclass(frozen=True)
class Mining:
    """All that decides a discovered model."""

    miner: str = "split"
    blanks: str = "drop-events"
    """What is left out where a label is missing: that event, or its whole case."""
    epsilon: float = 0.1
    eta: float = 0.4
    noise: float = 0.2
    dependency: float = 0.5
    parallel: float = 0.65
    short_loops: float = 0.5
    rare: float = 0.0
    time_limit: float = 45
    """Seconds for mining and scoring together."""

    def __post_init__(self) -> None:
        if self.miner not in MINERS:
            raise SettingsError(f"There is no miner called {self.miner!r}. Choose from {', '.join(MINERS)}.")
        if self.blanks not in BLANK_READINGS:
            raise SettingsError(f"Blanks are handled by {' or '.join(BLANK_READINGS)}, not {self.blanks!r}.")
        for name in THRESHOLDS:
            if not 0 <= getattr(self, name) <= 1:
                raise SettingsError(f"The setting {name} is a number from 0 to 1.")
        if not 0 < self.time_limit < 1e6:
            raise SettingsError("The time limit is a positive number of seconds.")

    @property
    def title(self) -> str:
        return MINERS[self.miner]
