"""The command lines that repeat a run, quoted for a POSIX shell."""

import csv
import io
import shlex
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from tracemend.damage import Masking
from tracemend.logs.columns import Columns
from tracemend.settings import Settings


def _text(value: Any) -> str:
    if not isinstance(value, tuple):
        return str(value)
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(value)
    return line.getvalue()


def _options(record: Any, usual: Any) -> Iterator[str]:
    """An option for each field that differs from the usual. The = keeps a value that starts with - from being one."""
    for field in fields(record):
        value, option = getattr(record, field.name), f"--{field.name.replace('_', '-')}"
        if value != getattr(usual, field.name) and value is not None:
            yield option if value is True else f"{option}={_text(value)}"


def repeat_commands(
    name: str,
    suffix: str,
    columns: tuple[Columns, Columns],
    merges: dict[str, str],
    masking: Masking | None,
    settings: Settings,
    extra: dict[str, Any],
) -> str:
    """`columns` are those that were used and those that would be guessed; `extra` are more options of `repair`."""
    source, reading = f"./{name}" if name.startswith("-") else name, list(_options(*columns))
    merging = [f"--merge={_text(pair)}" for pair in merges.items()]
    commands = []
    if masking:
        commands.append(["damage", source, "-o", f"damaged{suffix}", *reading, *merging, *_options(masking, Masking())])
        source, merging = f"damaged{suffix}", []
    more = [f"--{option}={value}" for option, value in extra.items() if value is not None]
    commands.append(
        ["repair", source, "-o", f"repaired{suffix}", *reading, *merging, *_options(settings, Settings()), *more]
    )
    return "\n".join(shlex.join(["tracemend", *words]) for words in commands)
