"""Missing and wrong labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from tracemend.logs.event_log import BLANK
from tracemend.methods.calibration import fit_temperature, softmax
from tracemend.methods.events import Events
from tracemend.methods.findings import Findings, Guesses
from tracemend.methods.noise import FIRST_GUESS, corrections, estimate_channel, uniform_channel
from tracemend.methods.two_sided.encoding import Encoder
from tracemend.methods.two_sided.reranker import Queries, compute_targets, rerank_candidates
from tracemend.methods.two_sided.training import Ensemble, Lesson, Network, plan_for
from tracemend.progress import Progress, Report
from tracemend.settings import WRONG_LABELS


def mend_labels(events: Events, fill: bool, correct: bool, rng: np.random.Generator, report: Report) -> Findings:
    plan = plan_for(events)
    if correct:
        # Every label is judged by a network that wasn't taught it, and wrong labels are easy to learn by heart.
        plan = replace(plan, folds=plan.networks, noise=1.5 * plan.noise, decay=2 * plan.decay)
    encoder = Encoder(events, plan.width)
    fold = np.full(len(events), -1)
    for part in (events.examples, *([events.recorded] if events.trusted else [])):
        fold[rng.permutation(part)] = np.arange(len(part)) % plan.folds
    if not correct and events.blank_pattern.is_clustered:
        # Where blanks fill a case, no label of that case has been a training target.
        fold = (rng.permutation(len(events.bounds) - 1) % plan.folds)[events.case]
    ensemble = Ensemble(encoder, events.example_mask, fold, plan, rng, report)

    channel, taught, mislabel = uniform_channel(len(events.activities), 0), events, FIRST_GUESS * correct
    if correct and not events.trusted:
        # Halfway, the noise is estimated and the labels are cleaned. The second half shows them with fresh noise.
        ensemble.train(0.5, _lesson(events, uniform_channel(len(events.activities), FIRST_GUESS), 0))
        probabilities = softmax(ensemble.score_held_out(events.label != BLANK, events.label))
        channel = estimate_channel(probabilities, events.label[events.recorded])
        guesses, mislabel = corrections(events, probabilities, channel)
        taught = guesses.likely().apply_to(events)
    ensemble.train(1, _lesson(taught, channel, mislabel))

    fields = {name: codes for name, codes in events.as_if_blank(rng).items() if name in encoder.columns}
    report_progress = partial(report, Progress("Weighing the evidence", 0.9))
    found = Findings(curves={"loss": ensemble.curve})
    if correct and len(events.recorded):
        guesses, share = _corrections(events, ensemble, fields, channel, rng, report_progress)
        found = replace(found, corrections=guesses, estimates={WRONG_LABELS: share})
    if fill:
        fills, validation = _predict_fills(events, ensemble, fields, channel, rng, report_progress)
        found = replace(found, fills=fills, validation=validation)
    return found


def _lesson(events: Events, channel: np.ndarray, mislabel: float) -> Lesson:
    return Lesson(events, lambda at: channel.T[events.label[at]], mislabel)


def _marked(events: Events, at: np.ndarray) -> np.ndarray:
    marks = np.zeros(len(events), bool)
    marks[at] = True
    return marks


def _corrections(
    events: Events,
    ensemble: Ensemble,
    fields: dict[str, np.ndarray],
    taught_with: np.ndarray,
    rng: np.random.Generator,
    report_progress: Callable[[], None],
) -> tuple[Guesses, float]:
    label = events.label[events.recorded]
    scores = ensemble.score_held_out(_marked(events, events.recorded), events.label)
    channel = estimate_channel(softmax(scores), label) if events.trusted else taught_with
    probabilities = softmax(scores, fit_temperature(scores, label, channel))
    channel = estimate_channel(probabilities, label)
    first = Guesses.top(events.recorded, probabilities)
    queries = [Queries(events, first)]
    second, _ = rerank_candidates(
        fields, queries, compute_targets(first, probabilities, channel.T[label]), queries[0], rng, report_progress
    )
    probabilities *= ((second.rest + 1e-6) / (first.rest + 1e-6))[:, None]
    np.put_along_axis(probabilities, second.labels, second.probabilities, axis=1)
    return corrections(events, probabilities, channel)


def _predict_fills(
    events: Events,
    ensemble: Ensemble,
    fields: dict[str, np.ndarray],
    channel: np.ndarray,
    rng: np.random.Generator,
    report_progress: Callable[[], None],
) -> tuple[Guesses, Guesses]:
    """Predictions for the blanks, and out-of-sample ones for the validation events."""
    blank_mask, validation_sets = _marked(events, events.blanks), events.blank_pattern.draw_block_validation_sets(rng)
    dropout_draws = np.where(events.label == BLANK, 1, rng.random(len(events)))
    # Where nothing is masked, one pass over the log scores both the blanks and the validation events.
    is_unmasked = not events.lost and np.array_equal(validation_sets[0].input_labels, events.label)

    def score_fold(network: Network, fold_mask: np.ndarray, check: Callable[[], None]) -> list[np.ndarray]:
        """One network's scores for the blanks, and then for its fold of each validation set."""
        if is_unmasked:
            mask = blank_mask | (fold_mask & validation_sets[0].query_mask)
            scores = network.score(mask, events.label, check)
            return [scores[blank_mask[mask]], scores[~blank_mask[mask]]]
        parts = [network.score(blank_mask, events.label, check)]
        for input_labels, query_mask in validation_sets:
            mask = fold_mask & query_mask
            parts.append(network.score(mask, input_labels, check, np.where(mask, dropout_draws, 1)))
        return parts

    blank_scores, *set_scores = zip(*ensemble.each(score_fold), strict=True)
    report_progress()

    scores = np.concatenate([fold_scores for each in set_scores for fold_scores in each])
    indices = np.concatenate(
        [
            np.flatnonzero(each.query_mask & (ensemble.fold == fold))
            for each in validation_sets
            for fold in range(len(blank_scores))
        ]
    )
    temperature = fit_temperature(scores, events.label[indices], channel)
    probabilities = events.narrow(softmax(scores, temperature), indices)
    validation = Guesses.top(indices, probabilities)
    target = compute_targets(validation, probabilities, channel.T[events.label[indices]])
    # Averaging scores, and not probabilities, keeps the temperature of one network valid for the ensemble.
    blank_probabilities = softmax(np.mean(blank_scores, axis=0), temperature)
    fills = Guesses.top(events.blanks, events.narrow(blank_probabilities, events.blanks))
    training_queries = [
        Queries(replace(events, label=each.input_labels), validation.take(each.query_mask[indices]))
        for each in validation_sets
    ]
    return rerank_candidates(fields, training_queries, target, Queries(events, fills), rng, report_progress)
