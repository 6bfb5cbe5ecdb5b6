"""Which cases are incomplete, and which activities the search may add to each."""

from dataclasses import dataclass

import numpy as np

from tracemend.methods.events import Events
from tracemend.methods.tgipm.relations import EDGE, Relations, presence

MOST_GENES = 6
_IMPLIED = 0.7
_EXCLUDED = 0.1
_LEAST_CASES = 4


@dataclass(frozen=True, eq=False)
class Candidates:
    """Sorted by case."""

    case: np.ndarray
    label: np.ndarray
    odds: np.ndarray
    """The log-odds that the activity was lost, before its place and its times are looked at."""
    loss_rate: float


def candidates_of(events: Events, relations: Relations) -> Candidates:
    taught, has = presence(events, events.examples), presence(events, events.recorded)
    together = (taught.T @ taught).toarray()
    cases = np.diag(together)
    given = np.where(cases[:, None] >= _LEAST_CASES, together / np.maximum(cases[:, None], 1), np.nan)
    np.fill_diagonal(given, np.nan)
    implies, excludes = given >= _IMPLIED, given <= _EXCLUDED
    # A case that lacks an activity but has one that never goes with it took the other arm of a choice.
    expected = (has @ implies.astype(float) > 0) & ~(has @ excludes.astype(float) > 0)
    lacking = expected & (has.toarray() == 0)

    # Loss reaches every activity, so it is no more than what the steadiest ones show. The rest is real skipping.
    shares = lacking.sum(axis=0) / np.maximum(expected.sum(axis=0), 1)
    steady = expected.sum(axis=0) >= _LEAST_CASES
    if not steady.any():
        return Candidates(np.empty(0, int), np.empty(0, int), np.empty(0), 0)
    typical = np.quantile(shares[steady], 0.4)
    ceiling = typical + 2.5 * np.sqrt(
        (typical + 1 / np.maximum(expected.sum(axis=0), 1)) / np.maximum(expected.sum(axis=0), 1)
    )
    usual = steady & (shares <= ceiling)
    rate = float(lacking[:, usual].sum() / expected[:, usual].sum())
    lost = np.where(usual, 0.97, np.clip(rate / np.maximum(shares, 1e-9), 0.01, 0.97))
    case, label = np.nonzero(lacking)
    found = [(case, label, np.log(lost / (1 - lost))[label])]
    if rate:
        found.append(_repeats(events, relations, has.toarray() > 0, rate))

    case, label, odds = map(np.concatenate, zip(*found, strict=True))
    # A blank may be the very activity that its case seems to lack.
    order = np.lexsort((-odds, case))
    order = order[~np.isin(case[order], events.case[events.blanks])]
    order = order[np.arange(len(order)) - np.searchsorted(case[order], case[order]) < MOST_GENES]
    return Candidates(case[order], label[order], odds[order], rate)


def _repeats(
    events: Events, relations: Relations, has: np.ndarray, rate: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Activities in loops that a case has already, and that usually stand between two of its neighbouring events."""
    size = len(events.activities) + 1
    gaps = np.arange(events.trusted + events.case[events.trusted], len(events.gap_case))
    before, after = (np.where(side < 0, EDGE, events.label[side]) % size for side in events.around(gaps))
    pairs, pair = np.unique(before * size + after, return_inverse=True)
    earlier, later = np.divmod(pairs, size)
    plausibility = relations.plausibility
    through = plausibility[earlier, :-1] + plausibility[:-1, later].T - plausibility[earlier, later][:, None]
    label, gain = through.argmax(axis=1)[pair], through.max(axis=1)[pair]
    case = events.gap_case[gaps]
    times = np.bincount(events.label[events.examples], minlength=size - 1)
    loops = times > 1.05 * presence(events, events.examples).sum(axis=0) + 1
    chosen = (gain + np.log(rate) > -1) & has[case, label] & loops[label]
    return case[chosen], label[chosen], np.full(np.count_nonzero(chosen), np.log(rate))
