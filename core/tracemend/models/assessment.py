"""Mining a log and scoring the model: what the pages, the command and the Python API all call."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracemend.errors import NoModel
from tracemend.logs.event_log import EventLog
from tracemend.logs.files import LogLike, PathLike, read_log, replacing
from tracemend.models.model import Model
from tracemend.models.scores import NONE, SCORES, Scores
from tracemend.models.traces import Traces
from tracemend.models.tree_measures import Rhythm
from tracemend.progress import Progress, Report, ignore
from tracemend.settings import Mining

_MINING_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class Reference:
    """The log that models are scored against."""

    name: str
    traces: Traces
    rhythm: Rhythm | None

    @classmethod
    def of(cls, log: EventLog, name: str) -> Reference:
        """Of a repaired log, the events as they were recorded: a model is not to be judged by its own guesses."""
        recorded = log.as_recorded()
        if recorded is not log:
            name += ", as it was before its repair"
        return cls(
            name + (", with blanks matching any activity" if recorded.blank.any() else ""),
            Traces.of(recorded),
            Rhythm.of(recorded),
        )


@dataclass(frozen=True, eq=False)
class Assessment:
    mining: Mining
    against: str
    model: Model | None
    scores: Scores | None
    problem: str
    """Why there is no model."""
    seconds: float

    @property
    def notes(self) -> list[str]:
        named = self.scores.named if self.scores else {}
        return [
            *filter(None, [self.problem]),
            *(f"{name.capitalize()}: {score.note}" for name, score in named.items() if score.note),
        ]

    def summary(self) -> dict[str, Any]:
        named = self.scores.named if self.scores else {}
        return {
            "miner": self.mining.miner,
            "against": self.against,
            **{name: named[name].value if named else None for name in SCORES},
            "precision_share": self.scores and self.scores.precision_share,
            "basis": {name: named[name].basis if named else NONE for name in SCORES},
            "tgipm": self.scores.of_tree if self.scores else {},
            "notes": self.notes,
            "seconds": round(self.seconds, 3),
        }

    def write(self, path: PathLike) -> None:
        """Write the model as .bpmn, .pnml or .dot."""
        from tracemend.models.export import model_bytes

        if self.model is None:
            raise NoModel(self.problem)
        content = model_bytes(self.model, Path(path).name)
        with replacing(Path(path)) as stream:
            stream.write(content)


def assess(traces: Traces, reference: Reference, mining: Mining, report: Report = ignore) -> Assessment:
    # Imported here, so that the dashboard's server can hold results without loading pm4py and Numba.
    from tracemend.models.conformance import score
    from tracemend.models.discovery import discover

    began = time.monotonic()
    report(Progress("Mining", 0.1))
    try:
        found = discover(traces, mining, _MINING_SHARE * mining.time_limit)
    except NoModel as error:
        return Assessment(mining, reference.name, None, None, str(error), time.monotonic() - began)
    report(Progress("Scoring", 0.6))
    scores = score(found, reference.traces, began + mining.time_limit - time.monotonic(), reference.rhythm)
    return Assessment(mining, reference.name, found, scores, "", time.monotonic() - began)


def model(
    log: LogLike, miner: str = Mining.miner, *, against: LogLike | None = None, report: Report = ignore, **settings: Any
) -> Assessment:
    """Discover a model and score it against another log, or else against this one as it was recorded.

    `settings` are the other fields of `Mining`.
    """
    mining, mined = Mining(miner, **settings), read_log(log)
    given = log if against is None else against
    name = str(given) if isinstance(given, str | Path) else "the log itself" if against is None else "the given log"
    return assess(Traces.of(mined), Reference.of(mined if against is None else read_log(against), name), mining, report)
