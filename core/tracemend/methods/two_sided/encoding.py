"""From events to the network's batches."""

from itertools import chain

import numpy as np

from tracemend.logs.event_log import BLANK
from tracemend.methods.events import EMPTY, OUTSIDE, Events
from tracemend.methods.features import useful_columns
from tracemend.methods.learner import LARGE_LOG, bucket
from tracemend.methods.two_sided.network import Batch, Shape
from tracemend.methods.two_sided.time_features import encode_position_and_time, encode_resource_timeline

REACH = 96
"""How many events to either side are counted. A stretch has this margin at both ends."""
_NEAR = 10
_NUMBERS = 24
_NOTHING = 0
"""The token that pads the slots, and stands for an input that training has dropped."""
_USUAL = (48, 1024, 24)
"""The slots, tokens and classes of every small log that fits them, so that one compiled step serves all of those."""
_SAME_OFFSETS = (-2, -1, 1, 2)
_SHIFT_OFFSETS = np.r_[-6:0, 1:7]


class Encoder:
    """Times are encoded once. Labels and fields are encoded for each batch, because training hides some of them."""

    def __init__(self, events: Events, width: int, of_gaps: bool = False) -> None:
        self.events, classes = events, len(events.activities)
        self.columns = useful_columns(events)
        self._compared = [name for name in self.columns if _changes_hands(events, name)]
        tokens, numbers = encode_position_and_time(events)
        # Gaps are learned from thinned copies of a case, where the resource's other work would give the answer away.
        self._with_shifts = bool(events.resource) and not of_gaps
        if events.resource and self._with_shifts:
            self._resource = events.attributes[events.resource].codes
            self._line = np.lexsort((*([] if events.start is None else [events.start]), self._resource))
            self._place = np.argsort(self._line)
            if events.resource not in events.lost:
                tokens += encode_resource_timeline(events, self._resource, self._line)
        self._fixed = np.stack(tokens, axis=1)
        self._numbers = np.empty((len(events), len(numbers)), np.float16)
        for at, values in enumerate(numbers):
            self._numbers[:, at] = (values - values.mean()) / (values.std() + 1e-3)
        sizes = [int(values.max()) + 1 for values in (*tokens, *self.columns.values())]
        sizes += [2 ** len(_SAME_OFFSETS)] * len(self._compared)
        self._offsets = (_NOTHING + 1 + np.cumsum([0, *sizes[:-1]])).astype(np.uint16)[:, None]
        # A token that no example has is never trained, so it is dropped. Masked events drop it as often as blanks do.
        self._token_map = np.arange(_NOTHING + 1 + sum(sizes), dtype=np.uint16)
        self._unseen_fractions = np.zeros(len(sizes), np.float32)
        if not of_gaps and len(events.blanks):
            columns = (pool[events.attributes[name].codes] for name, pool in self.columns.items())
            for slot, values in enumerate(chain(tokens, columns)):
                is_unseen = np.bincount(values[events.examples], minlength=sizes[slot]) == 0
                self._token_map[self._offsets[slot, 0] + np.flatnonzero(is_unseen)] = _NOTHING
                self._unseen_fractions[slot] = is_unseen[values[events.blanks]].mean()
        slots, table, padded = bucket(len(sizes), 8), bucket(1 + sum(sizes), 1024), bucket(classes, 8)
        if len(events) < LARGE_LOG and slots <= _USUAL[0] and table <= _USUAL[1] and padded <= _USUAL[2]:
            slots, table, padded = _USUAL
        self._slots, self.shape = slots, Shape(table, _NUMBERS, padded, width, of_gaps)
        self._bias = np.where(np.arange(self.shape.classes) < classes, 0, -30).astype(np.float32)

    def batch(
        self,
        stretch: np.ndarray,
        label: np.ndarray,
        dropout_draws: np.ndarray,
        mask_draws: np.ndarray,
        log_labels: np.ndarray,
        count: int = 1,
    ) -> Batch:
        """The inputs for a stretch of events less its margins, as `count` joined batches with no target yet.

        `label` is what is shown of each event's label. An event loses each field whose rate of loss exceeds its
        value in `dropout_draws`.
        `mask_draws` is 1 for an unmasked event. A masked one loses the inputs that a greater fraction of blanks lack.
        `log_labels` has the labels of the whole log, from which a resource's other work is counted.
        """
        events, size = self.events, len(stretch) - 2 * REACH
        at, inner = stretch[REACH:-REACH], np.arange(REACH, REACH + size)
        before, after = events.before[at], events.after[at]

        def beside(values: np.ndarray, offset: int) -> np.ndarray:
            inside = after >= offset if offset > 0 else before >= -offset
            return np.where(inside, values[REACH + offset : REACH + offset + size], OUTSIDE)

        fields = {name: events.attributes[name].codes[stretch] for name in self.columns}
        for name in fields.keys() & events.lost.keys():
            fields[name][dropout_draws < events.lost[name]] = EMPTY
        rows = [self._fixed[at].T, *(pool[fields[name][inner]] for name, pool in self.columns.items())]
        numbers = np.zeros((size, _NUMBERS), np.float32)
        numbers[:, : self._numbers.shape[1]] = self._numbers[at]
        for name in self._compared:
            same = [beside(fields[name], offset) == fields[name][inner] for offset in _SAME_OFFSETS]
            rows.append(sum(flag << bit for bit, flag in enumerate(same)))
            if name == events.resource:
                numbers[:, -len(same) :] = 2 * np.transpose(same) - 1
        tokens = np.full((size, self._slots), _NOTHING, np.uint16)
        tokens[:, : len(self._offsets)] = self._token_map[
            np.vstack(rows, dtype=np.uint16, casting="unsafe") + self._offsets
        ].T
        draws = mask_draws[inner]
        for slot in np.flatnonzero(self._unseen_fractions):
            tokens[draws < self._unseen_fractions[slot], slot] = _NOTHING

        classes, counts = self.shape.classes, self._counts(label, at, inner)
        counts.append(
            self._shift_counts(at, fields[events.resource or ""][inner], draws, log_labels)
            if self._with_shifts
            else 0 * counts[0]
        )
        following = label[inner] if self.shape.of_gaps else beside(label, 1)
        neighbours = np.stack([beside(label, -1), following + classes + 2], axis=1) - OUTSIDE
        place = np.arange(size) % (size // count)
        room = np.stack([np.minimum(before, place), np.minimum(after, place[::-1])], axis=1)
        return Batch(
            tokens,
            numbers,
            neighbours.astype(np.int32),
            room.astype(np.int32),
            np.stack(counts, axis=1),
            np.tile(self._bias, count),
            kept=np.ones((1, self.shape.head), np.float32),
            target=np.zeros((1, classes), np.float32),
            weight=np.zeros(1, np.float32),
        )

    def _counts(self, label: np.ndarray, at: np.ndarray, inner: np.ndarray) -> list[np.ndarray]:
        # Running sums wrap around at 256, but a difference over at most 2 * REACH events is still exact.
        seen = np.zeros((len(label) + 1, self.shape.classes), np.uint8)
        known = np.flatnonzero(label != BLANK)
        seen[known + 1, label[known]] = 1
        np.cumsum(seen, axis=0, out=seen)
        upto, past = seen[REACH : REACH + len(at)], seen[REACH + 1 : REACH + 1 + len(at)]
        past = upto if self.shape.of_gaps else past  # the event after a gap is there to be seen

        def earlier(events: np.ndarray, limit: int = REACH) -> np.ndarray:
            return upto - seen[inner - np.minimum(events[at], limit)]

        def later(events: np.ndarray, limit: int = REACH) -> np.ndarray:
            return seen[inner + 1 + np.minimum(events[at], limit)] - past

        before, after, ties = self.events.before, self.events.after, self.events.ties
        return [
            earlier(before),
            later(after),
            earlier(ties[0]) + later(ties[1]),
            earlier(before, _NEAR) + later(after, _NEAR),
        ]

    def _shift_counts(
        self, at: np.ndarray, resource: np.ndarray, mask_draws: np.ndarray, log_labels: np.ndarray
    ) -> np.ndarray:
        """The labels of the same resource's last and next few events, in any case."""
        classes = self.shape.classes
        places = self._place[at, None] + _SHIFT_OFFSETS
        others = self._line.take(places, mode="clip")
        labels = log_labels[others]
        counted = (
            (self._resource[others] == resource[:, None])
            & (resource != EMPTY)[:, None]
            & (labels != BLANK)
            & (others != at[:, None])
        )
        if len(masked := np.flatnonzero(mask_draws < 1)):
            counted[masked] &= self.events.case[others[masked]] != self.events.case[at[masked], None]
            counted[mask_draws < self.events.blank_pattern.resource_context_loss] = False
        cells = (np.arange(len(at))[:, None] * classes + labels)[counted]
        return np.bincount(cells, minlength=len(at) * classes).astype(np.uint8).reshape(-1, classes)


def _changes_hands(events: Events, name: str) -> bool:
    """Whether "the same value as the neighbour" can tell more than the value does."""
    codes = events.attributes[name].codes
    previous = events.neighbour(codes, -1, EMPTY)
    changes = np.mean((codes != previous) & (codes != EMPTY) & (previous != EMPTY))
    return name == events.resource or bool(changes > 0.01 and codes.max() > 3)
