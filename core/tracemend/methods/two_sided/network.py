"""The network: one stack reads a case up to an event, one reads it backwards, and a head joins them.

A stack is given each event's attributes with the label of the neighbour that it has just passed. So it never sees
the label that it scores, and every known label in a batch is a training target.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from tracemend.methods.backend import Tensor, ops
from tracemend.methods.learner import Learner, Weight, Weights, channel_loss, normalised

DILATIONS = (1, 2, 4)
GAP_PRIOR = -4.0
"""Added to the scores of gaps, most of which lack nothing."""
COUNTS = 5
"""Counts of each label: before, after, at the same instant, near, and in the resource's work just before and after."""


class Batch(NamedTuple):
    """A stretch of events, with whole cases packed one after another."""

    tokens: Tensor
    """[events, slots], 16-bit positions in one table of embeddings, whose first row is zero."""
    numbers: Tensor
    neighbours: Tensor
    """[events, 2], the tokens of the labels before and after."""
    room: Tensor
    """[events, 2], how far each stack may look without leaving the case."""
    counts: Tensor
    """[events, COUNTS, classes]"""
    bias: Tensor
    """[classes], far below zero for the classes that only pad the shape."""
    kept: Tensor
    """[events, head width], the dropout mask."""
    target: Tensor
    """[events, classes], how likely each true class makes what was recorded."""
    weight: Tensor


@dataclass(frozen=True)
class Shape:
    tokens: int
    numbers: int
    classes: int
    width: int
    of_gaps: bool
    """Score what is missing before each event, and not the event's own label."""

    @property
    def head(self) -> int:
        return 2 * self.width


@lru_cache(maxsize=8)
def learner_for(shape: Shape) -> Learner:
    width, head = shape.width, shape.head
    layout = {
        "tokens": Weight((shape.tokens - 1, width), 0.05),
        "numbers": Weight((shape.numbers, width), 0.025),
        "labels": Weight((2 * (shape.classes + 2), width), 0.2),
        "stacks": Weight((len(DILATIONS), 2, 2 * width, 2 * width), (2 * width) ** -0.5, orthogonal=True),
        "join": Weight((3 * width, head), (3 * width) ** -0.5, orthogonal=True),
        "counts": Weight((COUNTS * shape.classes, head), 0.05),
        "gate": Weight((head, 2 * head), head**-0.5, orthogonal=True),
        "out": Weight((head, shape.classes + COUNTS), 0.3 * head**-0.5),
    }
    return Learner(layout, _scores, _gap_loss if shape.of_gaps else channel_loss)


def _gated(hidden: Tensor, weights: Tensor) -> Tensor:
    gate, value = ops.split(hidden @ weights, 2, axis=-1)
    return ops.relu(gate) * value


def _second_reversed(pair: Tensor) -> Tensor:
    return ops.stack([pair[0], ops.flip(pair[1], 0)])


def _scores(weights: Weights, batch: Batch) -> Tensor:
    table = ops.pad(weights["tokens"], [(1, 0), (0, 0)])
    own = ops.sum(ops.take(table, ops.cast(batch.tokens, "int32"), axis=0), axis=1) + batch.numbers @ weights["numbers"]
    # The two stacks run as one on a pair of streams, the second reversed, which leaves half as much to compile.
    hidden = _second_reversed(own + ops.take(weights["labels"], ops.transpose(batch.neighbours), axis=0))
    room = _second_reversed(ops.transpose(batch.room))[:, :, None]
    for dilation, layer in zip(DILATIONS, ops.unstack(weights["stacks"]), strict=True):
        here = normalised(hidden)
        passed = ops.pad(here[:, :-dilation], [(0, 0), (dilation, 0), (0, 0)]) * ops.cast(room >= dilation, "float32")
        hidden = hidden + _gated(ops.concatenate([here, passed], axis=2), layer)
    sides = ops.unstack(_second_reversed(normalised(hidden)))

    counts = ops.cast(batch.counts, "float32")
    counts = 2 * counts / (counts + 1)
    hidden = ops.concatenate([*sides, normalised(own)], axis=1) @ weights["join"]
    hidden = normalised(hidden + ops.reshape(counts, (counts.shape[0], -1)) @ weights["counts"]) * batch.kept
    scores, pull = ops.split((hidden + _gated(hidden, weights["gate"])) @ weights["out"], [counts.shape[2]], axis=1)
    # One rule, such as "a label that the case already has is unlikely", then serves every label, however rare.
    return scores + ops.sum(pull[:, :, None] * counts, axis=1) + batch.bias


def _gap_loss(scores: Tensor, batch: Batch) -> Tensor:
    """A target is 1 where that activity was removed. Elsewhere it is minus the chance that a hole is a made one."""
    missing = ops.sigmoid(scores + GAP_PRIOR)
    likelihood = ops.where(batch.target > 0, missing, 1 + batch.target * missing)
    return -ops.sum(ops.sum(ops.log(likelihood + 1e-7), axis=1) * batch.weight) / (ops.sum(batch.weight) + 1)
