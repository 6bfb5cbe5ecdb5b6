"""Gradient descent on a network written as a pure function.

Nothing here has state, so one compiled function serves several models at once, on separate threads, and serves the
next log too. A call takes many steps: a model and its next batches then stay on the device, and Python is spared.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tracemend.methods.backend import Tensor, compiled, for_device, ops

Weights = dict[str, Tensor]

LARGE_LOG = 100_000
"""From this many events, computing takes longer than compiling."""
_MOMENTUM, _SQUARES = 0.9, 0.98
_ORTHOGONAL_RATE = 2.0
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # from Keller Jordan's Muon


@dataclass(frozen=True)
class Weight:
    shape: tuple[int, ...]
    spread: float
    """The standard deviation of its first values."""
    orthogonal: bool = False
    """Take orthogonalised steps (Muon) and not Adam's. Hidden layers learn in fewer steps that way."""
    mean: np.ndarray | float = 0


class State(NamedTuple):
    """A model: its weights, and the optimiser's running means of their gradients."""

    weights: Weights
    means: Weights
    squares: Weights
    """Only for the weights that take Adam's steps."""


class Learner:
    """`forward(weights, batch)` gives scores, and `loss(scores, batch)` the number to bring down.

    A `tiny` network is done learning before XLA would be done compiling it.
    """

    def __init__(
        self,
        layout: Mapping[str, Weight],
        forward: Callable[[Weights, Any], Tensor],
        loss: Callable[[Tensor, Any], Tensor],
        tiny: bool = False,
    ) -> None:
        self._layout, self._forward, self._loss = layout, forward, loss
        self._steps = compiled(self._descend_often, fused=not tiny)
        self._scores = {fused: compiled(forward, fused) for fused in (False, True)}

    def start(self, rng: np.random.Generator) -> State:
        weights = {
            name: rng.normal(weight.mean, weight.spread, weight.shape).astype(np.float32)
            for name, weight in self._layout.items()
        }
        means = {name: np.zeros_like(values) for name, values in weights.items()}
        return State(weights, means, {name: means[name] for name in means if not self._layout[name].orthogonal})

    def train(
        self, state: State, batches: Any, first: int, rates: Sequence[float], decay: float
    ) -> tuple[State, list[float]]:
        """Take a step for each rate, counted from `first`. Gives the new state, and the loss before each step.

        There are `steps_at_once()` batches, joined along the first axis of each field. Fewer rates leave some unused.
        """
        schedule = np.zeros((steps_at_once(), 3), np.float32)
        for at, rate in enumerate(rates):
            number = first + at + 1
            schedule[at] = rate, math.sqrt(1 - _SQUARES**number) / (1 - _MOMENTUM**number), decay
        batches = batches._make(field.reshape(len(schedule), -1, *field.shape[1:]) for field in batches)
        state, losses = self._steps(state, batches, schedule, np.int32(len(rates)))
        return state, np.asarray(losses)[: len(rates)].tolist()

    def scores(self, state: State, batch: Any, events: int = 0) -> np.ndarray:
        """`events` says how many there are to score in all, and so whether XLA repays its compiling."""
        return np.asarray(self._scores[events >= LARGE_LOG](state.weights, batch))

    def _descend_often(self, state: State, batches: Any, schedule: Tensor, count: Tensor) -> tuple[State, Tensor]:
        def step(at: Tensor, carried: tuple[State, Tensor]) -> tuple[State, Tensor]:
            state, loss = self._descend(carried[0], batches._make(field[at] for field in batches), schedule[at])
            return state, ops.where(ops.equal(ops.arange(schedule.shape[0]), at), loss, carried[1])

        return ops.fori_loop(0, count, step, (state, ops.zeros(schedule.shape[:1])))

    def _descend(self, state: State, batch: Any, schedule: Tensor) -> tuple[State, Tensor]:
        def scaled_loss(weights: Weights, scale: Tensor) -> Tensor:
            return scale * self._loss(self._forward(weights, batch), batch)

        # The gradient with respect to `scale` is the loss itself, which saves tracing the network twice.
        gradients, loss = ops.grad(scaled_loss, argnums=(0, 1))(state.weights, ops.ones(()))
        rate, unbias, decay = ops.unstack(schedule)
        new = State({}, {}, {})
        for name, weight in self._layout.items():
            gradient = ops.reshape(gradients[name], weight.shape)  # makes an embedding's sparse gradient dense
            mean = new.means[name] = _MOMENTUM * state.means[name] + (1 - _MOMENTUM) * gradient
            if weight.orthogonal:
                move = _ORTHOGONAL_RATE * _orthogonalise(_MOMENTUM * mean + (1 - _MOMENTUM) * gradient)
            else:
                new.squares[name] = _SQUARES * state.squares[name] + (1 - _SQUARES) * ops.square(gradient)
                move = unbias * mean / (ops.sqrt(new.squares[name]) + 1e-8)
            new.weights[name] = state.weights[name] - rate * (move + decay * state.weights[name])
        return new, loss


def steps_at_once() -> int:
    return for_device(8)


def kept_mask(rng: np.random.Generator, shape: tuple[int, ...], dropped: float) -> np.ndarray:
    """A dropout mask. It is drawn from bytes, since drawing floats takes as long as a step does."""
    cut = round(256 * dropped)
    if not cut:
        return np.ones(shape, np.float32)
    draws = rng.bit_generator.random_raw(-(-math.prod(shape) // 8)).view(np.uint8)[: math.prod(shape)]
    return (draws.reshape(shape) >= cut) * np.float32(256 / (256 - cut))


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Push each matrix's singular values towards 1."""
    if matrices.shape[-2] > matrices.shape[-1]:
        return ops.swapaxes(_orthogonalise(ops.swapaxes(matrices, -1, -2)), -1, -2)
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrices = matrices * ops.rsqrt(ops.sum(ops.square(matrices), axis=(-2, -1), keepdims=True) + 1e-20)

    def push(_: Tensor, matrices: Tensor) -> Tensor:
        gram = matrices @ ops.swapaxes(matrices, -1, -2)
        return linear * matrices + (cubic * gram + quintic * gram @ gram) @ matrices

    return ops.fori_loop(0, 4, push, matrices)


def channel_loss(scores: Tensor, batch: Any) -> Tensor:
    """Cross-entropy, where `batch.target` says how likely each true class makes the label that was recorded."""
    likelihood = ops.sum(ops.softmax(scores) * batch.target, axis=1)
    return -ops.sum(ops.log(likelihood + 1e-12) * batch.weight) / (ops.sum(batch.weight) + 1)


def normalised(hidden: Tensor) -> Tensor:
    return hidden * ops.rsqrt(ops.mean(ops.square(hidden), axis=-1, keepdims=True) + 1e-5)


def falling_rates(steps: int, peak: float) -> list[float]:
    """A short warm-up, then a straight line down to nothing."""
    return [peak * min((number + 1) / 15, 1 - number / steps) for number in range(steps)]


def bucket(size: int, smallest: int) -> int:
    """The next of a few sizes, so that logs of about the same shape share a compiled step."""
    step = max(smallest, 2 ** (size.bit_length() - 2)) if size > smallest else smallest
    return max(1, -(-size // step)) * step
