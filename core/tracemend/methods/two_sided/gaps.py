"""Missing events: remove some more, learn to put them back, and correct the odds for the log's own rate of loss."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from tracemend.logs.event_log import BLANK
from tracemend.methods.events import Events, combine
from tracemend.methods.findings import TOP, WORTH_A_LOOK, Findings, Guesses
from tracemend.methods.missingness import compute_run_ids
from tracemend.methods.two_sided.encoding import Encoder
from tracemend.methods.two_sided.network import GAP_PRIOR
from tracemend.methods.two_sided.training import BATCH, Ensemble, Lesson, plan_for
from tracemend.progress import Report
from tracemend.settings import MISSING_EVENTS

_THINNING = 0.12
_ONE_EVENT = 1.3
"""How much summed chance along a run stands for one event. Above 1, because the sum is from the thinned log."""
_MOST_EVENTS = 600_000
_LONGEST_HOLE = 4
_ESTIMATE_AT = 0.4
_ESTIMATE_FROM = 60_000
_SUREST = 0.2
"""The share of the made holes that counts as unmistakable."""
_MIN_CONCENTRATED_PROBABILITY = 0.3
_MAX_MEAN_OCCURRENCES = 1.2
_MAX_SUMMED_PROBABILITY = 0.97
"""Caps the sum below 1, which would overrule a rate of loss near zero."""
_MAX_UNLOCATED_FRACTION = 0.14
_FALLBACK_RATE = 0.005
"""The rate of loss that is assumed where it can't be measured."""
_IRREGULAR_LOG_NOTE = (
    "The cases of this log vary too much to tell a lost event from a skipped step, so the log is taken to be nearly "
    "complete. A trusted log to learn from would show the difference."
)


@dataclass(frozen=True)
class _Copies:
    """The log and then thinned copies of its cases. Each case ends in a marker, so every gap has an event after it."""

    events: Events
    origin: np.ndarray
    """For each event, the case that it was copied from."""
    thinned: np.ndarray
    removed: np.ndarray
    """[events, _LONGEST_HOLE], the labels removed just before each event, padded with `BLANK`."""

    def holes(self, at: np.ndarray) -> np.ndarray:
        """For the gap before each of these events, whether each activity was removed from it."""
        found = np.zeros((len(at), len(self.events.activities) + 1), bool)
        found[np.arange(len(at))[:, None], self.removed[at]] = True
        return found[:, :-1]


def find_missing_events(events: Events, rng: np.random.Generator, report: Report) -> Findings:
    plan = plan_for(events, effort=1.5 if len(events) < 30_000 else 2.5)
    plan = replace(plan, folds=plan.networks, decay=1.5 * plan.decay)
    copies = _copies(events, min(2 * plan.steps * BATCH, _MOST_EVENTS), rng)
    # A case is scored by the network that was never told that nothing is missing in it.
    fold = (rng.permutation(len(events.bounds) - 1) % plan.folds)[copies.origin]
    asked = events.bounds[copies.origin] >= events.trusted
    taught = copies.thinned & (~asked if events.trusted else True)
    ensemble = Ensemble(Encoder(copies.events, plan.width, of_gaps=True), taught, fold, plan, rng, report)
    sample = copies.thinned & asked & (np.cumsum(copies.thinned & asked) <= _ESTIMATE_FROM)
    truth = copies.holes(np.flatnonzero(sample))

    def scores(wanted: np.ndarray) -> np.ndarray:
        return ensemble.score_held_out(wanted, copies.events.label) + np.float32(GAP_PRIOR)

    def targets(at: np.ndarray) -> np.ndarray:
        return np.where(copies.holes(at), 1, -1 if events.trusted else -made)

    made = 1.0
    ensemble.train(_ESTIMATE_AT, Lesson(copies.events, targets))
    made = _share_made(scores(sample), truth)
    ensemble.train(1, Lesson(copies.events, targets))
    checked = scores(sample)
    made = _share_made(checked, truth)
    slope, shift = _calibration(checked, truth, made)
    rate = _THINNING * (1 - made) / (made + _THINNING * (1 - made))

    notes: tuple[str, ...] = ()
    scale = 1.0
    if (
        rate > _FALLBACK_RATE
        and not events.trusted
        and _measure_unlocated_fraction(checked, truth) > _MAX_UNLOCATED_FRACTION
    ):
        rate, scale, notes = _FALLBACK_RATE, made, (_IRREGULAR_LOG_NOTE,)  # every removal is then a synthetic one

    real = ~copies.thinned & asked
    missing = scale * expit(slope * scores(real)[:, :-1] + shift)
    insertions = _insertions(events, np.flatnonzero(real), missing, rate / (rate + (1 - rate) * _THINNING))
    return Findings(
        insertions=insertions, estimates={MISSING_EVENTS: rate}, curves={"gap loss": ensemble.curve}, notes=notes
    )


def _copies(events: Events, size: int, rng: np.random.Generator) -> _Copies:
    count = len(events.bounds) - 1
    again = np.concatenate([rng.permutation(count) for _ in range(min(-(-size // len(events)), 40))])
    origin = np.r_[np.arange(count), again[: np.searchsorted(np.cumsum(np.diff(events.bounds)[again]), size) + 1]]
    at = events.of_cases(origin)
    copy = np.repeat(np.arange(len(origin)), np.diff(events.bounds)[origin])
    gone = (copy >= count) & (rng.random(len(at)) < _THINNING)
    seen = (np.bincount(copy, ~gone) > 0)[copy]  # a case that loses every event is not in the log at all
    at, copy, gone = at[seen], copy[seen], gone[seen]
    case = np.cumsum(np.r_[0, np.diff(copy) > 0])

    last = np.flatnonzero(np.r_[np.diff(case[~gone]) > 0, True])
    slots = np.insert(np.arange(np.count_nonzero(~gone)), last + 1, last)
    marked = events.take(at[~gone][slots], case[~gone][slots])
    label = np.where(marked.after == 0, len(events.activities), marked.label)
    marked = replace(marked, label=label, activities=(*events.activities, ""))

    gap = (np.cumsum(~gone) + case)[gone]
    depth = np.arange(len(gap)) - np.searchsorted(gap, gap)
    removed = np.full((len(marked), _LONGEST_HOLE), BLANK, np.int16)
    removed[gap, np.minimum(depth, _LONGEST_HOLE - 1)] = events.label[at[gone]]
    return _Copies(marked, origin[copy[~gone][slots]], copy[~gone][slots] >= count, removed)


def _share_made(scores: np.ndarray, truth: np.ndarray) -> float:
    """Of the holes that can't be mistaken, the share that were made here. The log had the others already."""
    count = max(1, int(_SUREST * truth.sum()))
    surest = truth.ravel()[np.argpartition(-scores.ravel(), count - 1)[:count]]
    return float(max(surest.mean(), 0.15))


def _measure_unlocated_fraction(scores: np.ndarray, truth: np.ndarray) -> float:
    """The fraction of the removals that lie in the half of the gaps that look most complete: 0.5 for random scores.

    Where it is high, nearly any gap could hide an event. No removal is then unmistakable, and `_share_made` takes the
    process's own variability for loss.
    """
    totals, has_removal = expit(scores).sum(axis=1), truth.any(axis=1)
    return float(np.mean(totals[has_removal] < np.median(totals))) if has_removal.any() else 0


def _calibration(scores: np.ndarray, truth: np.ndarray, made: float) -> tuple[float, float]:
    """The slope and shift with which scores best predict the made holes."""
    near = scores > -5
    scores, truth = scores[near], truth[near]

    def loss(line: tuple[float, float]) -> float:
        chance = made * expit(line[0] * scores + line[1])
        return -np.log(np.where(truth, chance, 1 - chance) + 1e-6).sum() + 2 * (np.log(line[0]) ** 2 + line[1] ** 2)

    return min(
        ((slope, shift) for slope in np.geomspace(0.5, 1.6, 11) for shift in np.linspace(-0.9, 0.6, 11)), key=loss
    )


def _pool_repeats(events: Events, gaps: np.ndarray, missing: np.ndarray) -> None:
    """An activity put before or after itself makes the same trace, so along a run of it the chances add up.

    Each whole event's worth of chance in a run goes to the likeliest of the gaps that it came from.
    """
    following = events.around(gaps)[1]
    beside = np.flatnonzero((following >= 0) & (events.label[following] != BLANK))
    if not len(beside):
        return
    label = events.label[following[beside]]
    closes = np.flatnonzero(np.r_[(np.diff(beside) > 1) | (np.diff(label) != 0), True])
    rows, columns = np.insert(beside, closes + 1, beside[closes] + 1), np.insert(label, closes + 1, label[closes])
    run = np.repeat(np.arange(len(closes)), np.diff(np.r_[-1, closes]) + 1)
    chances = missing[rows, columns].astype(float)
    passed = np.cumsum(chances) - chances
    group = combine(run, ((passed + chances / 2 - passed[np.searchsorted(run, run)]) // _ONE_EVENT).astype(int))
    order = np.lexsort((-chances, group))
    best = order[np.unique(group[order], return_index=True)[1]]
    missing[rows, columns] = 0
    # Many small chances are a long run's base rate. Only a few large ones are evidence of a loss.
    limit = np.where(chances[best] >= _MIN_CONCENTRATED_PROBABILITY, 0.99, 0.85)
    missing[rows[best], columns[best]] = np.minimum(np.bincount(group, chances), limit)


def _sum_alternatives(events: Events, gaps: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """[gaps, activities], the probability that an event is missing there, or else that one of its alternatives is.

    The log's rate of loss bears on whether anything is missing, and not on which position or activity it is. The
    alternatives of an activity that occurs once in a case are its other positions. The other activities of a gap count
    half, since they may also be missing together with it.
    """
    size, is_labelled = missing.shape[1], events.label != BLANK
    case_counts = np.bincount(np.unique((events.case * size + events.label)[is_labelled]) % size, minlength=size)
    occurs_once = np.bincount(events.label[is_labelled], minlength=size) < _MAX_MEAN_OCCURRENCES * case_counts
    segment = compute_run_ids(events.gap_case[gaps])
    in_case = np.add.reduceat(missing, np.flatnonzero(np.diff(segment, prepend=-1)))[segment] * occurs_once
    in_gap = (missing + missing.sum(axis=1, keepdims=True)) / 2
    return np.maximum(missing, np.minimum(np.maximum(in_case, in_gap), _MAX_SUMMED_PROBABILITY))


def _insertions(events: Events, gaps: np.ndarray, missing: np.ndarray, odds: float) -> Guesses:
    """`missing` is the chance of each activity in each gap after thinning; real holes are `odds` times as likely."""
    _pool_repeats(events, gaps, missing)
    total = _sum_alternatives(events, gaps, missing)
    missing *= odds / (odds * total + 1 - total + 1e-9)

    row, first = np.nonzero(missing >= WORTH_A_LOOK)
    order = _in_order(events, row, first, missing[row, first])
    row, first = row[order], first[order]
    own = missing[row, first]
    rivals = np.where(missing[row] < np.minimum(own, 0.5)[:, None], missing[row], 0)
    rivals *= np.minimum(1, (1 - own) / (rivals.sum(axis=1) + 1e-9))[:, None]
    rivals[np.arange(len(row)), first] = own
    return Guesses.top(gaps[row], rivals)


def _in_order(events: Events, row: np.ndarray, label: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """Within each gap, put first the activities that tend to come before the others."""
    size = len(events.activities)
    ahead = np.full((size, size), 0.01)
    for far in (1, 2, 3):
        later = events.neighbour(events.label, far)
        both = (events.label >= 0) & (later >= 0)
        np.add.at(ahead, (events.label[both], later[both]), 1 / far**2)
    ahead /= ahead + ahead.T
    behind = np.zeros(len(row))
    for far in range(1, TOP + 2):
        pair = np.flatnonzero(row[far:] == row[:-far]) if far < len(row) else np.empty(0, int)
        lead = ahead[label[pair], label[pair + far]] - 0.5
        behind[pair + far] += lead * chance[pair]
        behind[pair] -= lead * chance[pair + far]
    return np.lexsort((behind, row))
