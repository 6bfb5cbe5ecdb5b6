"""The prefix and suffix LSTM. docs/published.md lists where this departs from its paper."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tracemend.methods.backend import for_device, keras, on_device
from tracemend.methods.calibration import calibrate_predictions, fit_temperature, softmax
from tracemend.methods.epochs import Schedule, fit
from tracemend.methods.events import EMPTY, OUTSIDE, Events
from tracemend.methods.findings import Findings
from tracemend.progress import Report
from tracemend.settings import Settings

_PAPER = Schedule(epochs=100, patience=10, batch=32, rate=0.002)
_VALIDATION_SHARE = 0.2
_DROPOUT = 0.2
_AT_ONCE = 2048
"""The events that one call learns from or scores."""


@on_device
def suggest(events: Events, settings: Settings, report: Report) -> Findings:
    trainee = _Trainee(events, settings)
    curves = fit(trainee, trainee.schedule, report)
    indices = trainee.validation_indices
    scores = trainee.compute_scores(trainee.validation_inputs, indices)
    temperature = fit_temperature(scores, events.label[indices])
    blank_scores = trainee.compute_scores(trainee.build_inputs(events.label), events.blanks)
    fills = calibrate_predictions(events, events.blanks, blank_scores, temperature)
    return Findings(fills, calibrate_predictions(events, indices, scores, temperature), curves=curves)


def _fast_schedule(examples: int) -> Schedule:
    batch = int(np.clip(2 ** np.round(np.log2(examples / 100)), 32, 512))
    epochs = int(np.clip(3_000 * batch / examples, 3, 30))
    return replace(_PAPER, epochs=epochs, batch=batch, rate=0.015)


def _network(inputs: dict[str, np.ndarray], classes: int, resource_count: int, rng: np.random.Generator) -> keras.Model:
    layers, initializers = keras.layers, keras.initializers

    # Every layer is seeded by itself, since keras.utils.set_random_seed would reseed the caller's own generators.
    def seed() -> int:
        return int(rng.integers(2**30))

    def embedded(tokens: keras.KerasTensor, count: int, width: int) -> keras.KerasTensor:
        vectors = layers.Embedding(count, width, initializers.RandomUniform(seed=seed()))(tokens)
        return layers.Dropout(_DROPOUT, seed=seed())(vectors)

    def lstm(units: int, return_sequences: bool) -> keras.Layer:
        first, recurrent = initializers.GlorotUniform(seed()), initializers.Orthogonal(seed=seed())
        return layers.LSTM(
            units,
            kernel_initializer=first,
            recurrent_initializer=recurrent,
            return_sequences=return_sequences,
            unroll=True,
        )

    given = {name: keras.Input(values.shape[1:], dtype="int32", name=name) for name, values in inputs.items()}
    parts = [
        embedded(tokens, resource_count, 16)
        if name == "resource"
        else lstm(16, False)(lstm(32, True)(embedded(tokens, classes + 2, 100)))
        for name, tokens in given.items()
    ]
    joined = layers.BatchNormalization()(keras.ops.concatenate(parts, axis=1))
    return keras.Model(given, layers.Dense(classes, kernel_initializer=initializers.GlorotUniform(seed()))(joined))


class _Trainee:
    def __init__(self, events: Events, settings: Settings) -> None:
        self._events, self._settings, self._label = events, settings, events.label
        self._rng = np.random.default_rng(settings.seed)
        self._resource = None
        if settings.variant == "full" and events.resource:
            self._resource = events.as_if_blank(self._rng)[events.resource]
        examples = self._rng.permutation(events.examples)
        if events.blank_pattern.is_clustered:  # where blanks fill a case, none of its labels is a training target
            examples = examples[np.argsort(self._rng.permutation(len(events.bounds))[events.case[examples]])]
        self._taught, held_out = np.split(examples, [max(1, int(len(examples) * (1 - _VALIDATION_SHARE)))])
        input_labels, query_mask = events.blank_pattern.draw_validation_set(self._rng)
        self.validation_indices, self.validation_inputs = (
            held_out[query_mask[held_out]],
            self.build_inputs(input_labels),
        )
        self.schedule = _PAPER if settings.preset == "paper" else _fast_schedule(len(self._taught))
        batch = self.schedule.batch
        self._steps = -(-len(self._taught) // batch)
        rate = self.schedule.rate
        if settings.preset == "fast":
            steps = self._steps * self.schedule.epochs
            rate = keras.optimizers.schedules.PolynomialDecay(rate, steps, end_learning_rate=0)
        resource_count = 0 if self._resource is None else int(self._resource.max()) + 1
        self._model = _network(self.validation_inputs, len(events.activities), resource_count, self._rng)
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        self._model.compile(
            keras.optimizers.Nadam(rate), loss, jit_compile=True, steps_per_execution=for_device(_AT_ONCE) // batch
        )
        # The same layers again: on JAX, predict_on_batch fails for a model that runs several steps at a time.
        self._predictor = keras.Model(self._model.input, self._model.output)
        self._predictor.compile(jit_compile=True, optimizer=None)

    def build_inputs(self, input_labels: np.ndarray) -> dict[str, np.ndarray]:
        """Each window ends next to its event. Token 0 pads, and 1 is a missing label."""
        events, settings, tokens = self._events, self._settings, (input_labels - OUTSIDE).astype(np.int16)
        inputs = {
            side: np.stack([events.neighbour(tokens, sign * far, 0) for far in range(settings.window, 0, -1)], axis=1)
            for side, sign, without in (("prefix", -1, "suffix-only"), ("suffix", 1, "prefix-only"))
            if settings.variant != without
        }
        if (resource := self._resource) is not None:
            # A resource with no example has no trained embedding. Masked events lose theirs as often as blanks do.
            is_unseen = (np.bincount(resource[events.examples], minlength=resource.max() + 1) == 0)[resource]
            is_dropped = (input_labels != events.label) & (
                self._rng.random(len(events)) < is_unseen[events.blanks].mean()
            )
            inputs["resource"] = np.where(is_unseen | is_dropped, EMPTY, resource)
        return inputs

    @property
    def weights(self) -> list[np.ndarray]:
        return self._model.get_weights()

    @weights.setter
    def weights(self, values: list[np.ndarray]) -> None:
        self._model.set_weights(values)

    def epoch(self, number: int, advanced: Callable[[float], None]) -> float:
        # The last batch is filled up from the first, so that the step is compiled for one shape.
        at = np.resize(self._rng.permutation(self._taught), self._steps * self.schedule.batch)
        inputs = self.build_inputs(self._events.blank_pattern.draw_input_labels(np.arange(len(self._label)), self._rng))
        watch = keras.callbacks.LambdaCallback(on_train_batch_begin=lambda step, logs: advanced(step / self._steps))
        done = self._model.fit(
            _select_rows(inputs, at), self._label[at], self.schedule.batch, shuffle=False, verbose=0, callbacks=[watch]
        )
        return float(done.history["loss"][0])

    def validation_loss(self) -> float:
        indices = self.validation_indices
        probabilities = softmax(self.compute_scores(self.validation_inputs, indices))
        return float(
            -np.log(probabilities[np.arange(len(indices)), self._label[indices]] + 1e-7).sum() / max(len(indices), 1)
        )

    def compute_scores(self, inputs: dict[str, np.ndarray], indices: np.ndarray) -> np.ndarray:
        size = min(for_device(_AT_ONCE), len(self._label))
        batches = (np.resize(indices[first : first + size], size) for first in range(0, max(len(indices), 1), size))
        scores = [self._predictor.predict_on_batch(_select_rows(inputs, rows)) for rows in batches]
        return np.concatenate(scores)[: len(indices)]


def _select_rows(inputs: dict[str, np.ndarray], indices: np.ndarray) -> dict[str, np.ndarray]:
    return {name: values[indices].astype(np.int32) for name, values in inputs.items()}
