"""Blanks that may belong to an activity that is never labelled. No method can name it, so their confidence is lowered.

An activity that is given too many blanks either loses its labels more often, or stands in for one that is never
labelled. In the second case, its blanks differ from its labelled events in their neighbours, times or filled columns.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import bdtr

from tracemend.logs.event_log import BLANK
from tracemend.methods.events import EMPTY, Events, combine
from tracemend.methods.features import gap_bucket, measure_total_variation, useful_columns
from tracemend.methods.findings import Guesses

_SIGNIFICANCE = 1e-6
"""How unlikely an activity's blank count must be under random blanks to be examined."""
_MIN_SCATTERED_FRACTION = 0.15
"""Fewer blanks than this outside the blocks are at block boundaries."""
_MAX_NOVELTY = 0.9
_DISTANCE_RANGE = (0.12, 0.3)
"""The total variation up to which blanks are taken for the same activity, and that from which they are another."""
_WIDE_DISTANCE_RANGE = (0.4, 0.7)
"""The same where the examples come from other users or from a training log, and so differ somewhat in any case."""
_MAX_DEDICATED_FRACTION = 0.25
_MIN_REPORTED_NOVELTY = 0.35
_MIN_REPORTED_COUNT = 5


def discount_novel_fills(events: Events, fills: Guesses) -> tuple[Guesses, tuple[str, ...]]:
    """The fills, scaled by the probability that their activity is a labelled one; and a note if some may not be."""
    # A block is blank whatever its activities are.
    scattered = np.flatnonzero(~events.blank_pattern.block_mask)
    if len(scattered) <= _MIN_SCATTERED_FRACTION * len(fills.events):
        return fills, ()
    novelty_probability = np.zeros(len(fills.events))
    novelty_probability[scattered] = _estimate_novelty(events, fills.take(scattered))
    novel_count = np.count_nonzero(novelty_probability > _MIN_REPORTED_NOVELTY)
    note = (
        f"{novel_count:,} of the {len(fills.events):,} blanks look unlike the labelled events, so their confidence was "
        "lowered. They may belong to an activity that is never labelled, which no method can name."
    )
    discounted = fills.rescored(fills.probabilities * (1 - novelty_probability[:, None]))
    return discounted, (note,) if novel_count >= _MIN_REPORTED_COUNT else ()


def _iterate_neighbour_features(events: Events) -> Iterator[np.ndarray]:
    """Codes for the labels around each event, with `BLANK` where they are unknown."""
    before, after = events.neighbour(events.label, -1), events.neighbour(events.label, 1)
    yield from (np.where(side == BLANK, BLANK, combine(side)) for side in (before, after))
    yield np.where((before == BLANK) | (after == BLANK), BLANK, combine(before, after))


def _iterate_attribute_features(events: Events, with_times: bool) -> Iterator[np.ndarray]:
    """Codes for each event's times, and for which of its columns are filled.

    A column's values are not among them: the blanks of one user or one department still have the usual activities.
    """
    if with_times and events.start is not None and events.end is not None:
        for seconds in (events.wait, events.neighbour(events.wait, 1, np.nan), events.end - events.start):
            yield gap_bucket(seconds, 0.5).astype(int)
    for name in useful_columns(events).keys() - events.lost.keys():
        yield (events.attributes[name].codes != EMPTY).astype(int)


def _estimate_novelty(events: Events, fills: Guesses) -> np.ndarray:
    """For each blank of `fills`, the probability that its activity is one that no example has."""
    activity_count, example_labels = len(events.activities), events.label[events.examples]
    blank_counts = np.bincount(fills.labels.ravel(), fills.probabilities.ravel(), activity_count)
    example_counts = np.bincount(example_labels, minlength=activity_count)
    # The odds of a blank in the least damaged quarter of the log stand for what chance alone would do.
    odds = blank_counts / np.maximum(example_counts, 1)
    base_odds = float(np.quantile(odds, 0.25, weights=example_counts, method="inverted_cdf"))
    base_rate = (base_odds + 1 / len(events)) / (1 + base_odds)
    p_values = bdtr(example_counts, example_counts + np.round(blank_counts).astype(int), 1 - base_rate)
    excess = np.where((odds > 1.5 * base_odds) & (p_values < _SIGNIFICANCE), 1 - base_odds / np.maximum(odds, 1e-9), 0)
    if not excess.any():
        return np.zeros(len(fills.events))

    is_general_resource, is_new_specialist = _classify_unlabelled_resources(events, fills)
    is_shifted = is_general_resource | bool(events.trusted)
    novelty = np.zeros(fills.labels.shape)
    for mask, distance_range in ((~is_shifted, _DISTANCE_RANGE), (is_shifted, _WIDE_DISTANCE_RANGE)):
        if mask.any():
            with_times = distance_range == _DISTANCE_RANGE
            distances, is_unsupported = _compare_with_examples(
                events, fills.take(mask), np.flatnonzero(excess), with_times
            )
            by_label = np.interp(distances, distance_range, (0, _MAX_NOVELTY))
            novelty[mask] = np.maximum(by_label[fills.labels[mask]], _MAX_NOVELTY * is_unsupported)
    novelty[is_new_specialist] = _MAX_NOVELTY
    if not events.trusted:
        # A few examples can't show a difference, so where the blanks far outnumber them, they can't show its absence.
        unverifiable = (blank_counts > 5 * example_counts) * _MAX_NOVELTY / (1 + example_counts / 30)
        novelty = np.maximum(novelty, unverifiable[fills.labels])
    novelty *= excess[fills.labels]
    return (novelty * fills.probabilities).sum(axis=1) / (fills.probabilities.sum(axis=1) + 1e-12)


def _classify_unlabelled_resources(events: Events, fills: Guesses) -> tuple[np.ndarray, np.ndarray]:
    """Two masks over the blanks of `fills`, both within those of resources that are hardly ever labelled.

    The first is set if the log's resources do several activities each, so that such a resource is probably an ordinary
    user. The second is set if the resource's fills are all one activity, though no labelled resource is dedicated to
    that one. It then probably does an activity of its own.
    """
    if not events.resource or events.resource in events.lost:
        return np.zeros(len(fills.events), bool), np.zeros(len(fills.events), bool)
    resource = events.attributes[events.resource].codes
    is_unlabelled = events.blank_pattern.unlabelled_resource_mask[fills.events]
    labelled = _find_dedicated_labels(resource[events.examples], events.label[events.examples])
    filled = _find_dedicated_labels(resource[fills.events], fills.labels[:, 0])
    specialists = filled.index[(filled != BLANK) & ~filled.isin(labelled)]
    is_general = (labelled != BLANK).mean() <= _MAX_DEDICATED_FRACTION
    return is_unlabelled & is_general, is_unlabelled & np.isin(resource[fills.events], specialists)


def _find_dedicated_labels(resource: np.ndarray, label: np.ndarray) -> pd.Series:
    """For each resource with at least ten events, the label of 90% of them, or `BLANK` if there is none."""
    pairs = pd.DataFrame({"resource": resource, "label": label}).value_counts().reset_index(level="label")
    groups = pairs.groupby("resource")
    commonest, totals = groups.first(), groups["count"].sum()
    return commonest["label"].where(commonest["count"] >= 0.9 * totals, BLANK)[totals >= 10]


def _compare_with_examples(
    events: Events, fills: Guesses, labels: np.ndarray, with_times: bool
) -> tuple[np.ndarray, np.ndarray]:
    """How the blanks that are given each of `labels` differ from its examples.

    Returns the greatest total variation of any feature [activities], and whether a candidate has a feature value that
    the examples lack [blanks, candidates].
    """
    activity_count, example_labels = len(events.activities), events.label[events.examples]
    cells = {label: np.nonzero(fills.labels == label) for label in labels}
    examples = {label: events.examples[example_labels == label] for label in labels}
    distances, is_unsupported = np.zeros(activity_count), np.zeros(fills.labels.shape, bool)

    def compare_feature(label: int, values: np.ndarray, references: list[np.ndarray]) -> None:
        """Value 0 is unknown, and is not counted. A difference counts only as far as every reference shows it."""
        blank_values = values[fills.events[cells[label][0]]]
        observed = np.bincount(blank_values, fills.probabilities[cells[label]], len(references[0]))[1:]
        if observed.sum() >= 1 and references[0][1:].any():
            distance = min(measure_total_variation(observed, reference[1:]) for reference in references)
            unsupported = np.all([_find_unsupported(observed, reference[1:]) for reference in references], axis=0)
            distances[label] = max(distances[label], distance)
            is_unsupported[cells[label]] |= np.r_[False, unsupported][blank_values]

    for values in (feature - BLANK for feature in _iterate_neighbour_features(events)):
        size = values.max() + 1
        for label in labels:
            compare_feature(label, values, [np.bincount(values[examples[label]], minlength=size)])

    # A method that does not read an attribute gives a label the blanks of all that it confuses with that label.
    confusion = {
        label: np.bincount(
            fills.labels[rows].ravel(),
            (fills.probabilities[rows] * fills.probabilities[rows, ranks, None]).ravel(),
            activity_count,
        )
        for label, (rows, ranks) in cells.items()
    }
    for values in (feature - BLANK for feature in _iterate_attribute_features(events, with_times)):
        size = values.max() + 1
        counts = np.bincount(example_labels * size + values[events.examples], minlength=activity_count * size).reshape(
            -1, size
        )
        fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        for label in labels:
            mixture = confusion[label] @ fractions * len(examples[label]) / (confusion[label].sum() + 1e-12)
            compare_feature(label, values, [counts[label], mixture])
    return distances, is_unsupported


def _find_unsupported(blank_counts: np.ndarray, example_counts: np.ndarray) -> np.ndarray:
    """The values that are significantly, and over 30 times, commoner among the blanks than among the examples."""
    fraction = example_counts.sum() / (blank_counts.sum() + example_counts.sum())
    p_values = bdtr(example_counts.astype(int), (example_counts + blank_counts).astype(int), fraction)
    return (example_counts <= 0.03 * fraction * blank_counts) & (p_values < 1e-4)
