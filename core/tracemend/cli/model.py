"""`tracemend model`"""

from argparse import Namespace
from pathlib import Path

from tracemend.cli.common import from_options, progress_bar, read, require_new_files, show
from tracemend.errors import SettingsError
from tracemend.logs.event_log import EventLog
from tracemend.logs.files import replacing, require_suffix
from tracemend.models.assessment import Reference, assess
from tracemend.models.drawing import process_map
from tracemend.models.export import SUFFIXES
from tracemend.models.traces import Traces
from tracemend.settings import Mining


def run(options: Namespace) -> None:
    require_new_files([options.log, options.against, options.difference], [options.output, options.map])
    if options.output:
        require_suffix(options.output, SUFFIXES)
    if options.map:
        require_suffix(options.map, (".dot", ".gv"))
    if options.difference and not options.map:
        raise SettingsError("--difference draws a map: name its file with --map.")
    mining = from_options(Mining, options)
    with progress_bar() as report:
        log = read(options.log, options)
        drawn = _map(log, options) if options.map else ""  # before mining, so that a bad setting is refused at once
        reference = Reference.of(
            read(options.against, options, main=False) if options.against else log, options.against or options.log
        )
        found = assess(Traces.of(log), reference, mining, report)
    lines = [f"{mining.title}, scored against {found.against}."]
    if found.scores:
        lines += [f"  {name.replace('_', '-'):<15}{score}" for name, score in found.scores.named.items()]
        lines.append(f"Precision and generalization rest on {found.scores.precision_share:.0%} of the log's prefixes.")
        if measures := [
            f"{name.replace('_', ' ')} {value:.3g}" for name, value in found.scores.of_tree.items() if value is not None
        ]:
            lines.append(f"By the TGIPM paper's measures: {', '.join(measures)}.")
    show(options, found.summary(), [*lines, *found.notes])
    if options.output:
        found.write(options.output)
    if options.map:
        with replacing(Path(options.map)) as stream:
            stream.write(drawn.encode())


def _map(log: EventLog, options: Namespace) -> str:
    before = read(options.difference, options, main=False) if options.difference else None
    return process_map(log, options.map_activities, options.map_paths, before)
