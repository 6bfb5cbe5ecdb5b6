"""The TGIPM paper's measures of a process tree. docs/published.md gives the choices that its formulas leave open."""

from dataclasses import dataclass
from functools import reduce
from itertools import combinations, compress

import numpy as np
import pandas as pd
from scipy.special import factorial

from tracemend.logs.event_log import EventLog
from tracemend.models.model import CHOICE, LOOP, PARALLEL, Tree
from tracemend.models.traces import Traces

_LONGEST_COUNTED = 100


@dataclass(frozen=True, eq=False)
class Rhythm:
    pairs: pd.DataFrame
    """For each `earlier` and `later` activity that start one after the other: the `count` and the mean `lag`."""

    @classmethod
    def of(cls, log: EventLog) -> Rhythm | None:
        if log.start is None:
            return None
        at = log.followed
        lags = pd.DataFrame({"earlier": log.label[at], "later": log.label[at + 1], "lag": np.diff(log.start)[at]})
        return cls(lags.groupby(["earlier", "later"])["lag"].agg(count="size", lag="mean").reset_index())


def tree_measures(
    tree: Tree, reference: Traces, costs: np.ndarray | None, rhythm: Rhythm | None
) -> dict[str, float | None]:
    """The first three rest on knowing exactly which cases fit, and are `None` without `costs`."""
    nodes = tree.walk()
    leaves = [node.label for node in nodes if node.label]
    faults = len(leaves) - len(set(leaves)) + len(set(leaves) ^ set(reference.activities))
    found: dict[str, float | None] = dict.fromkeys(("fitness", "precision", "generalization"))
    if costs is not None:
        captured = dict(compress(reference.variants.items(), costs == 0))
        short = [len(trace) for trace in captured if len(trace) <= _LONGEST_COUNTED]
        counts = np.array(list(captured.values()), int)
        has = {
            name: np.array([code in trace for trace in captured], bool)
            for code, name in enumerate(reference.activities)
        }
        visits = _visits(tree, np.ones(len(counts), bool), has, counts)
        found = {
            "fitness": float(counts.sum() / reference.cases),
            "precision": min(len(short) / float(_traces_by_length(tree, max(short)).sum()), 1) if short else 0.0,
            "generalization": float(1 - np.mean(np.maximum(visits, 1) ** -0.5)),
        }
    return found | {
        "simplicity": 1 - faults / len(nodes),
        "timed_fitness": _timed_fitness(tree, reference, rhythm) if rhythm else None,
    }


def _visits(node: Tree, reached: np.ndarray, has: dict[str, np.ndarray], counts: np.ndarray) -> list[int]:
    """For each node, how many of the captured cases pass through it."""
    nothing = np.zeros(len(counts), bool)
    used = [
        reduce(np.logical_or, (has.get(name, nothing) for name in child.activities), nothing) for child in node.children
    ]
    found = [int(counts[reached].sum())]
    for at, child in enumerate(node.children):
        optional = node.operator == CHOICE or (node.operator == LOOP and at > 0)
        skipped = reached & ~np.any(used, axis=0) if node.operator == CHOICE else reached
        found += _visits(child, reached if not optional else used[at] if child.activities else skipped, has, counts)
    return found


def _traces_by_length(node: Tree, longest: int) -> np.ndarray:
    """How many traces of each length the node allows. Two ways round a loop to the same trace count twice."""
    if not node.operator:
        return np.eye(longest + 1)[int(bool(node.label))]

    def in_turn(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.minimum(np.convolve(one, other)[: longest + 1], 1e150)

    parts = [_traces_by_length(child, longest) for child in node.children]
    if node.operator == CHOICE:
        found = np.sum(parts, axis=0)
    elif node.operator == PARALLEL:
        orders = factorial(np.arange(longest + 1))
        found = reduce(in_turn, (part / orders for part in parts)) * orders
    elif node.operator == LOOP:
        found, again = parts[0].copy(), in_turn(np.sum(parts[1:], axis=0), parts[0])
        for length in range(1, longest + 1):
            found[length] = min(found[length] + found[:length] @ again[length:0:-1], 1e150)
    else:
        found = reduce(in_turn, parts)
    return np.minimum(found, np.r_[1, np.full(longest, 1e150)])


def _timed_fitness(tree: Tree, reference: Traces, rhythm: Rhythm) -> float | None:
    """The model expects parallel activities to start together, and any other to follow after the usual time."""
    codes = {name: code for code, name in enumerate(reference.activities)}
    together = np.zeros((len(codes),) * 2, bool)
    for node in tree.walk():
        branches = [[codes[name] for name in child.activities if name in codes] for child in node.children]
        for one, other in combinations(branches if node.operator == PARALLEL else [], 2):
            together[np.ix_(one, other)] = together[np.ix_(other, one)] = True
    pairs = rhythm.pairs
    weight = pairs["count"] * ~together[pairs["earlier"], pairs["later"]]
    usual = (pairs["lag"] * weight).groupby(pairs["earlier"]).transform("sum") / weight.groupby(
        pairs["earlier"]
    ).transform("sum")
    expected = usual.where(weight > 0, 0)
    total = (expected * pairs["count"]).sum()
    return float(1 - ((pairs["lag"] - expected).abs() * pairs["count"]).sum() / total) if total > 0 else None
