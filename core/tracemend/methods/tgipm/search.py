"""The genetic search, run on many cases at once.

A chromosome has a gene for each activity that its case may lack. The whole part of a gene is the gap that the
activity goes into, and its fraction orders the activities in one gap. A negative gene leaves the activity out.
"""

from collections.abc import Callable

import numpy as np

from tracemend.methods.events import Events
from tracemend.methods.tgipm.relations import EDGE, Relations

POPULATION = GENERATIONS = 50
_MUTATION = 0.25
_LEFT_OUT = -1.0
_TIME_WEIGHT = 4.0
"""How many nats of structure the whole range of the timed fitness is worth."""


class Search:
    """For cases with the same number of candidates. `label` and `odds` are [cases, genes]."""

    def __init__(
        self, events: Events, relations: Relations, cases: np.ndarray, label: np.ndarray, odds: np.ndarray
    ) -> None:
        self._label, self._odds, self._lag, self._plausibility = label, odds, relations.lag, relations.plausibility
        self._gaps = np.diff(events.bounds)[cases] + 1
        self._first = np.cumsum(self._gaps) - self._gaps
        self.first_gap = events.bounds[cases] + cases
        own = np.repeat(np.arange(len(cases)), self._gaps)
        before, after = events.around(np.arange(len(own)) + (self.first_gap - self._first)[own])
        self._before, self._after = (np.where(side < 0, EDGE, events.label[side]) for side in (before, after))
        self._timed = (before >= 0) & (after >= 0) & (events.start is not None)
        start = np.zeros(len(events)) if events.start is None else events.start
        self._observed = ((start[after] - start[before]) * self._timed).astype(np.float32)
        self._expected = self._lag[self._before, self._after]
        self._total = np.bincount(own, self._expected)[:, None]
        self._deviation = np.bincount(own, np.abs(self._observed - self._expected))[:, None]

    def fitness(self, genes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For chromosomes [cases, population, genes]: the score that selection goes by, and the timed fitness."""
        order = np.argsort(genes, axis=2)
        genes, case = np.take_along_axis(genes, order, axis=2), np.arange(len(genes))[:, None, None]
        label, used = self._label[case, order], genes >= 0
        gap = np.where(used, self._first[case] + genes.astype(int), -1)
        opens, closes = np.ones_like(used), used.copy()
        opens[..., 1:] = gap[..., 1:] != gap[..., :-1]
        closes[..., :-1] &= opens[..., 1:]
        before, after = self._before[gap], self._after[gap]
        earlier = np.where(opens, before, np.roll(label, 1, axis=2))

        closing = self._plausibility[label, after] - self._plausibility[before, after]
        structure = ((self._plausibility[earlier, label] + self._odds[case, order]) * used + closing * closes).sum(
            axis=2
        )

        expected = self._lag[earlier, label]
        for gene in range(1, genes.shape[2]):
            expected[..., gene] += expected[..., gene - 1] * ~opens[..., gene]
        expected += self._lag[label, after]
        counted, observed, was = closes & self._timed[gap], self._observed[gap], self._expected[gap]
        total = self._total + ((expected - was) * counted).sum(axis=2)
        deviation = self._deviation + ((np.abs(observed - expected) - np.abs(observed - was)) * counted).sum(axis=2)
        timed = np.clip(1 - deviation / np.maximum(total, 1e-9), 0, 1)
        return structure + _TIME_WEIGHT * timed, timed

    def evolve(self, rng: np.random.Generator, generation_done: Callable[[int, np.ndarray], None]) -> np.ndarray:
        """Each case's best chromosome. `generation_done` is told the timed fitness of each case's best so far."""
        shape, case = (len(self._label), POPULATION, self._label.shape[1]), np.arange(len(self._label))[:, None]

        def random_genes() -> np.ndarray:
            return np.maximum(rng.uniform(-0.25, 1, shape) * self._gaps[:, None, None], _LEFT_OUT)

        def tournament() -> np.ndarray:
            one, other = rng.integers(POPULATION, size=(2, *shape[:2])) + case * POPULATION
            return genes.reshape(-1, shape[2]).take(np.where(score.take(one) >= score.take(other), one, other), axis=0)

        genes = random_genes()
        genes[:, 0] = _LEFT_OUT  # the case as it was recorded
        for generation in range(GENERATIONS):
            score, timed = self.fitness(genes)
            fittest = score.argmax(axis=1)
            best = genes[case[:, 0], fittest]
            generation_done(generation, timed[case[:, 0], fittest])
            cut = rng.integers(shape[2] + 1, size=(*shape[:2], 1))
            children = np.where(np.arange(shape[2]) < cut, tournament(), tournament())
            genes = np.where(rng.random(shape) < _MUTATION, random_genes(), children)
            genes[:, 0] = best
        return best

    def confidence(self, best: np.ndarray) -> np.ndarray:
        """For each gene, the weight of its gap against the other gaps near it and against leaving it out."""
        shifts = np.arange(-POPULATION // 2, POPULATION // 2 + 1)
        confidence = np.zeros(best.shape)
        for gene in range(best.shape[1]):
            moved = np.c_[best[:, [gene]] + shifts, np.full(len(best), _LEFT_OUT)]
            possible = (moved >= 0) & (moved < self._gaps[:, None])
            possible[:, -1] = True
            variants = np.repeat(best[:, None], moved.shape[1], axis=1)
            variants[..., gene] = np.where(possible, moved, _LEFT_OUT)
            score = np.where(possible, self.fitness(variants)[0], -np.inf)
            weights = np.exp(score - score.max(axis=1, keepdims=True))
            confidence[:, gene] = weights[:, POPULATION // 2] / weights.sum(axis=1)
        return confidence * (best >= 0)
