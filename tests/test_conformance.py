"""The fast scores against slow ones that are plainly right."""

import random
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest
from pm4py.algo.conformance.alignments.petri_net import algorithm as alignments
from pm4py.objects.log.obj import Event, Trace
from pm4py.objects.petri_net import semantics

from helpers import log_of
from tracemend import Mining, read_log
from tracemend.models import conformance, markings
from tracemend.models.bridge import net_diagram, plain_tree, pm4py
from tracemend.models.model import Diagram, Model, Node
from tracemend.models.traces import Traces


def random_tree(rng, labels):
    if len(labels) == 1 and rng.random() < 0.6:
        return f"'{labels}'"
    cut = rng.randint(1, max(1, len(labels) - 1))
    parts = [random_tree(rng, part) if part else "tau" for part in (labels[:cut], labels[cut:])]
    rng.shuffle(parts)
    return f"{rng.choice(['->', '->', 'X', '+', '*'])}( {parts[0]}, {parts[1]} )"


def random_trace(rng, net, marking, final):
    """A run of the net, in half of the cases with one or two mistakes."""
    trace = []
    while marking != final:
        step = rng.choice(
            sorted(semantics.enabled_transitions(net, marking), key=lambda step: (str(step.label), step.name))
        )
        trace += step.label or ""
        marking = semantics.execute(step, net, marking)
    for _ in range(rng.choice([0, 0, 1, 2])):
        at = rng.randint(0, len(trace))
        trace[at : at + rng.randint(0, 1)] = rng.choice(["", *"ABCDEZ"])
    return "".join(trace[:9]) or "A"


def example(seed):
    rng = random.Random(seed)
    tree = pm4py.parse_process_tree(random_tree(rng, "ABCDE"))
    marked = pm4py.convert_to_petri_net(tree)
    model = Model(Mining("inductive"), net_diagram(marked), tree=plain_tree(tree))
    return marked, model, [random_trace(rng, *marked) for _ in range(12)]


def scored(model, sequences):
    return conformance.score(model, Traces.of(read_log(log_of(*sequences))), 60)


def slow_fitness(marked, sequences):
    def cost(labels):
        trace = Trace([Event({"concept:name": label}) for label in labels])
        return (
            alignments.apply_trace(trace, *marked, variant=alignments.Variants.VERSION_DIJKSTRA_NO_HEURISTICS)["cost"]
            // 10_000
        )

    return np.mean([1 - cost(labels) / (len(labels) + cost("")) for labels in sequences])


def slow_precision(marked, sequences):
    net, initial, _ = marked

    def steps(marking):
        return [
            (step.label, semantics.execute(step, net, marking)) for step in semantics.enabled_transitions(net, marking)
        ]

    def closed(found):
        more = found | {after for marking in found for label, after in steps(marking) if label is None}
        return found if more == found else closed(more)

    following = defaultdict(Counter)
    for labels in sequences:
        for at, label in enumerate(labels.partition("_")[0]):
            following[labels[:at]][label] += 1
    escaping = enabled = counted = 0
    for prefix, seen in following.items():
        here = closed({initial})
        for event in prefix:
            here = closed({after for marking in here for label, after in steps(marking) if label == event})
        allowed = {label for marking in here for label, _ in steps(marking) if label}
        escaping += seen.total() * len(allowed - set(seen))
        enabled += seen.total() * len(allowed)
        counted += seen.total() * bool(here)
    return 1 - escaping / enabled, counted / sum(map(len, sequences))


@pytest.mark.parametrize("seed", range(25))
def test_fitness_is_pm4pys_and_precision_a_brute_force_count(seed, monkeypatch):
    marked, model, sequences = example(seed)
    results = [scored(model, sequences), scored(replace(model, tree=None), sequences)]
    monkeypatch.setattr(markings, "_MOST_MARKINGS", 1)  # the tree is now scored without its markings
    results.append(scored(model, sequences))
    fitness, precision = slow_fitness(marked, sequences), slow_precision(marked, sequences)
    for found in results:
        assert found.fitness.value == pytest.approx(fitness)
        assert (found.precision.value, found.precision_share) == pytest.approx(precision)
        assert found.f_score.basis == "exact"


@pytest.mark.parametrize("seed", range(8))
def test_a_blank_matches_the_best_activity_and_ends_the_prefixes(seed, monkeypatch):
    marked, model, sequences = example(seed)
    blanked = [labels[:2] + "_" + labels[3:] if at % 3 == 0 else labels for at, labels in enumerate(sequences)]
    best = np.mean(
        [
            max(slow_fitness(marked, [labels.replace("_", guess)]) for guess in "ABCDE"[: 5 if "_" in labels else 1])
            for labels in blanked
        ]
    )
    found = scored(model, blanked)
    assert found.fitness.value == pytest.approx(best)
    assert (found.precision.value, found.precision_share) == pytest.approx(slow_precision(marked, blanked))
    monkeypatch.setattr(markings, "_MOST_MARKINGS", 1)
    bound = scored(model, blanked).fitness
    assert bound.basis == "at most"
    assert bound.value >= best - 1e-9


def net_of(*steps):
    """Each step is its input places, its label and its output places. Runs go from place i to place o."""
    places = sorted({place for takes, _, gives in steps for place in takes + gives})
    nodes = [Node({"i": "source", "o": "sink"}.get(place, "place")) for place in places]
    edges = []
    for takes, label, gives in steps:
        edges += [(places.index(place), len(nodes)) for place in takes] + [
            (len(nodes), places.index(place)) for place in gives
        ]
        nodes.append(Node("task" if label else "silent", label))
    return Model(Mining("split"), Diagram(tuple(nodes), tuple(edges)))


def test_a_label_that_leads_to_a_dead_end_is_not_enabled():
    assert scored(net_of(("i", "A", "o"), ("i", "B", "d")), ["A"]).precision.value == 1


def test_a_net_that_cannot_finish_gets_a_reason_and_no_zero():
    found = scored(net_of(("i", "A", "p"), ("i", "B", "q"), ("pq", "C", "o")), ["AC", "BC"])
    assert found.fitness.value is found.f_score.value is None
    assert "unsound" in found.fitness.note
    assert "--epsilon 0" in found.fitness.note
    assert "any run" in found.precision.note


def test_an_unbounded_net_gets_a_lower_bound():
    net = net_of(("i", "A", "p"), ("p", "B", "pq"), ("p", "", "o"), ("qo", "C", "o"))
    few, many = scored(net, ["ABBCC"]).fitness, scored(net, ["A" + "B" * 20 + "C" * 20]).fitness
    assert few.basis == many.basis == "at least"
    assert 0 < many.value < few.value == 1


def test_running_out_of_time_gives_a_marked_sample(monkeypatch):
    _, model, sequences = example(0)
    monkeypatch.setattr(conformance, "_WORK_PER_BATCH", 1)
    real, calls = conformance.GraphAligner.costs, iter(range(100))
    monkeypatch.setattr(
        conformance.GraphAligner,
        "costs",
        lambda self, traces, seconds: real(self, traces, seconds if next(calls) < 4 else 0),
    )
    found = scored(model, sequences).fitness
    assert found.basis == "sample"
    assert "of the 12 cases" in found.note
