"""Scoring a model against a log, within a time limit. docs/models.md defines each score."""

import math
import time

import numpy as np
from scipy.optimize import LinearConstraint, milp

from tracemend.models.alignments import UNFINISHED, GraphAligner
from tracemend.models.markings import SILENT, Graph, GraphWalk, Net, explore
from tracemend.models.model import Model
from tracemend.models.precision import walk_prefixes
from tracemend.models.scores import AT_LEAST, AT_MOST, ESTIMATE, EXACT, NONE, SAMPLE, Score, Scores
from tracemend.models.traces import Traces
from tracemend.models.tree_measures import Rhythm, tree_measures
from tracemend.models.trees import TreeAligner, TreeWalk

_WORK_PER_BATCH = 300_000_000
_WAYS_FORWARD = {
    "split": "Mine without concurrency (--epsilon 0), or use the Inductive Miner, whose models are always sound.",
    "heuristics": "Mine without concurrency (--parallel 1), or use the Inductive Miner, whose models are always sound.",
    "inductive": "Leave out rare activities (--rare 0.2).",
}


def score(model: Model, reference: Traces, seconds: float, rhythm: Rhythm | None = None) -> Scores:
    deadline = time.monotonic() + seconds
    names = dict.fromkeys([*reference.activities, *(node.label for node in model.net.nodes if node.label)])
    codes = {name: code for code, name in enumerate(names)}
    net, way_forward = Net.of(model.net, codes), _WAYS_FORWARD[model.mining.miner]
    graph = explore(net)

    prefixes = walk_prefixes(TreeWalk(model.tree, codes) if model.tree else GraphWalk(graph), reference, seconds / 3)
    basis, note = EXACT, ""
    if not model.tree and graph.final < 0:
        basis, note = ESTIMATE, "With no complete run to go by, it counts the labels that any run enables."
    elif not model.tree and graph.limit:
        basis, note = ESTIMATE, f"It counts only the runs that stay within {graph.limit}."
    elif not prefixes.finished:
        basis, note = SAMPLE, "There was time for only the commonest prefixes."
    if prefixes.precision is None:
        basis, note = NONE, "The model enables nothing after any labelled prefix of the log."

    costs, bound = None, Score(None)
    if model.tree and (graph.limit or (graph.size > 20_000 and not reference.has_blanks)):
        aligner: GraphAligner | TreeAligner = TreeAligner(model.tree, codes)
        shortest = int(aligner.costs([()], seconds)[0])
        if reference.has_blanks:
            bound = Score(None, AT_MOST, "The model is so concurrent that parallel branches were let share a blank.")
    else:
        aligner = GraphAligner(graph, len(codes))
        shortest = (
            _shortest_possible(net) if graph.limit else int(aligner.costs([()], seconds)[0]) if graph.final >= 0 else -1
        )
        if graph.limit:
            bound = Score(
                None, AT_LEAST, f"The net is unbounded or very concurrent, so only {graph.limit} were searched."
            )
    if isinstance(aligner, GraphAligner) and graph.final < 0:
        fitness = Score(None, NONE, f"{_no_run(graph, proven=shortest < 0)} {way_forward}")
    else:
        fitness, costs = _fitness(aligner, reference, shortest, deadline, bound, way_forward)

    degree = 2 * len(model.net.edges) / len(model.net.nodes)
    return Scores(
        fitness,
        Score(prefixes.precision, basis, note),
        prefixes.share,
        Score(prefixes.generalization, basis),
        Score(1 / (1 + max(degree - 2, 0))),
        tree_measures(model.tree, reference, costs if fitness.basis == EXACT else None, rhythm) if model.tree else {},
    )


def _no_run(graph: Graph, proven: bool) -> str:
    if proven:
        return "The model is unsound: none of its runs can finish, so no case can be aligned with it."
    return f"No run of the model finishes within {graph.limit}, so it is unsound or too concurrent to score."


def _shortest_possible(net: Net) -> int:
    """A lower bound on the shortest complete run, from the marking equation; -1 if that rules out every run."""
    change = net.final.astype(int) - net.initial
    equation = LinearConstraint((net.gives - net.takes).T, change, change)
    found = milp((net.label != SILENT).astype(float), constraints=equation, integrality=1, options={"time_limit": 2})
    return -1 if found.status == 2 else math.ceil(max(found.mip_dual_bound or 0, 0) - 1e-6)


def _fitness(
    aligner: GraphAligner | TreeAligner,
    reference: Traces,
    shortest: int,
    deadline: float,
    bound: Score,
    way_forward: str,
) -> tuple[Score, np.ndarray]:
    """The score and each variant's cost. The commonest variants go first, and the others in random order."""
    traces, counts = list(reference.variants), np.array(list(reference.variants.values()))
    lengths = np.array([len(trace) for trace in traces])
    order = np.lexsort((np.random.default_rng(0).random(len(traces)), -counts))
    batches = np.split(order, np.flatnonzero(np.diff(np.cumsum(lengths[order]) * aligner.work // _WORK_PER_BATCH)) + 1)
    costs = np.full(len(traces), UNFINISHED)
    for batch in map(np.sort, batches):
        if (left := deadline - time.monotonic()) > 0:
            costs[batch] = aligner.costs([traces[at] for at in batch], left)

    done = costs != UNFINISHED
    fitness = np.maximum(1 - costs / (lengths + shortest), 0)
    if not done.any():
        return Score(None, NONE, f"No case could be aligned in time. {way_forward}"), costs
    if done.all():
        return Score(float(np.average(fitness, weights=counts)), bound.basis, bound.note), costs
    finished = order[done[order]]
    fitness[~done] = fitness[finished[len(finished) // 2 :]].mean()  # the rarer half stands for the rare rest
    note = f"There was time to align {counts[done].sum():,} of the {counts.sum():,} cases. {bound.note}"
    return Score(float(np.average(fitness, weights=counts)), SAMPLE, note.strip()), costs
