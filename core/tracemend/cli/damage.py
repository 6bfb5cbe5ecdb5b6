"""`tracemend damage`"""

from argparse import Namespace

from tracemend.cli.common import from_options, progress_bar, read, require_new_files, show
from tracemend.damage import Masking, damage_log
from tracemend.logs.files import TABLE_SUFFIXES, output_suffix, require_suffix, write_log, write_table
from tracemend.progress import Progress


def run(options: Namespace) -> None:
    output_suffix(options.output)
    require_new_files([options.log], [options.output, options.truth])
    if options.truth:
        require_suffix(options.truth, TABLE_SUFFIXES)
    masking = from_options(Masking, options)
    with progress_bar() as report:
        log = read(options.log, options)
        report(Progress("Damaging", 0.5))
        damage = damage_log(log, masking)
        report(Progress("Writing", 0.6))
        write_log(damage.log, options.output)
        if options.truth:
            write_table(damage.truth, options.truth)
    lines = [f"Read {log.describe()}.", log.receipt(), *log.notes, f"Damaged {len(damage.truth):,} events."]
    summary = {"events": len(log), "damaged": len(damage.truth), "seed": masking.seed, "notes": log.notes}
    show(options, summary, [*lines, f"Wrote {options.output}."])
