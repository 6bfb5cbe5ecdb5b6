"""What the commands share: reading the log, the progress bar, printing."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bar

from tracemend.edits import merge_activities
from tracemend.errors import LogError
from tracemend.logs.columns import Columns
from tracemend.logs.event_log import EventLog
from tracemend.logs.files import load, read_source
from tracemend.progress import Report


def from_options[Record](record: type[Record], options: Namespace) -> Record:
    """A settings record from the options of the same names."""
    given = {field.name: getattr(options, field.name, None) for field in fields(record)}  # type: ignore[arg-type]
    return record(**{name: value for name, value in given.items() if value is not None})


def read(path: str, options: Namespace, main: bool = True) -> EventLog:
    """To a log that is not a command's only main one, the options apply as far as it has what they name."""
    separator, columns = options.separator and options.separator.replace(r"\t", "\t"), from_options(Columns, options)
    data = load(Path(path))
    try:
        source = read_source(data, separator, options.encoding)
        log = EventLog.of(source, columns if main else columns.as_far_as_in(source.table))
    except LogError as error:
        raise error if main else LogError(f"{path}: {error}") from None
    return merge_activities(log, {old: new for old, new in options.merge or () if main or old in log.activities})


def require_new_files(inputs: Iterable[str | None], outputs: Iterable[str | None]) -> None:
    """Refuse, before any long work, an output that can't be written or would destroy another file of this run."""
    taken = [Path(name).resolve() for name in inputs if name]
    for name in filter(None, outputs):
        path = Path(name).resolve()
        if path in taken or (path.exists() and any(other.exists() and path.samefile(other) for other in taken)):
            raise LogError(f"Writing {name} would overwrite another file of this run. Choose a new name.")
        if not path.parent.is_dir():
            raise LogError(f"Can't write {name}: there is no folder {path.parent}.")
        taken.append(path)


@contextmanager
def progress_bar() -> Iterator[Report]:
    """A bar on a terminal's standard error, gone when the work ends."""
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Bar(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Reading", total=1)
        yield lambda progress: bar.update(task, description=progress.stage, completed=progress.share)


def show(options: Namespace, summary: Any, lines: Iterable[str]) -> None:
    """Print the summary as JSON if that was asked for, and otherwise the lines."""
    if options.json:
        print(json.dumps(summary))
        return
    for line in lines:  # a log's text must not steer the terminal
        print("".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in line))
