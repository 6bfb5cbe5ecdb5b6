"""What a method hands back."""

from dataclasses import dataclass, field, replace

import numpy as np

from tracemend.methods.events import Events
from tracemend.settings import LIKELIER_THAN_NOT

TOP = 5


@dataclass(frozen=True, eq=False)
class Guesses:
    """For some events, the likeliest labels and their probabilities, likeliest first."""

    events: np.ndarray
    labels: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def top(cls, events: np.ndarray, probabilities: np.ndarray) -> Guesses:
        """From a probability for each event and activity."""
        count = min(TOP, probabilities.shape[1])
        labels = np.argpartition(-probabilities, count - 1, axis=1)[:, :count]
        return cls(events, labels, probabilities).rescored(np.take_along_axis(probabilities, labels, axis=1))

    def rescored(self, probabilities: np.ndarray) -> Guesses:
        """The same labels with other probabilities, in their new order."""
        order = np.argsort(-probabilities, axis=1, kind="stable")
        return Guesses(self.events, *(np.take_along_axis(part, order, axis=1) for part in (self.labels, probabilities)))

    def take(self, chosen: np.ndarray) -> Guesses:
        return Guesses(self.events[chosen], self.labels[chosen], self.probabilities[chosen])

    def likely(self) -> Guesses:
        return self.take(self.confidence >= LIKELIER_THAN_NOT)

    def apply_to(self, events: Events) -> Events:
        """`events` with the first label of each guess in place of the recorded one."""
        label = events.label.copy()
        label[self.events] = self.labels[:, 0]
        return replace(events, label=label)

    def joined(self, other: Guesses) -> Guesses:
        return Guesses(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def confidence(self) -> np.ndarray:
        return self.probabilities[:, 0]

    @property
    def rest(self) -> np.ndarray:
        """The probability that none of the labels is right."""
        return np.maximum(1 - self.probabilities.sum(axis=1), 0)


NO_GUESSES = Guesses(np.empty(0, int), np.empty((0, 1), int), np.empty((0, 1)))
WORTH_A_LOOK = 0.15
"""Corrections and insertions less likely than this are not even listed."""


@dataclass(frozen=True, eq=False)
class Findings:
    fills: Guesses = NO_GUESSES
    validation: Guesses = NO_GUESSES
    """Out-of-sample predictions for labelled events, made and calibrated as the fills are."""
    corrections: Guesses = NO_GUESSES
    """The recorded label is never among the guesses."""
    insertions: Guesses = NO_GUESSES
    """Their `events` are gaps (see `Events.gap_before`). Several in one gap stand in their order."""
    device: str = "CPU"
    estimates: dict[str, float] = field(default_factory=dict)
    """For a kind of repair, the share of the events that seem to need it."""
    curves: dict[str, list[float]] = field(default_factory=dict)
    matrices: dict[str, np.ndarray] = field(default_factory=dict)
    """Each has a row and a column per activity."""
    notes: tuple[str, ...] = ()
