"""Training several networks side by side, each with its own events held out."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from tracemend.logs.event_log import BLANK
from tracemend.methods.backend import for_device
from tracemend.methods.events import Events
from tracemend.methods.learner import falling_rates, kept_mask, steps_at_once
from tracemend.methods.missingness import compute_run_ids
from tracemend.methods.threads import together
from tracemend.methods.two_sided.encoding import REACH, Encoder
from tracemend.methods.two_sided.network import learner_for
from tracemend.progress import Progress, Report

BATCH = 512
_PEAK_RATE = 0.012
_SCORED_AT_ONCE = 2048
_OVERLAP = 16
"""Scores this close to the edge of a batch are not used, since the stacks were cut off there."""


@dataclass(frozen=True)
class Plan:
    networks: int
    folds: int
    steps: int
    width: int
    noise: float
    """The share of labels, tokens and hidden units that each step hides."""
    decay: float


@dataclass(frozen=True)
class Lesson:
    events: Events
    """The encoder's events, with the labels to show."""
    targets: Callable[[np.ndarray], np.ndarray]
    """For some events, a row of targets each."""
    mislabel: float = 0
    """The share of labels that each step shows wrongly."""


def plan_for(events: Events, effort: float = 1) -> Plan:
    """Small logs get more networks and more noise, since they overfit; large ones get more steps."""
    examples, activities = len(events.examples), len(events.activities)
    steps = int(effort * np.clip(1.4 * examples**0.54, np.clip(examples // 8, 60, 180), 1200))
    passes = steps * BATCH / len(events)
    small = examples * max(activities, 16) < 1_000_000
    return Plan(
        networks=4 if small else 2,
        folds=4 if small else max(5, examples // 20_000),
        steps=steps,
        width=32 if activities <= 64 else 48,
        noise=float(np.clip(0.02 * (passes - 2), 0, 0.1)),
        decay=float(np.clip(0.15 * passes, 0.1, 1)),
    )


def _stretches(events: Events, cases: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The batches of one call with their margins, from an endless stream of shuffled cases."""
    stream, size = np.full(REACH, events.bounds[1] - 1), steps_at_once() * BATCH
    while True:
        while len(stream) < size + 2 * REACH:
            stream = np.r_[stream, events.of_cases(rng.permutation(cases))]
        yield stream[: size + 2 * REACH]
        stream = stream[size:]


def _draw_per_case(events: Events, indices: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """1 outside `mask`. Inside it, a uniform draw that consecutive `indices` of one case share."""
    segment = compute_run_ids(events.case[indices])
    return np.where(mask, rng.random(len(segment))[segment], 1)


class Network:
    """One network, which learns from the events marked in `taught`."""

    def __init__(self, encoder: Encoder, taught: np.ndarray, plan: Plan, rng: np.random.Generator) -> None:
        self._encoder, self._taught, self._plan, self.rng = encoder, taught, plan, rng
        self._learner = learner_for(encoder.shape)
        self._state = self._learner.start(rng)
        cases = np.unique(encoder.events.case[taught])
        self._stream = _stretches(encoder.events, cases if len(cases) else np.zeros(1, int), rng)
        self.losses: list[float] = []

    def train(self, until: float, lesson: Lesson, stepped: Callable[[], None]) -> None:
        """Go on until this share of the planned steps is done."""
        encoder, events, plan, rng = self._encoder, lesson.events, self._plan, self.rng
        rates, count = falling_rates(plan.steps, _PEAK_RATE)[: round(until * plan.steps)], steps_at_once()
        for number in range(len(self.losses), len(rates), count):
            stretch, inner = next(self._stream), slice(REACH, -REACH)
            # Where blanks lost fields, half of the events lose them too and are the targets. The others stay whole,
            # as the labelled neighbours of a real blank are.
            treated = (rng.random(len(stretch)) < (0.5 if events.lost else 1)) & (events.label[stretch] != BLANK)
            dropout_draws = np.where(treated, rng.random(len(stretch)), 1)
            label, mask_draws = events.label[stretch], np.ones(len(stretch))
            if not encoder.shape.of_gaps:
                mask = encoder.events.blank_pattern.draw_mask(stretch, rng)
                if mask.any():
                    label, mask_draws = np.where(mask, BLANK, label), _draw_per_case(events, stretch, mask, rng)
                draw = rng.random(len(stretch))
                label = np.where(draw < plan.noise, BLANK, label)
                if lesson.mislabel:
                    label = np.where(
                        draw > 1 - lesson.mislabel, rng.integers(len(events.activities), size=len(label)), label
                    )
            batches, size = (
                encoder.batch(stretch, label, dropout_draws, mask_draws, encoder.events.label, count),
                count * BATCH,
            )
            target = np.zeros((size, encoder.shape.classes), np.float32)
            target[:, : len(events.activities)] = lesson.targets(stretch[inner])
            batches = batches._replace(
                tokens=batches.tokens * (kept_mask(rng, batches.tokens.shape, plan.noise) > 0),
                kept=kept_mask(rng, (size, encoder.shape.head), plan.noise),
                target=target,
                weight=(treated & self._taught[stretch])[inner].astype(np.float32),
            )
            self._state, losses = self._learner.train(
                self._state, batches, number, rates[number : number + count], plan.decay
            )
            self.losses += losses
            stepped()

    def score(
        self,
        query_mask: np.ndarray,
        label: np.ndarray,
        check: Callable[[], None],
        dropout_draws: np.ndarray | None = None,
    ) -> np.ndarray:
        """Scores for the events marked in `query_mask`, in event order, given the labels in `label`."""
        events = self._encoder.events
        stream = events.of_cases(np.unique(events.case[query_mask]))
        mask_draws = np.ones(len(events))
        mask_draws[stream] = _draw_per_case(events, stream, label[stream] != events.label[stream], self.rng)
        used, margin = for_device(_SCORED_AT_ONCE) - 2 * _OVERLAP, REACH + _OVERLAP
        scores = [np.empty((0, len(events.activities)), np.float32)]
        for first in range(0, len(stream), used):
            check()
            stretch = stream.take(np.arange(first - margin, first + used + margin), mode="clip")
            batch = self._encoder.batch(
                stretch,
                label[stretch],
                np.ones(len(stretch)) if dropout_draws is None else dropout_draws[stretch],
                mask_draws[stretch],
                label,
            )
            found = self._learner.scores(self._state, batch, len(events))
            scores.append(
                found[_OVERLAP + np.flatnonzero(query_mask[stream[first : first + used]]), : len(events.activities)]
            )
        return np.concatenate(scores)


class Ensemble:
    """A network for each fold that the plan asks for. They work side by side, on threads."""

    def __init__(
        self,
        encoder: Encoder,
        taught: np.ndarray,
        fold: np.ndarray,
        plan: Plan,
        rng: np.random.Generator,
        report: Report,
    ) -> None:
        self._plan, self._report, self.fold = plan, report, fold
        self._networks = [
            Network(encoder, taught & (fold != number), plan, own)
            for number, own in enumerate(rng.spawn(plan.networks))
        ]

    def each[Result](
        self, job: Callable[[Network, np.ndarray, Callable[[], None]], Result], stage: str = "Predicting"
    ) -> list[Result]:
        """Run a job on every network. It is also given the events held out from that one, and a check to call often."""

        def run(number: int, network: Network, stopped: Callable[[], None]) -> Result:
            def check() -> None:
                stopped()
                done = sum(len(other.losses) for other in self._networks) / (self._plan.networks * self._plan.steps)
                loss = network.losses[-1] if number == 0 and stage == "Training" else None
                self._report(Progress(stage, 0.05 + 0.8 * done, loss))

            return job(network, self.fold == number, check)

        return together([partial(run, *numbered) for numbered in enumerate(self._networks)], os.cpu_count() or 1)

    def train(self, until: float, lesson: Lesson) -> None:
        self.each(lambda network, _, check: network.train(until, lesson, check), "Training")

    def score_held_out(self, query_mask: np.ndarray, label: np.ndarray) -> np.ndarray:
        """Scores for the events marked in `query_mask`, each from the network that held it out."""
        found = np.concatenate(self.each(lambda network, held, check: network.score(query_mask & held, label, check)))
        scores = np.empty_like(found)
        scores[np.argsort(self.fold[query_mask], kind="stable")] = found
        return scores

    @property
    def curve(self) -> list[float]:
        return np.mean([network.losses for network in self._networks], axis=0).tolist()
