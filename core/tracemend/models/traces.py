"""A log as the miners and the scores see it: its variants, and how often each occurs."""

import hashlib
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

from tracemend.logs.event_log import BLANK, EventLog

Trace = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Traces:
    activities: tuple[str, ...]
    variants: dict[Trace, int]
    """In lexical order, so that neighbours share their prefixes. A missing label is `BLANK`."""

    @classmethod
    def of(cls, log: EventLog) -> Traces:
        labels, bounds = log.label.tolist(), log.bounds.tolist()
        found = Counter(tuple(labels[first:end]) for first, end in pairwise(bounds))
        return cls(log.activities, dict(sorted(found.items())))

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(repr((self.activities, self.variants)).encode()).hexdigest()

    @property
    def cases(self) -> int:
        return sum(self.variants.values())

    @property
    def has_blanks(self) -> bool:
        return any(BLANK in trace for trace in self.variants)

    def frequencies(self) -> Counter[int]:
        found: Counter[int] = Counter()
        for trace, count in self.variants.items():
            for label in trace:
                found[label] += count
        return found

    def without_events(self, labels: set[int]) -> Traces:
        """A case that has nothing else goes too."""
        found: Counter[Trace] = Counter()
        for trace, count in self.variants.items():
            found[tuple(label for label in trace if label not in labels)] += count
        found.pop((), None)
        return replace(self, variants=dict(sorted(found.items())))

    def for_mining(self, blanks: str, rare: float) -> Traces:
        """Without missing labels, and without the activities that occur in less than the share `rare` of the cases."""
        whole = {trace: count for trace, count in self.variants.items() if blanks != "drop-cases" or BLANK not in trace}
        cases: Counter[int] = Counter()
        for trace, count in whole.items() if rare else ():
            cases.update(dict.fromkeys(trace, count))
        dropped = {label for label, count in cases.items() if count < rare * sum(whole.values())}
        return replace(self, variants=whole).without_events({BLANK, *dropped})
