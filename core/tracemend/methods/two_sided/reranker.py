"""A second, tiny network that weighs the first one's likeliest labels against the evidence of the whole log.

It learns from events that the first network was not trained on, so it also corrects that one's confidence.
"""

from collections.abc import Callable
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

from tracemend.methods.backend import Tensor, ops
from tracemend.methods.calibration import softmax
from tracemend.methods.events import Events
from tracemend.methods.findings import TOP, Guesses
from tracemend.methods.learner import Learner, Weight, Weights, channel_loss, falling_rates, steps_at_once
from tracemend.methods.two_sided.evidence import FEATURES, evidence

_SURE = 0.995
_UNLIKELY = 0.002
_LEAST_EXAMPLES = 150
_BATCH = 256
_WIDTH = 32
_LABELS = 32
"""The commonest labels get an input each."""
_INPUTS = FEATURES + _LABELS + 4


class Queries(NamedTuple):
    """The first network's predictions, and the events with the labels that it could read when it made them."""

    events: Events
    predictions: Guesses

    def select_uncertain(self) -> Queries:
        return Queries(self.events, self.predictions.take(_is_uncertain(self.predictions)))


def _is_uncertain(predictions: Guesses) -> np.ndarray:
    return (predictions.confidence < _SURE) & (predictions.confidence > 0)


class _Batch(NamedTuple):
    inputs: Tensor
    prior: Tensor
    """[events, TOP + 1], the log-probabilities of the candidates and of none of them."""
    target: Tensor
    weight: Tensor


def _scores(weights: Weights, batch: _Batch) -> Tensor:
    inputs = ops.reshape(batch.inputs, (-1, _INPUTS))
    change = ops.relu(inputs @ weights["hidden"]) @ weights["out"] + 0.3 * inputs @ weights["direct"]
    return batch.prior + ops.pad(ops.reshape(change, (-1, TOP)), [(0, 0), (0, 1)])


@cache
def _learner() -> Learner:
    layout = {
        "hidden": Weight((_INPUTS, _WIDTH), 0.5 * _INPUTS**-0.5),
        "out": Weight((_WIDTH, 1), 0),
        "direct": Weight((_INPUTS, 1), 0),
    }
    return Learner(layout, _scores, channel_loss, tiny=True)


def compute_targets(validation: Guesses, probabilities: np.ndarray, likelihood: np.ndarray) -> np.ndarray:
    """[events, TOP + 1], how likely each candidate, and none of them, makes an event's recorded label.

    `probabilities` are the first network's and `likelihood` the noise channel's, both for every activity.
    """
    found, others = np.zeros((len(validation.events), TOP + 1), np.float32), probabilities + np.float32(1e-12)
    found[:, : validation.labels.shape[1]] = np.take_along_axis(likelihood, validation.labels, axis=1)
    np.put_along_axis(others, validation.labels, 0, axis=1)
    found[:, TOP] = (others * likelihood).sum(axis=1) / (others.sum(axis=1) + 1e-30)
    return found / (found.max(axis=1, keepdims=True) + 1e-30)


def rerank_candidates(
    fields: dict[str, np.ndarray],
    training: list[Queries],
    target: np.ndarray,
    queries: Queries,
    rng: np.random.Generator,
    check: Callable[[], None],
) -> tuple[Guesses, Guesses]:
    """Better probabilities for `queries`, and for the `training` predictions, from whose `target` they are learned."""
    query_candidates, validation = queries.predictions, reduce(Guesses.joined, (each.predictions for each in training))
    target, uncertain_indices = target[_is_uncertain(validation)], np.flatnonzero(_is_uncertain(query_candidates))
    example_count = len(target)
    if example_count < _LEAST_EXAMPLES or not len(uncertain_indices):
        return query_candidates, validation
    parts = [each.select_uncertain() for each in (*training, queries)]
    candidates = reduce(Guesses.joined, (each.predictions for each in parts))
    count = candidates.labels.shape[1]
    inputs, candidate = _inputs(parts, fields, candidates)
    prior = np.full((len(candidates.events), TOP + 1), -30, np.float32)
    prior[:, :count] = np.log(candidates.probabilities + 1e-13)
    prior[:, TOP] = np.log(candidates.rest + 1e-6)
    target = np.pad(target, [(0, len(uncertain_indices)), (0, 0)])

    def batch(rows: np.ndarray) -> _Batch:
        return _Batch(inputs[candidate[rows]], prior[rows], target[rows], np.ones(len(rows), np.float32))

    learner = _learner()
    state, steps = learner.start(rng), min(400, 30 + 6 * example_count // _BATCH)
    decay = float(np.clip(40_000 / example_count, 1.5, 8))
    rates, at_once = falling_rates(steps, 5e-3), steps_at_once()
    for number in range(0, steps, at_once):
        check()
        batches = batch(rng.integers(example_count, size=at_once * _BATCH))
        state, _ = learner.train(state, batches, number, rates[number : number + at_once], decay)
    firsts = range(0, len(prior), _BATCH)
    scores = [learner.scores(state, batch(np.arange(first, first + _BATCH) % len(prior))) for first in firsts]
    reranked = softmax(np.concatenate(scores)[: len(prior)])[:, :count]

    def update(predictions: Guesses, new_probabilities: np.ndarray) -> Guesses:
        probabilities = predictions.probabilities.copy()
        probabilities[_is_uncertain(predictions)] = new_probabilities
        return predictions.rescored(probabilities * (predictions.probabilities > 0))

    return update(query_candidates, reranked[example_count:]), update(validation, reranked[:example_count])


def _inputs(parts: list[Queries], fields: dict[str, np.ndarray], guesses: Guesses) -> tuple[np.ndarray, np.ndarray]:
    """A row of inputs for each candidate worth a look, then one of zeros; and the row of each event's candidates."""
    which, rank = np.nonzero(guesses.probabilities > _UNLIKELY)
    at, label = guesses.events[which], guesses.labels[which, rank]
    probability = np.minimum(guesses.probabilities[which, rank], 1 - 1e-4)
    inputs = np.zeros((len(at) + 1, _INPUTS), np.float32)
    rows = inputs[:-1]
    bounds = np.searchsorted(which, np.cumsum([len(part.predictions.events) for part in parts]))
    first = 0
    for part, following, end in zip(parts, [*parts[1:], None], bounds, strict=True):
        if following and np.array_equal(part.events.label, following.events.label):
            continue  # one index of the log serves both
        rows[first:end, :FEATURES] = evidence(
            part.events, fields, at[first:end], label[first:end], probability[first:end]
        )
        first = end
    rows[:, FEATURES : FEATURES + 3] = np.transpose([probability, np.log(probability / (1 - probability)), rank == 0])
    popularity = np.argsort(np.argsort(-np.bincount(label)))[label]
    rows[np.arange(len(at)), FEATURES + 3 + np.minimum(popularity, _LABELS - 1)] = 1
    rows -= rows.mean(axis=0)
    rows /= rows.std(axis=0) + 0.1
    rows[:, -1] = 1
    candidate = np.full((len(guesses.events), TOP), len(at))
    candidate[which, rank] = np.arange(len(at))
    return inputs, candidate
