"""A misspelt label counts as the activity that it stands for, so that no fill is a misspelling."""

import numpy as np
import pandas as pd

from tracemend.logs.event_log import BLANK
from tracemend.logs.spelling import find_similar_names, normalise_name
from tracemend.methods.events import OUTSIDE, Events
from tracemend.methods.features import measure_total_variation
from tracemend.methods.findings import Guesses

_MAX_TYPO_RATIO = 0.25
_MAX_INITIAL_TYPO_RATIO = 0.03
"""A typo seldom hits the first letter, where real names do differ: Lock and Block."""
_MAX_CONTEXT_DISTANCE = 0.25
"""A typo's neighbouring labels must match those of the commoner name to within this total variation."""


def find_canonical_labels(events: Events) -> np.ndarray:
    """[activities + 1], the label that each label stands for. The last element maps `BLANK` to itself."""
    size, is_labelled = len(events.activities), events.label != BLANK
    canonical = np.r_[np.arange(size), BLANK].astype(events.label.dtype)
    counts = pd.Series(np.bincount(events.label[is_labelled], minlength=size), events.activities)
    similar = find_similar_names(counts.sort_values(ascending=False, kind="stable"), _MAX_TYPO_RATIO)
    if not similar:
        return canonical
    histograms = [_count_neighbours(events, offset) for offset in (-1, 1)]
    surviving_parts = [(part.of_activity, set(np.unique(part.of_event[events.blanks]))) for part in events.parts]
    own_counts, preferred = np.bincount(events.label[events.recorded], minlength=size), np.arange(size)
    for name, other in similar.items():
        rare, common = counts.index.get_indexer([name, other])
        if any(codes[rare] != codes[common] and codes[rare] in surviving for codes, surviving in surviving_parts):
            continue  # a blank still has the misspelt part, which only the misspelt label fits
        if normalise_name(name) == normalise_name(other):
            canonical[rare] = common
            if own_counts[rare] > own_counts[preferred[common]]:  # a training log's spelling yields to this log's
                preferred[common] = rare
            continue
        distance = max(measure_total_variation(side[rare], side[common]) for side in histograms)
        same_initial = name[0].casefold() == other[0].casefold()
        if distance <= _MAX_CONTEXT_DISTANCE and (
            same_initial or counts[name] <= _MAX_INITIAL_TYPO_RATIO * counts[other]
        ):
            canonical[rare] = common
    canonical[:size] = preferred[canonical[:size]]
    return canonical


def describe_misspellings(events: Events, canonical: np.ndarray) -> tuple[str, ...]:
    """A note that names the labels that were taken for misspellings, if any were."""
    pairs = [
        f"{name} for {events.activities[canonical[label]]}"
        for label, name in enumerate(events.activities)
        if canonical[label] != label
    ]
    listed = "; ".join(pairs[:10]) + " and more" * (len(pairs) > 10)
    return (
        (f"These names were taken for misspellings, and are never suggested for a blank: {listed}.",) if pairs else ()
    )


def merge_misspelt_candidates(predictions: Guesses, canonical: np.ndarray) -> Guesses:
    """The predictions with each misspelling's probability added to that of the label that it stands for."""
    labels = canonical[predictions.labels]
    if (labels == predictions.labels).all():
        return predictions
    is_equal = labels[:, :, None] == labels[:, None, :]
    is_first = is_equal.argmax(axis=2) == np.arange(labels.shape[1])
    totals = (is_equal * predictions.probabilities[:, None, :]).sum(axis=2)
    return Guesses(predictions.events, labels, totals).rescored(totals * is_first)


def _count_neighbours(events: Events, offset: int) -> np.ndarray:
    """[activities, activities + 1], how often each label, or the case's edge, is at `offset` from each label."""
    size, neighbour = len(events.activities), events.neighbour(events.label, offset)
    is_known = (events.label != BLANK) & (neighbour != BLANK)
    keys = events.label.astype(int) * (size + 1) + np.where(neighbour == OUTSIDE, size, neighbour)
    return np.bincount(keys[is_known], minlength=size * (size + 1)).reshape(size, -1)
