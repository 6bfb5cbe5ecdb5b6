"""A repair that was asked for, and its review so far."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import pandas as pd

from tracemend.damage import Damage, Masking
from tracemend.experiments.metrics import judged
from tracemend.jobs.pool import Job
from tracemend.logs.event_log import EventLog
from tracemend.models.assessment import Reference
from tracemend.models.traces import Traces
from tracemend.repairs import Repair
from tracemend.review.decisions import SavedReview
from tracemend.settings import Settings

_UNDO_STEPS = 50


@dataclass(eq=False)
class Run:
    log: EventLog
    damage: Damage | None
    masking: Masking | None
    settings: Settings
    trusted: str | None
    job: Job
    earlier: Run | None
    """The run to go back to, until this one has a result."""
    history: deque[Mapping[int, str | None]] = field(default_factory=lambda: deque(maxlen=_UNDO_STEPS))
    _repair: Repair | None = None
    _saved: SavedReview | None = None
    _repaired: tuple[Repair, Traces] | None = None

    @property
    def repair(self) -> Repair | None:
        if self._repair is None and self.job.result is not None:
            self._repair, self.earlier = Repair(self.log, self.job.result), None
        if self._repair and (saved := self._saved):
            self.history.append(self._repair.decisions)
            self._repair, self._saved = saved.applied_to(Repair(self.log, self.job.result, saved.min_confidence)), None
        return self._repair

    def restore(self, saved: SavedReview) -> None:
        self._saved = saved

    def set_threshold(self, threshold: float | None) -> None:
        assert self.repair
        self._repair = replace(self.repair, min_confidence=threshold)

    def decide(self, labels: Mapping[int, str | None]) -> None:
        assert self.repair
        self.history.append(self.repair.decisions)
        self._repair = replace(self.repair, decisions={**self.repair.decisions, **labels})

    def undo(self) -> None:
        if self.repair and self.history:
            self._repair = replace(self.repair, decisions=self.history.pop())

    @cached_property
    def truth(self) -> pd.DataFrame:
        """Every suggestion beside the truth, in an experiment."""
        assert self.damage
        return judged(self.job.result.table, self.damage)

    @cached_property
    def reference(self) -> Reference:
        return Reference.of(self.damage.clean, "the clean log") if self.damage else Reference.of(self.log, "your log")

    @cached_property
    def reference_key(self) -> tuple[str, str]:
        return self.reference.name, (self.damage.clean if self.damage else self.log).fingerprint

    @cached_property
    def _given(self) -> dict[str, Traces]:
        return ({"Clean": Traces.of(self.damage.clean)} if self.damage else {}) | {"Damaged": Traces.of(self.log)}

    @property
    def versions(self) -> dict[str, Traces]:
        """The clean log if it is known, the damaged one and the repaired one."""
        assert self.repair
        if not self._repaired or self._repaired[0] is not self.repair:
            self._repaired = self.repair, Traces.of(self.repair.log)
        return self._given | {"Repaired": self._repaired[1]}
