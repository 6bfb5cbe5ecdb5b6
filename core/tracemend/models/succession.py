"""pm4py's Inductive Miner spends most of its time on counting which activity follows which. This counts for it."""

from collections import Counter
from itertools import pairwise
from typing import Any

from tracemend.models.bridge import pm4py

_counting = pm4py.util.compression.util
PM4PYS_OWN = _counting.discover_dfg_uvcl


def directly_follows(variants: Counter[tuple[Any, ...]]) -> Any:
    """What pm4py's own function gives, in the same order, on which the miner's choice between equal cuts depends."""
    found = _counting.DFG()
    pairs, starts, ends = found.graph, Counter[Any](), Counter[Any]()
    for trace, count in variants.items():
        pairs.update(pairwise(trace))
        for pair in pairwise(trace) if count != 1 else ():
            pairs[pair] += count - 1
        if trace:
            starts[trace[0]] += count
            ends[trace[-1]] += count
    alphabet = _counting.get_alphabet(variants)
    for edge, counts in ((found.start_activities, starts), (found.end_activities, ends)):
        edge.update({label: counts[label] for label in alphabet if label in counts})
    return found


def count_for_pm4py() -> None:
    _counting.discover_dfg_uvcl = directly_follows
