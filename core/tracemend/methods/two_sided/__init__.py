"""The default method. docs/methods.md explains the design."""

from dataclasses import replace

import numpy as np

from tracemend.methods.backend import on_device
from tracemend.methods.events import Events
from tracemend.methods.findings import Findings
from tracemend.methods.two_sided.gaps import find_missing_events
from tracemend.methods.two_sided.labels import mend_labels
from tracemend.progress import Report, part_of
from tracemend.settings import MISSING_EVENTS, MISSING_LABELS, WRONG_LABELS, Settings


@on_device
def suggest(events: Events, settings: Settings, report: Report) -> Findings:
    rng = np.random.default_rng(settings.seed)
    fill, correct, insert = (kind in settings.fix for kind in (MISSING_LABELS, WRONG_LABELS, MISSING_EVENTS))
    if not insert:
        return mend_labels(events, fill, correct, rng, report)
    if not (correct or len(events.blanks)):
        return find_missing_events(events, rng, report)

    # Gaps show best between good labels, so blanks are guessed even where they are not to be filled.
    labels = mend_labels(events, bool(len(events.blanks)), correct, rng, part_of(report, 0, 0.5))
    mended = labels.corrections.likely().apply_to(labels.fills.apply_to(events))
    gaps = find_missing_events(mended, rng, part_of(report, 0.5, 1))
    return replace(
        gaps,
        fills=labels.fills if fill else gaps.fills,
        validation=labels.validation,
        corrections=labels.corrections,
        estimates=labels.estimates | gaps.estimates,
        curves=labels.curves | gaps.curves,
    )
