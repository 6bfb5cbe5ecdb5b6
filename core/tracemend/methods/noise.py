"""Wrong labels as a noise channel: `channel[true, recorded]` is how often one activity is written down as another."""

import numpy as np
from scipy.special import pdtrc

from tracemend.methods.events import Events
from tracemend.methods.findings import WORTH_A_LOOK, Guesses

FIRST_GUESS = 0.08
"""The share of wrong labels that training assumes until it can be estimated."""
_LEAST_SWAP_RATE = 0.03


def uniform_channel(size: int, rate: float) -> np.ndarray:
    rate = rate if size > 1 else 0
    return (np.eye(size) * (1 - rate) + (1 - np.eye(size)) * rate / max(size - 1, 1)).astype(np.float32)


def estimate_channel(probabilities: np.ndarray, recorded: np.ndarray) -> np.ndarray:
    """From predictions that didn't see the recorded labels.

    Where a prediction is as sure as it gets, a label that disagrees is either noise or a rare but real step. Noise
    reaches every activity, and real exceptions only some. So each rate is taken from the quieter activities, and
    comes out near zero on a clean log.
    """
    size = probabilities.shape[1]
    guess, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    counts = np.zeros((size, size))
    for label in np.unique(guess):
        own = np.flatnonzero(guess == label)
        surest = own[confidence[own] >= np.clip(np.quantile(confidence[own], 0.5), 0.7, 0.99)]
        counts[label] = np.bincount(recorded[surest], minlength=size)
    anchors = counts.sum(axis=1)
    np.fill_diagonal(counts, 0)
    if counts.sum() >= anchors.sum() / 2:  # predictions this poor can't tell right from wrong
        return uniform_channel(size, 1e-9)

    # Any label for any other: how often each one turns up where it doesn't belong.
    strays, chances = counts.sum(axis=0), np.maximum(anchors.sum() - anchors, 1)
    typical = np.median(strays / chances) * chances
    quiet = strays <= typical + 2.5 * np.sqrt(typical) + (size > 50)
    # No log is taken for flawless: one wrong label in all of it is always possible.
    each = np.clip(strays[quiet].sum() / chances[quiet].sum() * (size - 1), 1 / len(recorded), 0.45) / max(size - 1, 1)
    channel = uniform_channel(size, each * (size - 1))

    # One label for a similar one: cells far above that level, if most activities have one.
    expected = each * anchors[:, None]
    swaps = np.where(pdtrc(counts - 1, expected + 0.1) < 0.001, counts - expected, 0) / np.maximum(anchors, 1)[:, None]
    rates = swaps.sum(axis=1)
    usual = np.quantile(rates, 0.2, weights=anchors, method="inverted_cdf")
    if usual >= _LEAST_SWAP_RATE:
        swaps *= (np.minimum(rates, min(1.25 * usual, 0.25)) / np.maximum(rates, 1e-9))[:, None]
        channel += swaps - np.diag(swaps.sum(axis=1))
    return channel


def corrections(events: Events, probabilities: np.ndarray, channel: np.ndarray) -> tuple[Guesses, float]:
    """Other labels for the recorded events, by Bayes' rule; and the share of labels that seem to be wrong."""
    recorded = events.label[events.recorded]
    # No step is ruled out more firmly than the size of the log can justify.
    posterior = (probabilities + np.float32(0.05 / len(events.examples))) * channel.T[recorded]
    posterior /= posterior.sum(axis=1, keepdims=True)
    posterior[np.arange(len(recorded)), recorded] = 0
    # An activity that the trusted log lacks is new, for all that anyone can tell, and not wrong.
    posterior *= events.learnable[recorded, None] & events.learnable
    listed = posterior.max(axis=1) >= WORTH_A_LOOK
    return Guesses.top(events.recorded[listed], posterior[listed]), float(posterior.sum() / max(len(recorded), 1))
