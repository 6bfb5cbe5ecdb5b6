"""The Transformer encoder: activity and learned position embeddings, 5 layers, 8 heads, width 64."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tracemend.methods.backend import Tensor, ops
from tracemend.methods.learner import Learner, Weight, Weights, channel_loss, normalised

LAYERS, HEADS, WIDTH = 5, 8, 64
DROPOUT = 0.1
_FEED_FORWARD = 128


class Batch(NamedTuple):
    """Rows of equal length, each holding as many pieces of cases as fit."""

    tokens: Tensor
    """[rows, length]; the token after the last activity's is the mask."""
    positions: Tensor
    piece: Tensor
    """Tokens attend only to others of the same piece."""
    kept: Tensor
    """[2 * LAYERS, rows * length, WIDTH], the dropout masks."""
    target: Tensor
    weight: Tensor


def _waves(positions: int) -> np.ndarray:
    """Position embeddings start as sine waves, from which "the event before" is quickly learned."""
    angles = np.arange(positions)[:, None] * np.geomspace(2.5, 0.02, WIDTH // 2)
    return np.concatenate([np.sin(angles), np.cos(angles)], axis=1)


@lru_cache(maxsize=4)
def learner_for(classes: int, positions: int, orthogonal: bool) -> Learner:
    def matrices(rows: int, columns: int, gain: float) -> Weight:
        return Weight((LAYERS, rows, columns), gain * rows**-0.5, orthogonal)

    layout = {
        "tokens": Weight((classes + 1, WIDTH), 0.5),
        "positions": Weight((positions, WIDTH), 0, mean=0.7 * _waves(positions)),
        "ask": matrices(WIDTH, 3 * WIDTH, 1),
        "tell": matrices(WIDTH, WIDTH, 0.3),
        "widen": matrices(WIDTH, _FEED_FORWARD, 1),
        "narrow": matrices(_FEED_FORWARD, WIDTH, 0.3),
        "gains": Weight((2 * LAYERS + 1, WIDTH), 0, mean=1),
        "shifts": Weight((2 * LAYERS + 1, WIDTH), 0),
        "out": Weight((WIDTH, classes), 0.05),
    }
    return Learner(layout, _scores, channel_loss)


def _scores(weights: Weights, batch: Batch) -> Tensor:
    rows, length = batch.tokens.shape
    hidden = ops.take(weights["tokens"], batch.tokens, axis=0) + ops.take(weights["positions"], batch.positions, axis=0)
    hidden = ops.reshape(hidden, (rows * length, WIDTH))
    apart = -1e4 * ops.cast(ops.not_equal(batch.piece[:, None, :, None], batch.piece[:, None, None, :]), "float32")
    norms = zip(ops.unstack(weights["gains"]), ops.unstack(weights["shifts"]), strict=True)
    kept = iter(ops.unstack(batch.kept))

    def layer_norm(values: Tensor) -> Tensor:
        gain, shift = next(norms)
        return normalised(values - ops.mean(values, axis=-1, keepdims=True)) * gain + shift

    layers = (ops.unstack(weights[name]) for name in ("ask", "tell", "widen", "narrow"))
    for ask, tell, widen, narrow in zip(*layers, strict=True):
        heads = ops.reshape(layer_norm(hidden) @ ask, (rows, length, 3, HEADS, WIDTH // HEADS))
        query, key, value = ops.unstack(ops.transpose(heads, (2, 0, 3, 1, 4)))
        attention = ops.softmax((query * (WIDTH // HEADS) ** -0.5) @ ops.swapaxes(key, -1, -2) + apart)
        heard = ops.reshape(ops.swapaxes(attention @ value, 1, 2), (rows * length, WIDTH))
        hidden = hidden + heard @ tell * next(kept)
        hidden = hidden + ops.relu(layer_norm(hidden) @ widen) @ narrow * next(kept)
    return layer_norm(hidden) @ weights["out"]
