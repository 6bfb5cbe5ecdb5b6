"""Directly-follows maps, with the two sliders that Disco's users know."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from tracemend.logs.event_log import BLANK
from tracemend.models.traces import Traces

EDGE = ""
"""The start of a case as the source of a path, and its end as the target."""

Path = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Map:
    activities: dict[str, int]
    paths: dict[Path, int]


def commonest(traces: Traces, share: float) -> set[str]:
    """That share of the activities, and at least one."""
    ranked = [traces.activities[label] for label, _ in traces.frequencies().most_common() if label != BLANK]
    return set(ranked[: max(1, round(share * len(ranked)))])


def map_of(traces: Traces, activities: set[str], paths: float) -> Map:
    """Other activities and blanks are skipped over. Each activity keeps its commonest way in and out, and the share
    `paths` of the other paths stays."""
    shown = traces.without_events(
        {BLANK, *(label for label, name in enumerate(traces.activities) if name not in activities)}
    )
    counts: Counter[Path] = Counter()
    for trace, count in shown.variants.items():
        for pair in pairwise([EDGE, *(traces.activities[label] for label in trace), EDGE]):
            counts[pair] += count
    ranked = sorted(counts, key=lambda path: (-counts[path], path))
    kept = {
        path
        for side in (0, 1)
        for path in {path[side]: path for path in reversed(ranked) if path[0] != path[1]}.values()
    }
    others = [path for path in ranked if path not in kept]
    kept.update(others[: round(paths * len(others))])
    frequencies = {traces.activities[label]: count for label, count in sorted(shown.frequencies().items())}
    return Map(frequencies, {path: counts[path] for path in ranked if path in kept})
