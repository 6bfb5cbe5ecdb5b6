"""One run of a comparison, and the grid of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from tracemend.damage import Masking, damage_log
from tracemend.errors import Cancelled, SettingsError, TracemendError
from tracemend.experiments.metrics import scores
from tracemend.logs.columns import find_column
from tracemend.logs.event_log import EventLog
from tracemend.logs.giveaways import giveaways
from tracemend.methods import able, find_method
from tracemend.models.assessment import Reference, assess
from tracemend.models.scores import EXACT
from tracemend.models.traces import Traces
from tracemend.progress import Report, ignore, part_of
from tracemend.repairs import Repair
from tracemend.settings import MISSING_LABELS, PROTOCOLS, Mining, Settings
from tracemend.suggestions import suggest

Outcome = dict[str, float] | TracemendError
_TRAINING_SHARE = 0.8


@dataclass(frozen=True)
class Trial:
    settings: Settings
    masking: Masking
    protocol: str
    mining: Mining | None

    @property
    def trains_network(self) -> bool:
        return find_method(self.settings).is_network

    @property
    def needs_gpu(self) -> bool:
        return self.trains_network and self.settings.device == "gpu"


@dataclass(frozen=True)
class Grid:
    """Methods × rates × repeats. In one repeat at one rate, every method gets the same damage."""

    methods: tuple[str, ...] = ()
    """By default, all that can mend this kind of damage."""
    rates: tuple[float, ...] = (0.3,)
    """Not read with a regular mask, which fixes the events that are hit."""
    repeats: int = 3
    protocol: str = "in-place"
    """"in-place" learns from the damaged log. "split" learns from the first 80% of the cases and repairs the rest."""
    keep: tuple[str, ...] = ()
    """Columns that may be read even though they give the label away."""
    masking: Masking = field(default_factory=Masking)
    settings: Settings = field(default_factory=Settings)
    mining: Mining | None = None
    """With this, the models of the clean, damaged and repaired logs are scored too, all against the clean one."""

    def __post_init__(self) -> None:
        if self.protocol not in PROTOCOLS:
            raise SettingsError(f"The protocol is one of {', '.join(PROTOCOLS)}, not {self.protocol!r}.")
        if self.repeats < 1 or not (self.rates or self.masking.is_regular):
            raise SettingsError("A comparison needs at least one rate and one repeat.")

    def trials(self, log: EventLog) -> tuple[list[Trial], list[str]]:
        """The runs on one log, and what the user should know of them."""
        use, notes = fair_columns(log, self.settings.use, self.keep)
        return list(self._trials(replace(self.settings, fix=self.masking.fix, use=use))), notes

    def _trials(self, settings: Settings) -> Iterator[Trial]:
        # What a method would change in the undamaged log is measured once.
        rates = (None,) if self.masking.is_regular else self.rates
        undamaged = () if settings.fix == (MISSING_LABELS,) or 0 in rates else (0.0,)
        for repeat in range(self.repeats):
            for rate in dict.fromkeys((*rates, *(undamaged if repeat == 0 else ()))):
                pattern = "random" if rate == 0 else self.masking.pattern
                masking = replace(self.masking, rate=rate, count=None, seed=self.masking.seed + repeat, pattern=pattern)
                for method in dict.fromkeys(self.methods or able(settings.fix)):
                    chosen = replace(settings, method=method, seed=settings.seed + repeat)
                    find_method(chosen)
                    yield Trial(chosen, masking, self.protocol, self.mining)


def fair_columns(
    log: EventLog, use: tuple[str, ...] | None, keep: tuple[str, ...] = ()
) -> tuple[tuple[str, ...] | None, list[str]]:
    """The columns that an experiment may read, and a note on each that gives the label away."""
    found = giveaways(log)
    kept = {name for name in found if name in keep} | {find_column(name, log.table) for name in use or ()}
    notes = [
        f"The column {name!r} is {what}. "
        + ("It was kept, which flatters the methods." if name in kept else "It was left out.")
        for name, what in found.items()
    ]
    if use is None and set(found) - kept:
        use = tuple(name for name in log.table.columns if name in kept or name not in found)
    return use, notes


def run_trial(log: EventLog, trial: Trial, report: Report = ignore) -> dict[str, float]:
    trusted = None
    if trial.protocol == "split":
        trusted, log = _by_time(log)
    damage = damage_log(log, trial.masking)
    repair = Repair(damage.log, suggest(damage.log, trial.settings, trusted, report, trusted_only=True))
    found = scores(repair, damage) | {"seconds": repair.suggestions.seconds}
    if trial.mining and len(damage.truth):
        reference = Reference.of(log, "the clean log")
        for name, version in (("clean", log), ("damaged", damage.log), ("repaired", repair.log)):
            assessed = assess(Traces.of(version), reference, trial.mining, part_of(report, 1, 1))
            if assessed.scores and (score := assessed.scores.f_score).value is not None:
                # A bound or an estimate is never averaged in with exact scores.
                found[f"{name}_f_score{'' if score.basis == EXACT else '_inexact'}"] = score.value
    return found


def attempt(log: EventLog, trial: Trial, report: Report = ignore) -> Outcome:
    """A trial's scores, or why it failed: one failure must not lose the other runs."""
    try:
        return run_trial(log, trial, report)
    except Cancelled:
        raise
    except Exception as error:
        return TracemendError(str(error) or type(error).__name__)


def _by_time(log: EventLog) -> tuple[EventLog, EventLog]:
    """The earlier cases and the later ones, by their first events, or in the file's order if it has no times."""
    cases = np.arange(len(log.case_ids))
    if len(cases) < 2:
        raise SettingsError("A log of one case can't be split.")
    order = cases if log.start is None else np.argsort(log.start[log.bounds[:-1]], kind="stable")
    earlier = np.isin(log.case, order[: int(_TRAINING_SHARE * len(cases))])
    return log.with_table(log.table.drop(log.ids[~earlier])), log.with_table(log.table.drop(log.ids[earlier]))
