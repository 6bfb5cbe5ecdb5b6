"""`tracemend inspect`"""

from argparse import Namespace

from tracemend.cli.common import read, show
from tracemend.logs.quality import BEYOND_REPAIR, inspect_log

_SHOWN = 10


def run(options: Namespace) -> None:
    log = read(options.log, options)
    quality = inspect_log(log)
    lines = [f"{log.describe()}, {quality.variant_count:,} variants.", log.receipt(), *log.notes, ""]
    for row in quality.checks.itertuples():
        lines.append(f"{row.found:>9,}  {row.check}" + (f" ({row.example}). {row.advice}" if row.found else ""))
    lines += ["", BEYOND_REPAIR, "", "The commonest activities:"]
    lines += [f"{row.events:>9,}  {row.activity}" for row in quality.activities.head(_SHOWN).itertuples()]
    lines += ["", "The commonest variants:"]
    lines += [f"{row.cases:>9,}  {row.trace}" for row in quality.variants.head(_SHOWN).itertuples()]
    counts = {"cases": len(log.case_ids), "events": len(log), "receipt": log.receipt(), "notes": log.notes}
    show(options, counts | quality.summary(), lines)
