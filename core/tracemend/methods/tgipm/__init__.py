"""Timed genetic-inductive process mining, up to the recovered log. docs/published.md gives the choices made here."""

from collections.abc import Iterator

import numpy as np

from tracemend.methods.events import Events
from tracemend.methods.findings import WORTH_A_LOOK, Findings, Guesses
from tracemend.methods.tgipm.candidates import Candidates, candidates_of
from tracemend.methods.tgipm.relations import relations_of
from tracemend.methods.tgipm.search import GENERATIONS, Search
from tracemend.progress import Progress, Report
from tracemend.settings import MISSING_EVENTS, Settings

_CASES_AT_ONCE = 400


def suggest(events: Events, settings: Settings, report: Report) -> Findings:
    report(Progress("Finding incomplete cases", 0.05))
    rng = np.random.default_rng(settings.seed)
    relations = relations_of(events, overlap=settings.scenario == "integrated")
    candidates = candidates_of(events, relations)
    incomplete, done = len(np.unique(candidates.case)), 0
    timed_fitness = np.zeros(GENERATIONS)

    def generation_done(generation: int, timed: np.ndarray) -> None:
        timed_fitness[generation] += timed.sum() / incomplete
        share = (done + len(timed) * (generation + 1) / GENERATIONS) / incomplete
        report(Progress("Searching", 0.1 + 0.85 * share, 1 - float(timed.mean())))

    found = [np.empty((4, 0))]
    for genes in _batches(candidates):
        label = candidates.label[genes]
        search = Search(events, relations, candidates.case[genes[:, 0]], label, candidates.odds[genes])
        best = search.evolve(rng, generation_done)
        confidence = search.confidence(best)
        listed = confidence >= WORTH_A_LOOK
        found.append(
            np.stack([part[listed] for part in (search.first_gap[:, None] + np.floor(best), best, label, confidence)])
        )
        done += len(genes)
    gap, gene, label, confidence = np.concatenate(found, axis=1)
    return Findings(
        insertions=Guesses(gap.astype(int), label.astype(int)[:, None], confidence[:, None]).take(
            np.lexsort((gene, gap))
        ),
        estimates={MISSING_EVENTS: candidates.loss_rate},
        curves={"timed fitness": timed_fitness.tolist()} if incomplete else {},
        matrices={"succession": relations.succession, "concurrency": relations.concurrency},
    )


def _batches(candidates: Candidates) -> Iterator[np.ndarray]:
    """[cases, genes], the candidates of some cases that have equally many."""
    _, first, counts = np.unique(candidates.case, return_index=True, return_counts=True)
    for count in np.unique(counts):
        genes = first[counts == count, None] + np.arange(count)
        yield from np.array_split(genes, -(-len(genes) // _CASES_AT_ONCE))
