"""The masked Transformer for event log repair. docs/published.md lists where this departs from its paper."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tracemend.logs.event_log import BLANK
from tracemend.methods.backend import on_device
from tracemend.methods.calibration import calibrate_predictions, fit_temperature, softmax
from tracemend.methods.epochs import Schedule, fit
from tracemend.methods.events import Events
from tracemend.methods.findings import Findings
from tracemend.methods.learner import falling_rates, kept_mask, steps_at_once
from tracemend.methods.noise import FIRST_GUESS, corrections, estimate_channel, uniform_channel
from tracemend.methods.transformer.network import DROPOUT, LAYERS, WIDTH, Batch, learner_for
from tracemend.methods.transformer.packing import PADDING, Rows, pack, pieces
from tracemend.progress import Progress, Report
from tracemend.settings import MISSING_LABELS, WRONG_LABELS, Settings

_STRATEGIES = {"all-masked": (1.0, 0.0), "8-1-1": (0.8, 0.1), "all-random": (0.0, 1.0)}
"""Of the chosen labels, the shares that are masked and replaced at random. The rest stay."""
_PAPER_CASES = 32
_LONGEST_ROW = {"paper": 256, "fast": 32}
_CHOSEN = {"paper": 0.15, "fast": 0.25}
_VALIDATION_SHARE = 0.1
_PASSES = 6
"""Known labels are scored by hiding every sixth in turn."""


@on_device
def suggest(events: Events, settings: Settings, report: Report) -> Findings:
    trainee = _Trainee(events, settings)
    found = Findings(curves=fit(trainee, trainee.schedule, report))

    def check() -> None:
        report(Progress("Predicting", 0.95))

    scores = trainee.scores(trainee.held, trainee.validation_labels, check)
    temperature = fit_temperature(scores, events.label[trainee.held], trainee.channel)
    if MISSING_LABELS in settings.fix:
        fills = calibrate_predictions(
            events, events.blanks, trainee.scores(events.blanks, events.label, check), temperature
        )
        found = replace(found, fills=fills, validation=calibrate_predictions(events, trainee.held, scores, temperature))
    if WRONG_LABELS in settings.fix:
        probabilities = softmax(trainee.scores(events.recorded, events.label, check), temperature)
        guesses, share = corrections(
            events, probabilities, estimate_channel(probabilities, events.label[events.recorded])
        )
        found = replace(found, corrections=guesses, estimates={WRONG_LABELS: share})
    return found


class _Trainee:
    def __init__(self, events: Events, settings: Settings) -> None:
        self._events, self._settings, self._rng = events, settings, np.random.default_rng(settings.seed)
        self._classes = len(events.activities)
        lengths = np.diff(events.bounds)
        self._length = int(min(lengths.max(), _LONGEST_ROW[settings.preset]))
        cases = self._rng.permutation(np.unique(events.case[events.examples]))
        held_cases, self._cases = np.split(cases, [min(int(len(cases) * _VALIDATION_SHARE), 1_000)])
        self.validation_labels, query_mask = events.blank_pattern.draw_validation_set(self._rng)
        self.held = np.flatnonzero(query_mask & np.isin(events.case, held_cases))
        self._validated = self.held[(self.held % _PASSES == 0) | (self.validation_labels[self.held] == BLANK)]
        noisy = WRONG_LABELS in settings.fix and not events.trusted
        self.channel = uniform_channel(self._classes, FIRST_GUESS if noisy else 0)

        taught = int(lengths[self._cases].sum())
        if settings.preset == "paper":
            rows = max(1, round(_PAPER_CASES * min(lengths.mean(), self._length) / self._length))
            self.schedule = Schedule(epochs=100, patience=10, batch=rows, rate=1e-3)
        else:
            rows = max(1, min(512, taught) // self._length)
            steps = np.clip(2.4 * taught**0.55, 100, 2_500)
            epochs = max(1, round(steps / -(-taught // (rows * self._length))))
            self.schedule = Schedule(epochs, patience=epochs, batch=rows, rate=6e-3)
        self._learner = learner_for(self._classes, 2 * self._length, orthogonal=settings.preset == "fast")
        self.weights, self._steps = self._learner.start(self._rng), 0

    def epoch(self, number: int, advanced: Callable[[float], None]) -> float:
        events, rng, size, fast = self._events, self._rng, self.schedule.batch, self._settings.preset == "fast"
        rows = pack(events, pieces(events, rng.permutation(self._cases), self._length, rng), self._length)
        steps, order = -(-len(rows.events) // size), rng.permutation(len(rows.events))
        rates = [self.schedule.rate] * steps
        if fast:
            rates = falling_rates(self.schedule.epochs * steps, self.schedule.rate)[number * steps :][:steps]
        losses = []
        for step in range(0, steps, count := steps_at_once()):
            advanced(step / steps)
            chosen = order.take(np.arange(step * size, (step + count) * size), mode="wrap")
            at = rows.events[chosen].ravel()
            input_labels = events.blank_pattern.draw_input_labels(at, rng)
            is_picked = (input_labels == BLANK) | (rng.random(len(at)) < _CHOSEN[self._settings.preset])
            target = (at != PADDING) & events.example_mask[at] & is_picked
            batches = self._batch(rows, chosen, self._corrupted(input_labels, target, rng))._replace(
                kept=kept_mask(rng, (count * 2 * LAYERS, size * self._length, WIDTH), DROPOUT),
                target=self.channel.T[events.label[at]],
                weight=target.astype(np.float32),
            )
            self.weights, more = self._learner.train(
                self.weights, batches, self._steps, rates[step : step + count], 0.1 * fast
            )
            self._steps += len(more)
            losses += more
        return float(np.mean(losses))

    def validation_loss(self) -> float:
        if not len(self._validated):  # too few cases to spare one: every epoch then counts as the best
            return 1 / self._steps
        likelihood = self.channel.T[self._events.label[self._validated]]
        return float(
            -np.log(
                (softmax(self.scores(self._validated, self.validation_labels, lambda: None)) * likelihood).sum(axis=1)
                + 1e-7
            ).mean()
        )

    def scores(self, wanted: np.ndarray, input_labels: np.ndarray, check: Callable[[], None]) -> np.ndarray:
        """Scores for some events, in order, each made without that event's own label."""
        events, rng = self._events, np.random.default_rng(self._settings.seed)
        scores, best = np.zeros((len(wanted), self._classes), np.float32), np.full(len(wanted), -1)
        turn = np.where(input_labels[wanted] == BLANK, -1, wanted % _PASSES)
        for now in np.unique(turn):
            slot = np.full(len(events) + 1, -1)  # the last one answers for the padding
            slot[wanted[turn == now]] = np.flatnonzero(turn == now)
            cases = np.unique(events.case[wanted[turn == now]])
            rows = pack(events, pieces(events, cases, self._length, None), self._length)
            size = self.schedule.batch
            for chosen in np.resize(np.arange(len(rows.events)), (-(-len(rows.events) // size), size)):
                check()
                at, context = rows.events[chosen].ravel(), rows.context[chosen].ravel()
                tokens = self._corrupted(input_labels[at], slot[at] >= 0, rng, always=True)
                found = self._learner.scores(self.weights, self._batch(rows, chosen, tokens), len(events))
                # Of the pieces that hold an event, the one where it is most central speaks last.
                cells = np.flatnonzero((slot[at] >= 0) & (context > best[slot[at]]))
                cells = cells[np.argsort(context[cells], kind="stable")]
                scores[slot[at[cells]]], best[slot[at[cells]]] = found[cells], context[cells]
        return scores

    def _corrupted(
        self, label: np.ndarray, chosen: np.ndarray, rng: np.random.Generator, always: bool = False
    ) -> np.ndarray:
        """Tokens, with the chosen labels treated by the strategy. With `always`, none of them stays."""
        masked, replaced = _STRATEGIES[self._settings.strategy]
        draw, random = rng.random(len(label)), rng.integers(self._classes, size=len(label))
        draw[(label == BLANK) | always] = 0
        hit = chosen | (label == BLANK)
        return np.select([hit & (draw < masked), hit & (draw < masked + replaced)], [self._classes, random], label)

    def _batch(self, rows: Rows, chosen: np.ndarray, tokens: np.ndarray) -> Batch:
        nothing = np.zeros(1, np.float32)
        whole = np.ones((2 * LAYERS, 1, WIDTH), np.float32)
        grid = tokens.reshape(len(chosen), -1).astype(np.int32)
        return Batch(grid, rows.positions[chosen], rows.piece[chosen], whole, nothing, nothing)
