"""`tracemend repair`"""

from argparse import Namespace
from pathlib import Path

from tracemend.cli.common import from_options, progress_bar, read, require_new_files, show
from tracemend.logs.files import load, output_suffix
from tracemend.methods import find_method
from tracemend.methods.startup import preload
from tracemend.progress import Progress
from tracemend.repairs import repair
from tracemend.review.decisions import SavedReview
from tracemend.settings import MISSING_LABELS, Settings


def run(options: Namespace) -> None:
    output_suffix(options.output)
    require_new_files([options.log, options.train_on, options.decisions], [options.output])
    settings = from_options(Settings, options)
    with progress_bar() as report:
        log, trusted = read(options.log, options), options.train_on and read(options.train_on, options, main=False)
        saved = options.decisions and SavedReview.from_json(load(Path(options.decisions)))
        if saved:
            saved.require_log(log, saved.repaired_log)
        if log.blank.any() or settings.fix != (MISSING_LABELS,):
            preload(find_method(settings))
        result = repair(log, min_confidence=options.min_confidence, train_on=trusted, report=report, **vars(settings))
        if saved:
            result = saved.applied_to(result)
        report(Progress("Writing", 1))
        result.write(options.output)
    summary = result.summary()
    lines = [f"Read {log.describe()}.", log.receipt(), *summary["notes"], result.describe()]
    lines.append(
        f"Wrote {options.output}, after {summary['seconds']:.1f} s of {settings.method} on the {summary['device']}."
    )
    show(options, summary, lines)
