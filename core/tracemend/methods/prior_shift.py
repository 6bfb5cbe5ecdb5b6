"""Some activities lose their labels more often than others. The fills are reweighted where held-out events show it.

Blanks in a period or of a resource also differ from the labelled events, but there the model's probabilities are
already right. So the odds that an event is blank are modelled with both causes,

    logit P(blank) = log sum(probability[activity] * weight[activity]) + coefficients @ context,

and the weights are applied only if they predict held-out cases' blanks better than the context alone does.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from tracemend.logs.event_log import BLANK
from tracemend.methods.events import Events
from tracemend.methods.features import useful_columns
from tracemend.methods.findings import Guesses

_MAX_SAMPLE_SIZE = 10_000
_MIN_SAMPLE_SIZE = 20
_MIN_Z_SCORE = 3
_MIN_GAIN = 0.005
"""In held-out log-likelihood per blank."""
_COEFFICIENT_PRECISION, _WEIGHT_PRECISION = 0.05, 0.7
_MAX_BLOCK_FRACTION = 0.5
"""Blocks are blank whatever their activities. Where they hold most of the blanks, a shift would be confounded."""


def apply_prior_shift(events: Events, fills: Guesses, validation: Guesses) -> Guesses:
    """`validation` holds out-of-sample predictions for labelled events, made with their context masked like blanks'."""
    if len(fills.events) < _MIN_SAMPLE_SIZE or sum(events.blank_pattern.block_fractions.values()) > _MAX_BLOCK_FRACTION:
        return fills
    # Against a training log, other activity frequencies are drift, so only this log's own labels count.
    is_own = validation.events >= events.trusted
    if np.count_nonzero(is_own) < _MIN_SAMPLE_SIZE:
        return fills
    sample = _subsample(fills).joined(_subsample(validation.take(is_own)))
    context, is_blank = _build_context(events, sample.events), events.label[sample.events] == BLANK
    activity_count, gains = len(events.activities), np.zeros(len(sample.events))

    def fit_model(selection_mask: np.ndarray, weight_count: int) -> np.ndarray:
        return _fit(sample.take(selection_mask), context[selection_mask], is_blank[selection_mask], weight_count)

    for parity in (0, 1):
        test_mask = events.case[sample.events] % 2 == parity
        for sign, weight_count in ((1, 0), (-1, activity_count)):
            logits = _compute_logits(fit_model(~test_mask, weight_count), sample.take(test_mask), context[test_mask])[0]
            gains[test_mask] += sign * _compute_losses(logits, is_blank[test_mask])
    if gains.sum() <= max(_MIN_Z_SCORE * np.linalg.norm(gains), _MIN_GAIN * is_blank.sum()):
        return fills
    weights = np.exp(fit_model(np.ones(len(is_blank), bool), activity_count)[context.shape[1] :])
    return fills.rescored(_reweight(fills, weights)[0])


def _subsample(predictions: Guesses) -> Guesses:
    return predictions.take(np.arange(0, len(predictions.events), len(predictions.events) // _MAX_SAMPLE_SIZE + 1))


def _build_context(events: Events, indices: np.ndarray) -> np.ndarray:
    """[indices, features], what the neighbouring blanks say about each event being blank, after a constant."""
    columns = [np.ones(len(indices))]
    for fractions in events.blank_pattern.neighbour_blank_fractions.values():
        values = fractions[indices - events.trusted]
        columns += [np.nan_to_num(values), values == 0, values == 1]
    columns += [events.neighbour(events.label, offset)[indices] == BLANK for offset in (-3, -2, -1, 1, 2, 3)]
    is_blank, first = events.label[events.trusted :] == BLANK, events.trusted
    for name in sorted(useful_columns(events).keys() - events.lost.keys()):
        codes = events.attributes[name].codes
        counts, blank_counts = (np.bincount(codes[first:], weights)[codes[indices]] for weights in (None, is_blank))
        columns.append(
            (blank_counts - is_blank[indices - first] + is_blank.mean()) / counts
        )  # without the event itself
    return np.column_stack(columns)


def _reweight(predictions: Guesses, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities after weighting each activity, and the normalising constants."""
    odds = predictions.probabilities * weights[predictions.labels]
    totals = odds.sum(axis=1) + predictions.rest + 1e-12
    return odds / totals[:, None], totals


def _compute_logits(parameters: np.ndarray, sample: Guesses, context: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logits of being blank, and the reweighted probabilities. `parameters` are coefficients, then log-weights."""
    coefficients, log_weights = np.split(parameters, [context.shape[1]])
    if not len(log_weights):
        return context @ coefficients, sample.probabilities
    probabilities, totals = _reweight(sample, np.exp(log_weights))
    return context @ coefficients + np.log(totals), probabilities


def _compute_losses(logits: np.ndarray, is_blank: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, np.where(is_blank, -logits, logits))


def _fit(sample: Guesses, context: np.ndarray, is_blank: np.ndarray, weight_count: int) -> np.ndarray:
    """The maximum a posteriori parameters. With a `weight_count` of 0, the model has the context alone."""
    precision = np.r_[np.full(context.shape[1], _COEFFICIENT_PRECISION), np.full(weight_count, _WEIGHT_PRECISION)]

    def compute_objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logits, probabilities = _compute_logits(parameters, sample, context)
        residuals = expit(logits) - is_blank
        by_weight = np.bincount(sample.labels.ravel(), (probabilities * residuals[:, None]).ravel(), weight_count)
        gradient = np.r_[residuals @ context, by_weight[:weight_count]] + precision * parameters
        return _compute_losses(logits, is_blank).sum() + precision @ parameters**2 / 2, gradient

    bounds = [(-20, 20)] * len(precision)
    return minimize(compute_objective, 0 * precision, jac=True, bounds=bounds, options={"maxiter": 60, "ftol": 1e-6}).x
