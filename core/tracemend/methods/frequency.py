"""The commonest label between the same labelled neighbours. Where a context is rare, it backs off to wider ones."""

import numpy as np
from scipy.sparse import csr_array

from tracemend.logs.event_log import BLANK
from tracemend.methods.calibration import calibrate_predictions, fit_temperature
from tracemend.methods.events import Events, combine
from tracemend.methods.findings import Findings
from tracemend.progress import Progress, Report
from tracemend.settings import Settings

_HELD_OUT = 20_000
_MAX_DISTANCE = 12


def suggest(events: Events, settings: Settings, report: Report) -> Findings:
    report(Progress("Counting", 0.1))
    rng = np.random.default_rng(settings.seed)
    input_labels, query_mask = events.blank_pattern.draw_validation_set(rng)
    indices = rng.permutation(np.flatnonzero(query_mask))[:_HELD_OUT]
    scores = np.log(_compute_fractions(events, input_labels, indices))
    blank_scores, scores = np.split(scores, [len(events.blanks)])
    temperature = fit_temperature(scores, events.label[indices])
    return Findings(
        calibrate_predictions(events, events.blanks, blank_scores, temperature),
        calibrate_predictions(events, indices, scores, temperature),
    )


def _find_labelled_neighbour(events: Events, labels: np.ndarray, sign: int) -> np.ndarray:
    """[2, events], the nearest label or case edge before (`sign` -1) or after (1) each event, and its distance."""
    neighbour, distance = events.neighbour(labels, sign), np.ones(len(events), int)
    for offset in range(2, _MAX_DISTANCE + 1):
        if not (is_blank := neighbour == BLANK).any():
            break
        neighbour[is_blank], distance[is_blank] = events.neighbour(labels, sign * offset)[is_blank], offset
    return np.stack([neighbour, distance])


def _compute_fractions(events: Events, masked_labels: np.ndarray, validation_indices: np.ndarray) -> np.ndarray:
    """[blanks + validation events, activities], each label's fraction among the other events in the same context.

    An example counts in its recorded context, and in its context under `masked_labels` if that is another one.
    Blanks are looked up in the first, and validation events in the second.
    """
    size, examples = len(events.activities), events.examples
    own = events.label[np.r_[events.blanks, validation_indices], None] == np.arange(size)

    def estimate_conditional(contexts: np.ndarray, prior: np.ndarray | float) -> np.ndarray:
        recorded, masked = np.split(contexts, 2)
        changed = examples[masked[examples] != recorded[examples]]
        rows = np.r_[recorded[examples], masked[changed]]
        cells = csr_array(
            (np.ones(len(rows), np.float32), (rows, events.label[np.r_[examples, changed]])), (contexts.max() + 1, size)
        )
        counts = cells[np.r_[recorded[events.blanks], masked[validation_indices]]].toarray() - own
        return (counts + prior) / (counts.sum(axis=1, keepdims=True) + 1)

    before, after = (
        combine(
            *np.hstack([_find_labelled_neighbour(events, labels, sign) for labels in (events.label, masked_labels)])
        )
        for sign in (-1, 1)
    )
    overall = estimate_conditional(np.zeros(len(before), int), 1 / size)
    either = estimate_conditional(before, overall) * estimate_conditional(after, overall) / overall
    return estimate_conditional(combine(before, after), either / either.sum(axis=1, keepdims=True))
