"""All that a method is shown of a log: arrays in event order, made from the damaged table alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tracemend.logs.event_log import BLANK, bounds_of
from tracemend.methods.missingness import BlankPattern

EMPTY = 0
OUTSIDE = -2
"""The label of the neighbour that the first or last event of a case doesn't have."""


@dataclass(frozen=True, eq=False)
class Attribute:
    codes: np.ndarray
    """For each event, its position in `texts`, which starts with the `EMPTY` one."""
    texts: pd.Index


@dataclass(frozen=True, eq=False)
class LabelPart:
    """One of several columns that make up a label."""

    of_event: np.ndarray
    """A code for each event's text, or `BLANK` where this part is missing too."""
    of_activity: np.ndarray


@dataclass(frozen=True, eq=False)
class Events:
    case: np.ndarray
    """Case numbers, rising from 0 without gaps."""
    label: np.ndarray
    activities: tuple[str, ...]
    start: np.ndarray | None
    end: np.ndarray | None
    attributes: dict[str, Attribute]
    resource: str | None
    parts: tuple[LabelPart, ...] = ()
    trusted: int = 0
    """How many of the first events come from a trusted log."""
    learns_from_both_logs: bool = False
    """With a trusted log, whether the labels of the log to repair are examples too."""

    def __len__(self) -> int:
        return len(self.case)

    @cached_property
    def blanks(self) -> np.ndarray:
        """The events to fill."""
        return self.trusted + np.flatnonzero(self.label[self.trusted :] == BLANK)

    @cached_property
    def recorded(self) -> np.ndarray:
        """The events whose labels may be wrong."""
        return self.trusted + np.flatnonzero(self.label[self.trusted :] != BLANK)

    @cached_property
    def example_mask(self) -> np.ndarray:
        """Which events to learn from."""
        mask = self.label != BLANK
        if self.trusted and not self.learns_from_both_logs:
            mask[self.trusted :] = False
        return mask

    @cached_property
    def examples(self) -> np.ndarray:
        return np.flatnonzero(self.example_mask)

    @cached_property
    def learnable(self) -> np.ndarray:
        """For each activity, whether there is an example of it."""
        return np.bincount(self.label[self.examples], minlength=len(self.activities)) > 0

    @cached_property
    def blank_pattern(self) -> BlankPattern:
        return BlankPattern(self)

    def take(self, at: np.ndarray, case: np.ndarray) -> Events:
        """Some of the events, perhaps more than once, grouped into the given cases."""
        start = None if self.start is None else self.start[at]
        end = start if self.end is self.start or self.end is None else self.end[at]
        attributes = {name: Attribute(found.codes[at], found.texts) for name, found in self.attributes.items()}
        return Events(case, self.label[at], self.activities, start, end, attributes, self.resource)

    @cached_property
    def bounds(self) -> np.ndarray:
        """Where each case starts, and then where the last one ends."""
        return bounds_of(self.case)

    @cached_property
    def before(self) -> np.ndarray:
        """How many events of its case come before each event."""
        return (np.arange(len(self)) - self.bounds[self.case]).astype(np.int32)

    @cached_property
    def after(self) -> np.ndarray:
        return (self.bounds[self.case + 1] - 1 - np.arange(len(self))).astype(np.int32)

    @cached_property
    def gap_before(self) -> np.ndarray:
        """The gap before each event. Gaps are numbered in order, and each case has one more after its last event."""
        return np.arange(len(self)) + self.case

    @cached_property
    def gap_case(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds) + 1)

    def around(self, gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The event before and the event after each gap, or -1 at the edge of its case."""
        case = self.gap_case[gaps]
        following = gaps - case
        return np.where(following > self.bounds[case], following - 1, -1), np.where(
            following < self.bounds[case + 1], following, -1
        )

    def neighbour(self, values: np.ndarray, offset: int, outside: float = OUTSIDE) -> np.ndarray:
        """For each event, the value of the one `offset` places on in its case."""
        inside = self.after >= offset if offset > 0 else self.before >= -offset
        return np.where(inside, np.roll(values, -offset), outside)

    def of_cases(self, cases: np.ndarray) -> np.ndarray:
        """The events of some cases, one case after another."""
        lengths = self.bounds[cases + 1] - self.bounds[cases]
        return np.repeat(self.bounds[cases + 1] - np.cumsum(lengths), lengths) + np.arange(lengths.sum())

    @cached_property
    def ties(self) -> tuple[np.ndarray, np.ndarray]:
        """How many events of its case start at the same instant, before and after each event."""
        if self.start is None:
            return np.zeros(len(self), np.int32), np.zeros(len(self), np.int32)
        opens = self.start != self.neighbour(self.start, -1, np.nan)
        edges, group, at = np.r_[np.flatnonzero(opens), len(self)], np.cumsum(opens) - 1, np.arange(len(self))
        return (at - edges[group]).astype(np.int32), (edges[group + 1] - 1 - at).astype(np.int32)

    @cached_property
    def wait(self) -> np.ndarray:
        """Seconds from the end of the event before to the start of each event; NaN where either is unknown."""
        if self.start is None or self.end is None:
            return np.full(len(self), np.nan)
        return self.start - self.neighbour(self.end, -1, np.nan)

    @cached_property
    def lost(self) -> dict[str, float]:
        """For each attribute that tends to be lost together with the label, the share of blanks that lost it."""
        shares: dict[str, float] = {}
        for name, attribute in self.attributes.items():
            usual = np.mean(attribute.codes[self.examples] != EMPTY)
            expected, found = usual * len(self.blanks), np.count_nonzero(attribute.codes[self.blanks] != EMPTY)
            chance = 3 * np.sqrt(expected * (1 - usual))
            if expected - found > max(chance, 0.05 * expected):
                shares[name] = float(1 - found / expected)
        if any(share == 1 for share in shares.values()):
            # A sparse column can't prove its loss by itself, but beside one that does, never appearing is enough.
            absent = (name for name, found in self.attributes.items() if not found.codes[self.blanks].any())
            shares |= dict.fromkeys(absent, 1.0)
        return shares

    def as_if_blank(self, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """The attributes' codes, with labelled events losing fields as the blanks did."""
        luck = np.where(self.label == BLANK, 1, rng.random(len(self)))
        return {
            name: np.where(luck < self.lost[name], EMPTY, attribute.codes) if name in self.lost else attribute.codes
            for name, attribute in self.attributes.items()
        }

    def narrow(self, probabilities: np.ndarray, at: np.ndarray) -> np.ndarray:
        """Rule out labels with no example, or against a surviving part. Labelled events lose parts as blanks did."""
        if not len(self.blanks) or (not self.parts and self.learnable.all()):
            return probabilities
        like = np.where(self.label[at] == BLANK, at, np.resize(self.blanks, len(at)))
        probabilities = (probabilities + 1e-12) * self.learnable
        for part in self.parts:
            fits = (part.of_event[like] == BLANK)[:, None] | (part.of_event[at][:, None] == part.of_activity)
            probabilities = probabilities * fits
        return probabilities / np.maximum(probabilities.sum(axis=1, keepdims=True), 1e-30)


def combine(*codes: np.ndarray) -> np.ndarray:
    """One code from 0 up for each combination of the given codes, none of which is below `OUTSIDE`."""
    key = np.zeros(len(codes[0]), np.int64)
    for more in codes:
        size = int(more.max(initial=0)) - OUTSIDE + 1
        if int(key.max(initial=0)) * size > 2**62:
            key = pd.factorize(key)[0]
        key = key * size + more - OUTSIDE
    return pd.factorize(key)[0]
