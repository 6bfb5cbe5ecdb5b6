"""Training by epochs with early stopping, as both published networks do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from tracemend.progress import Progress, Report


@dataclass(frozen=True)
class Schedule:
    epochs: int
    patience: int
    batch: int
    rate: float


class Trainee(Protocol):
    weights: Any

    def epoch(self, number: int, advanced: Callable[[float], None]) -> float:
        """Train for one epoch, telling `advanced` the share done now and then. Gives the mean loss."""

    def validation_loss(self) -> float: ...


def fit(trainee: Trainee, schedule: Schedule, report: Report) -> dict[str, list[float]]:
    """Leave the trainee with the weights of its best epoch, and give the losses of each."""
    training: list[float] = []
    validation: list[float] = []

    def advanced(share: float, loss: float | None = None) -> None:
        done = (len(training) + share) / schedule.epochs
        report(Progress(f"Epoch {len(training) + 1} of at most {schedule.epochs}", 0.05 + 0.9 * done, loss))

    best = trainee.weights
    for number in range(schedule.epochs):
        loss = trainee.epoch(number, advanced)
        advanced(1, loss)
        training.append(loss)
        validation.append(trainee.validation_loss())
        since_best = number - int(np.argmin(validation))
        if since_best == 0:
            best = trainee.weights
        elif since_best >= schedule.patience:
            break
    trainee.weights = best
    return {"loss": training, "validation loss": validation}
