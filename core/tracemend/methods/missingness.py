"""How a log's blanks are distributed, and masks that distribute more blanks the same way.

A blank in an outage has blank neighbours, and a labelled event does not. A model therefore has to be trained,
validated and calibrated on labelled events whose context is masked as the context of the real blanks is.
"""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tracemend.logs.event_log import BLANK

if TYPE_CHECKING:
    from tracemend.methods.events import Events

_CROSS_CASE_OFFSETS = (1, 2, 4, 8, 16, 32)
_IN_CASE_OFFSETS = (1, 2, 3)
_MIN_CLUSTERING = 0.15
"""Below this excess of blank neighbours, blanks are treated as scattered."""
_MIN_BLOCK_FRACTION = 0.3
_BLOCK_SET_COUNT = 4
_MIN_BLOCK_SIZE = 50
_MIN_TEMPLATE_COUNT = 3
_MIN_RESOURCE_BLANK_COUNT = 10


class ValidationSet(NamedTuple):
    input_labels: np.ndarray
    """[events], the labels that a model may read while it scores this set."""
    query_mask: np.ndarray
    """[events], the labelled events to score."""


class BlankPattern:
    """The clustering of the blanks of `events`. Only the log to repair is measured, not a training log."""

    def __init__(self, events: Events) -> None:
        self._events = events
        self._is_blank = events.label[events.trusted :] == BLANK

    @cached_property
    def neighbour_blank_fractions(self) -> dict[str, np.ndarray]:
        """For each event of the log to repair, the fraction of its neighbours that are blank; NaN if it has none.

        The neighbours are in its `case`, or in other cases: in the same `period`, or in its `resource`'s work.
        """
        events, first = self._events, self._events.trusted
        case = events.case[first:]
        fractions = {"case": _average_neighbours(self._is_blank, np.arange(len(case)), _IN_CASE_OFFSETS, case)}
        order = np.arange(len(case)) if events.start is None else np.argsort(events.start[first:], kind="stable")
        if events.start is not None:
            fractions["period"] = _average_neighbours(self._is_blank, order, _CROSS_CASE_OFFSETS, None, case)
        if events.resource and events.resource not in events.lost:
            resource = events.attributes[events.resource].codes[first:]
            order = order[np.argsort(resource[order], kind="stable")]
            fractions["resource"] = _average_neighbours(self._is_blank, order, _CROSS_CASE_OFFSETS, resource, case)
        return fractions

    @cached_property
    def block_fractions(self) -> dict[str, float]:
        """The fraction of the blanks that lie in a blank `period`, in a `resource`'s blank work, or in a blank `case`.

        A blank period also blanks the resources and cases in it, so each kind counts what the earlier ones leave.
        """
        fractions, explained = {}, 0.0
        for kind in ("period", "resource", "case"):
            if (excess := self._measure_clustering(kind) - explained) >= _MIN_BLOCK_FRACTION:
                fractions[kind], explained = excess, explained + excess
        if explained > 0.7:  # block boundaries make up the remainder
            return {kind: fraction / explained for kind, fraction in fractions.items()}
        return fractions

    @cached_property
    def is_clustered(self) -> bool:
        return bool(self.block_fractions) or self._measure_clustering("case") >= _MIN_CLUSTERING

    @property
    def resource_context_loss(self) -> float:
        """The probability that a clustered blank also lacks the labels of its resource's neighbouring work."""
        fractions = self.block_fractions
        return 1 - fractions.get("case", 0) / sum(fractions.values()) if fractions else 0

    @cached_property
    def block_mask(self) -> np.ndarray:
        """For each blank, whether it lies in a block, which explains its loss whatever its activity is."""
        blanks = self._events.blanks
        mask = np.zeros(len(blanks), bool)
        for kind in self.block_fractions:
            fractions = self.neighbour_blank_fractions[kind]
            baseline = np.nanmean(np.r_[0, fractions[~self._is_blank]])
            threshold = baseline + (1 - baseline) * _MIN_BLOCK_FRACTION
            in_block = ~(fractions[self._is_blank] <= threshold)  # true where there is no neighbour
            if kind == "resource":
                # Activities that lose their labels also cluster by resource, though weakly. And a resource that is
                # hardly ever labelled may be dedicated to a lost activity.
                blank_counts, example_counts = (counts[blanks] for counts in self._resource_counts)
                in_block |= blank_counts > threshold * (blank_counts + example_counts)
                in_block &= ~self.unlabelled_resource_mask[blanks] & (self._resource_clustering > 0.5)
            mask |= in_block
        return mask

    @cached_property
    def unlabelled_resource_mask(self) -> np.ndarray:
        """[events], those whose resource has many blanks, and under a quarter as many examples."""
        blank_counts, example_counts = self._resource_counts
        return (blank_counts > 4 * example_counts) & (blank_counts >= _MIN_RESOURCE_BLANK_COUNT)

    @cached_property
    def _resource_clustering(self) -> float:
        return self._measure_clustering("resource")

    @cached_property
    def _resource_counts(self) -> list[np.ndarray]:
        """For each event, how many blanks and how many examples its resource has."""
        events = self._events
        resource = events.attributes[events.resource or ""].codes
        return [np.bincount(resource, mask)[resource] for mask in (events.label == BLANK, events.example_mask)]

    def draw_mask(self, indices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Which of the events at `indices` to mask. Consecutive indices of one case copy one damaged case's blanks.

        A training log's cases are all masked. Those of the log to repair are masked only as far as its blanks cluster.
        """
        events, mask = self._events, np.zeros(len(indices), bool)
        if not len(events.blanks) or not (events.trusted or self.is_clustered):
            return mask
        segment = compute_run_ids(events.case[indices])
        first = indices[np.flatnonzero(np.diff(segment, prepend=-1))]
        lengths, in_training_log = events.before[first] + events.after[first] + 1, first < events.trusted
        damaged, clustered, probability = self._templates
        template = np.where(in_training_log, damaged.draw(lengths, rng), clustered.draw(lengths, rng))[segment]
        is_selected = in_training_log | (rng.random(len(first)) < probability)

        # A template of another length is aligned at both ends of the case, and repeats if it is too short.
        before, after = events.before[indices], events.after[indices]
        length = events.bounds[template + 1] - events.bounds[template]
        offset = np.where(before <= after, before % length, length - 1 - after % length)
        mask = is_selected[segment] & (events.label[events.bounds[template] + offset] == BLANK)
        if "resource" not in self.block_fractions:
            return mask

        # A resource loses all of its labels in a case, so its events there follow its first one.
        resource = events.attributes[events.resource or ""].codes[indices]
        _, first_of_group, group = np.unique(
            segment * (resource.max() + 1) + resource, return_index=True, return_inverse=True
        )
        follows_resource = rng.random(len(first)) < self._resource_clustering
        return np.where(follows_resource[segment], mask[first_of_group[group]], mask)

    def draw_input_labels(self, indices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return np.where(self.draw_mask(indices, rng), BLANK, self._events.label[indices])

    def draw_validation_set(self, rng: np.random.Generator, first_unmasked: int | None = None) -> ValidationSet:
        """The examples that stand in for the blanks: in a masked case the masked ones, and in any other case all.

        No event from index `first_unmasked` on is masked.
        """
        events = self._events
        mask = self.draw_mask(np.arange(len(events)), rng)
        mask[len(mask) if first_unmasked is None else first_unmasked :] = False
        in_masked_case = (np.bincount(events.case, mask) > 0)[events.case]
        return ValidationSet(np.where(mask, BLANK, events.label), events.example_mask & (mask | ~in_masked_case))

    def draw_block_validation_sets(self, rng: np.random.Generator) -> list[ValidationSet]:
        """Disjoint sets of examples that stand in for the blanks, with whole blocks masked where the blanks are blocks.

        Unlike `draw_mask`, this also removes what other cases would reveal about a masked event.
        """
        events = self._events
        set_number, unassigned_fraction = np.full(len(events), -1), 1.0
        for kind, fraction in self.block_fractions.items():
            block = self._assign_blocks(kind)
            block_count = block.max() + 1
            is_selected = (rng.permutation(block_count) + 0.5 < block_count * fraction / unassigned_fraction)[block]
            set_number = np.where(is_selected & (set_number < 0), block % _BLOCK_SET_COUNT, set_number)
            unassigned_fraction -= fraction
        masks = (events.example_mask & (set_number == number) for number in range(_BLOCK_SET_COUNT))
        sets = [ValidationSet(np.where(mask, BLANK, events.label), mask) for mask in masks if mask.any()]

        if (set_number < 0).any():
            # Where there are blocks, they already stand for the clustered blanks of the log to repair.
            input_labels, query_mask = self.draw_validation_set(rng, events.trusted if sets else None)
            sets.append(ValidationSet(input_labels, query_mask & (set_number < 0)))
        return sets

    def _measure_clustering(self, kind: str) -> float:
        """How much more often a blank's neighbours are blank than a labelled event's: 0 at random, 1 in a block."""
        fractions = self.neighbour_blank_fractions.get(kind)
        if fractions is None:
            return 0
        blank_fractions, labelled_fractions = (
            fractions[mask & ~np.isnan(fractions)] for mask in (self._is_blank, ~self._is_blank)
        )
        if not len(blank_fractions):
            return 0
        baseline = labelled_fractions.mean() if len(labelled_fractions) else 0
        excess = blank_fractions.mean() - baseline
        is_significant = excess > 3 * np.sqrt(baseline * (1 - baseline) / len(blank_fractions))
        return float(excess / (1 - baseline)) if is_significant else 0

    @cached_property
    def _templates(self) -> tuple[_TemplateSampler, _TemplateSampler, float]:
        """All damaged cases; those whose blanks cluster; and the probability that a case copies one of the latter."""
        events, lengths = self._events, np.diff(self._events.bounds)
        blank_case = events.case[events.blanks]
        blank_counts = np.bincount(blank_case, minlength=len(lengths))
        damaged = _TemplateSampler(lengths, np.minimum(blank_counts, 1))
        if not self.is_clustered:
            return damaged, damaged, 0
        fractions = np.nan_to_num(self.neighbour_blank_fractions["case"][self._is_blank], nan=1)
        density = np.bincount(blank_case, fractions, len(lengths)) / np.maximum(blank_counts, 1)
        fraction = max(sum(self.block_fractions.values()), self._measure_clustering("case"))
        is_dense = (density >= np.quantile(density[blank_case], 1 - min(fraction, 1))) & (blank_counts > 0)
        return damaged, _TemplateSampler(lengths, is_dense), fraction

    def _assign_blocks(self, kind: str) -> np.ndarray:
        """[events], a block number. Neighbouring blocks have consecutive numbers, and so go to different sets."""
        events = self._events
        if kind == "case":
            return events.case
        order = np.arange(len(events)) if events.start is None else np.argsort(events.start, kind="stable")
        block = np.empty(len(events), int)
        if kind == "period":
            is_blank = events.label[order] == BLANK
            run_lengths = np.bincount(np.cumsum(~is_blank)[is_blank])
            typical_length = (run_lengths.astype(float) ** 2).sum() / run_lengths.sum()
            size = min(max(typical_length, _MIN_BLOCK_SIZE), len(events.examples) / (2 * _BLOCK_SET_COUNT))
            block[order] = np.cumsum(~is_blank) // max(size, 1)
            return block
        resource = events.attributes[events.resource or ""].codes
        order = order[np.argsort(resource[order], kind="stable")]
        counts = np.bincount(resource)
        rank = np.arange(len(events)) - (np.cumsum(counts) - counts)[resource[order]]
        block[order] = 2 * resource[order] + 2 * rank // counts[resource[order]]
        return block


class _TemplateSampler:
    """Draws, for a case, one of the selected cases that has about its length."""

    def __init__(self, lengths: np.ndarray, selection_mask: np.ndarray) -> None:
        cases = np.flatnonzero(selection_mask)
        self._cases = cases[np.argsort(lengths[cases], kind="stable")]
        self._lengths = lengths[self._cases]

    def draw(self, lengths: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        first, end = np.searchsorted(self._lengths, lengths), np.searchsorted(self._lengths, lengths, "right")
        padding = _MIN_TEMPLATE_COUNT * (end - first < _MIN_TEMPLATE_COUNT)
        return self._cases[rng.integers(np.maximum(first - padding, 0), np.minimum(end + padding, len(self._cases)))]


def compute_run_ids(values: np.ndarray) -> np.ndarray:
    """For each element, the number of its run of equal values, from 0."""
    return np.cumsum(np.diff(values, prepend=values[:1]) != 0)


def _average_neighbours(
    values: np.ndarray,
    order: np.ndarray,
    offsets: tuple[int, ...],
    equal_key: np.ndarray | None,
    unequal_key: np.ndarray | None = None,
) -> np.ndarray:
    """The mean of `values` at ±`offsets` in `order`, where `equal_key` matches and `unequal_key` does not."""
    values, totals, counts = values[order], np.zeros(len(order), np.int8), np.zeros(len(order), np.int8)
    keys = [(key[order], is_equal) for key, is_equal in ((equal_key, True), (unequal_key, False)) if key is not None]
    for offset in offsets:
        is_pair = np.all([(key[offset:] == key[:-offset]) == is_equal for key, is_equal in keys], axis=0)
        for own, other in ((np.s_[offset:], np.s_[:-offset]), (np.s_[:-offset], np.s_[offset:])):
            totals[own] += is_pair & values[other]
            counts[own] += is_pair
    means = np.full(len(order), np.nan, np.float32)
    means[order[counts > 0]] = totals[counts > 0] / counts[counts > 0]
    return means
