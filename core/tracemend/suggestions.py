"""Running a method on a log. The result is a record that any threshold and any decision can be applied to."""

import time
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tracemend.logs.event_log import BLANK, EventLog
from tracemend.methods import Method, Suggest, find_method
from tracemend.methods.decoding import decode_fills
from tracemend.methods.events import Events
from tracemend.methods.findings import Findings, Guesses
from tracemend.methods.inputs import differences, events_of, label_parts
from tracemend.methods.misspellings import describe_misspellings, find_canonical_labels, merge_misspelt_candidates
from tracemend.methods.novelty import discount_novel_fills
from tracemend.methods.prior_shift import apply_prior_shift
from tracemend.methods.timing import Timing, spare_running_cases
from tracemend.progress import Progress, Report, ignore, part_of
from tracemend.settings import CORRECTED, FILLED, INSERTED, MISSING_EVENTS, MISSING_LABELS, WRONG_LABELS, Settings

ALTERNATIVES = 3
_LEAST_EXAMPLES = 30


@dataclass(frozen=True, eq=False)
class Suggestions:
    table: pd.DataFrame
    """A row per suggestion, in event order; docs/python.md lists the columns."""
    settings: Settings
    parts: pd.DataFrame
    """The activities that may be suggested, with their text in each of the label's columns."""
    timing: Timing | None
    device: str
    seconds: float
    estimates: dict[str, float]
    curves: dict[str, list[float]]
    matrices: dict[str, pd.DataFrame]
    notes: tuple[str, ...]


def suggest(
    log: EventLog,
    settings: Settings,
    trusted: EventLog | None = None,
    report: Report = ignore,
    *,
    trusted_only: bool = False,
) -> Suggestions:
    """Learn from the log itself, or from a trusted one. Fills then learn from both, unless `trusted_only` is set."""
    method = find_method(settings)
    report(Progress("Preparing", 0))
    events = events_of(log, settings.use, trusted)
    notes = tuple(differences(log, trusted)) if trusted else ()
    fix = tuple(kind for kind in settings.fix if kind != MISSING_LABELS or len(events.blanks))
    if fix != settings.fix:
        notes += ("No label is missing, so nothing was filled.",)
    if len(events.examples) < _LEAST_EXAMPLES and set(fix) - {MISSING_LABELS}:
        fix = tuple(kind for kind in fix if kind == MISSING_LABELS)
        notes += (f"With fewer than {_LEAST_EXAMPLES} labelled events, nothing can be called wrong or missing.",)
    if settings.device == "gpu" and not method.is_network:
        notes += (f"A GPU was asked for, but {method.name} is not a network, and runs on the CPU.",)
    run = method.load() if fix else None
    began = time.perf_counter()
    found = _run_method(run, method, events, replace(settings, fix=fix), trusted_only, report) if run else Findings()

    notes += found.notes
    fills, timing, insertions = found.fills, None, found.insertions
    if unmatched := np.count_nonzero(fills.confidence == 0):
        notes += (f"{unmatched:,} blanks stay empty: no known label has the part that is left of theirs.",)
    if MISSING_EVENTS in fix and log.start is not None:
        # New events need times even if the method was not allowed to read any.
        start, end = (np.r_[np.full(events.trusted, np.nan), times] for times in (log.start, log.end))
        timed = replace(events, start=start, end=end) if events.start is None or settings.use is not None else events
        timing = Timing.of(timed, overlap=settings.scenario == "integrated")
        insertions = spare_running_cases(timed, insertions, found.estimates[MISSING_EVENTS])

    kinds = ((INSERTED, insertions), (FILLED, fills.take(fills.confidence > 0)), (CORRECTED, found.corrections))
    table = pd.concat([_table(log, events, guesses, action) for action, guesses in kinds])
    table = table.sort_values("gap", kind="stable", ignore_index=True)
    matrices = {
        name: pd.DataFrame(cells.astype(int), events.activities, events.activities)
        for name, cells in found.matrices.items()
    }
    report(Progress("Done", 1, device=found.device))
    seconds, estimates = time.perf_counter() - began, {MISSING_LABELS: float(log.blank.mean()), **found.estimates}
    return Suggestions(
        table,
        settings,
        label_parts(log, trusted),
        timing,
        found.device,
        seconds,
        estimates,
        found.curves,
        matrices,
        notes,
    )


def _run_method(
    run: Suggest, method: Method, events: Events, settings: Settings, trusted_only: bool, report: Report
) -> Findings:
    """The method's findings, with the steps that the fills of every method share."""
    fills_blanks, corrects_labels = MISSING_LABELS in settings.fix, WRONG_LABELS in settings.fix
    if events.trusted and fills_blanks and corrects_labels:
        # Labels are judged by the training log alone. Blanks are then filled from both logs, once corrected.
        other_kinds = tuple(kind for kind in settings.fix if kind != MISSING_LABELS)
        others = _run_method(
            run, method, events, replace(settings, fix=other_kinds), trusted_only, part_of(report, 0, 0.6)
        )
        corrected, only_fill = others.corrections.likely().apply_to(events), replace(settings, fix=(MISSING_LABELS,))
        filled = _run_method(run, method, corrected, only_fill, trusted_only, part_of(report, 0.6, 1))
        return replace(others, fills=filled.fills, notes=others.notes + filled.notes)

    follows_paper = "preset" in method.options and settings.preset == "paper"
    events = replace(events, learns_from_both_logs=fills_blanks and not (follows_paper or trusted_only))
    canonical = find_canonical_labels(events)
    merged = (
        events
        if (canonical[:-1] == np.arange(len(canonical) - 1)).all()
        else replace(events, label=canonical[events.label])
    )
    found = run(events if corrects_labels else merged, settings, report)  # a misspelling is a label to correct
    if not fills_blanks:
        return found
    fills, validation = (merge_misspelt_candidates(each, canonical) for each in (found.fills, found.validation))
    fills, notes = discount_novel_fills(
        merged, fills if follows_paper else apply_prior_shift(merged, fills, validation)
    )
    # Decoding reads both neighbours, which a one-sided variant must not.
    if not (follows_paper or ("variant" in method.options and settings.variant.endswith("-only"))):
        fills = decode_fills(merged, fills)
    return replace(found, fills=fills, notes=found.notes + describe_misspellings(events, canonical) + notes)


def _table(log: EventLog, events: Events, guesses: Guesses, action: str) -> pd.DataFrame:
    names, spare = pd.array([*events.activities, ""], "str"), [(0, 0), (0, ALTERNATIVES)]
    probabilities = np.pad(np.clip(guesses.probabilities, 0, 1).astype(float), spare)
    labels = np.where(probabilities > 0, np.pad(guesses.labels, spare), BLANK)
    if action == INSERTED:
        gaps, (before, after) = guesses.events, events.around(guesses.events)
        place = log.locate(np.where(before < 0, after, before) - events.trusted)
        place = place.assign(event=np.where(before < 0, -1, place["event"]), step=place["step"] + (before >= 0))
        given = np.full(len(gaps), BLANK)
    else:
        gaps, given = events.gap_before[guesses.events], events.label[guesses.events]
        place = log.locate(guesses.events - events.trusted)
    columns = {
        "gap": gaps - events.gap_before[events.trusted],
        "action": pd.array([action] * len(gaps), "str"),
        "given": names[given],
    }
    columns |= {"label": names[labels[:, 0]], "confidence": probabilities[:, 0]}
    for rank in range(1, ALTERNATIVES + 1):
        columns |= {f"alternative_{rank}": names[labels[:, rank]], f"probability_{rank}": probabilities[:, rank]}
    return place.assign(**columns)
