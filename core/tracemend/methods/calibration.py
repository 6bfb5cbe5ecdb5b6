"""From a model's scores to probabilities that can be taken at their word."""

import numpy as np

from tracemend.methods.events import Events
from tracemend.methods.findings import Guesses

_TEMPERATURES = np.geomspace(0.5, 4, 19)


def softmax(scores: np.ndarray, temperature: float = 1) -> np.ndarray:
    weights = scores.astype(np.float32) / np.float32(temperature)
    weights -= weights.max(axis=1, keepdims=True)
    np.exp(weights, out=weights)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def fit_temperature(scores: np.ndarray, labels: np.ndarray, channel: np.ndarray | None = None) -> float:
    """The temperature at which scores for held-out events best predict their labels, as a noise channel left them."""
    every = min(scores.size // 400_000, len(scores) // 5_000) + 1  # a sample is enough for one number
    scores, labels = scores[::every], labels[::every]
    likelihood = (np.eye(scores.shape[1], dtype=np.float32) if channel is None else channel).T[labels]

    def loss(temperature: float) -> float:
        right = (softmax(scores, temperature) * likelihood).sum(axis=1)
        # The floor keeps a label that training never saw from flattening all others. The last term holds the
        # temperature near 1 when only a handful of events were held out.
        return -np.log(right + 1e-3).sum() + 2 * np.log(temperature) ** 2

    return float(min(_TEMPERATURES, key=loss))


def calibrate_predictions(events: Events, indices: np.ndarray, scores: np.ndarray, temperature: float) -> Guesses:
    """From one model's `scores` [indices, activities], for blanks or for held-out events."""
    return Guesses.top(indices, events.narrow(softmax(scores, temperature), indices))
