"""From a file, an upload or a DataFrame to an event log, and back to a file."""

import gzip
import io
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from tracemend.errors import LogError
from tracemend.logs.archives import is_zip, unpacked
from tracemend.logs.columns import Columns
from tracemend.logs.csv_format import CsvSource, read_csv
from tracemend.logs.event_log import EventLog
from tracemend.logs.limits import require_at_most, require_shape
from tracemend.logs.new_xes import write_new_xes
from tracemend.logs.parquet_format import ParquetSource, read_parquet
from tracemend.logs.source import ACTIVITY, CASE, RESOURCE, START, TIMESTAMP, Source, from_frame, unique_names
from tracemend.logs.times import as_datetimes
from tracemend.logs.xes_format import XesSource, read_xes
from tracemend.logs.xlsx_format import MAX_ROWS, XlsxSource, read_xlsx, write_xlsx

TABLE_SUFFIXES = (".csv", ".xlsx")
SUFFIXES = (".csv", ".tsv", ".txt", ".xes", ".xlsx", ".parquet")

PathLike = str | os.PathLike[str]
type LogLike = EventLog | pd.DataFrame | PathLike


def read_log(
    log: LogLike | bytes, columns: Columns | None = None, *, separator: str | None = None, encoding: str | None = None
) -> EventLog:
    """Read CSV, XES, XLSX or Parquet, plain or in gzip or zip, from a path or from bytes; or take a DataFrame.

    The content decides the format, not the name. Columns that `columns` leaves open are guessed.
    """
    if isinstance(log, EventLog):
        return log if columns is None else EventLog.of(log.source, columns).with_table(log.table)
    if isinstance(log, pd.DataFrame):
        require_shape(*log.shape)
        source = _with_events(from_frame(log))
    else:
        source = read_source(log if isinstance(log, bytes) else load(Path(log)), separator, encoding)
    return EventLog.of(source, columns or Columns())


def load(path: Path) -> bytes:
    try:
        require_at_most(path.stat().st_size, "bytes, unpacked")
        return path.read_bytes()
    except OSError as error:
        raise LogError(f"Can't open {path}: {error.strerror}.") from error


def read_source(data: bytes, separator: str | None = None, encoding: str | None = None) -> Source:
    """A file's content as a table, before any column has a role."""
    require_at_most(len(data), "bytes, unpacked")
    data = unpacked(data)
    if is_zip(data):
        return _with_events(read_xlsx(data))
    if data.startswith(b"PAR1"):
        return _with_events(read_parquet(data))
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise LogError("This is an old or password-protected Excel file. Save it as XLSX or CSV, without a password.")
    if not data.strip():
        raise LogError("The file is empty.")
    if re.match(rb"(?i)\W*<(\?xml|!doctype|!--|html|log[\s>/]|pnml)", data[:400].replace(b"\0", b"")):
        return _with_events(read_xes(data))
    return _with_events(read_csv(data, separator, encoding))


def _with_events(source: Source) -> Source:
    if not any((cells != "").any() for _, cells in source.table.items()):
        raise LogError("There are no events in this log.")
    return source


def write_log(log: EventLog, path: PathLike) -> None:
    """Write a log, whole or not at all, in the format that the name ends in: one of `SUFFIXES`, and maybe .gz."""
    with replacing(Path(path)) as stream:
        _write(log, Path(path).name, stream)


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write a table of results, whole or not at all."""
    suffix = require_suffix(Path(path).name, TABLE_SUFFIXES)
    with replacing(Path(path)) as stream:
        if suffix == ".xlsx":
            write_xlsx(table, stream)
        else:
            table.to_csv(stream, index=False)


def log_bytes(log: EventLog, name: str) -> bytes:
    """What `write_log` would put in a file of this name."""
    stream = io.BytesIO()
    _write(log, name, stream)
    return stream.getvalue()


def require_suffix(name: str, suffixes: tuple[str, ...]) -> str:
    if (suffix := Path(name.lower()).suffix) not in suffixes:
        raise LogError(f"Can't tell what format to write {name!r} in: end the name in {', '.join(suffixes)}.")
    return suffix


def output_suffix(name: str) -> str:
    return require_suffix(name[:-3] if name.lower().endswith(".gz") else name, SUFFIXES)


def own_suffix(log: EventLog) -> str:
    """The ending of a file in the format that the log came in."""
    if isinstance(log.source, CsvSource) and log.source.separator == "\t":
        return ".tsv"
    return {XesSource: ".xes", XlsxSource: ".xlsx", ParquetSource: ".parquet"}.get(type(log.source), ".csv")


def obstacle(log: EventLog, suffix: str) -> str:
    """Why this log can't be written in a format; "" if it can."""
    if suffix == ".xlsx" and len(log.table) > MAX_ROWS:
        return f"An XLSX sheet holds only {MAX_ROWS:,} rows."
    if (
        suffix == ".xes" != own_suffix(log)
        and len(log) < len(log.table)
        and log.table.drop(log.ids).ne("").any(axis=None)
    ):
        return "XES has no place for the rows that lack a case id or a readable time."
    return ""


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A stream whose content takes the place of `path` only once it is complete."""
    path = path.resolve()
    partial = path.with_name(f".tracemend-{secrets.token_hex(8)}.part")
    try:
        with partial.open("xb") as stream:
            if path.is_file():
                shutil.copymode(path, partial)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    except OSError as error:
        raise LogError(f"Can't write {path}: {error.strerror}.") from error
    finally:
        if partial.exists():
            partial.unlink()


def _write(log: EventLog, name: str, stream: IO[bytes]) -> None:
    suffix = output_suffix(name)
    if reason := obstacle(log, suffix):
        raise LogError(f"{reason} Write CSV instead.")
    if name.lower().endswith(".gz"):
        with gzip.GzipFile("", "wb", compresslevel=4, fileobj=stream, mtime=0) as packed:
            _write(log, name[:-3], packed)  # type: ignore[arg-type]
    elif suffix == ".xlsx":
        write_xlsx(log.table, stream)
    elif suffix == ".parquet":
        (log.source if isinstance(log.source, ParquetSource) else ParquetSource(log.table)).write(log.table, stream)
    elif suffix == ".tsv" and isinstance(log.source, CsvSource) and log.source.separator != "\t":
        replace(log.source, separator="\t", literal=False).write(log.table, stream)
    elif isinstance(log.source, XesSource if suffix == ".xes" else CsvSource):
        log.source.write(log.table, stream)
    elif suffix == ".xes":
        write_new_xes(_standard_table(log), (TIMESTAMP, START), stream)
    else:
        CsvSource(log.table, separator="\t" if suffix == ".tsv" else ",").write(log.table, stream)


def _standard_table(log: EventLog) -> pd.DataFrame:
    """The table in event order, with XES's names and its spelling of times."""
    table, columns = log.table.iloc[log.rows].reset_index(drop=True), log.columns
    standard = {CASE: log.case_ids[log.case], ACTIVITY: log.names}
    moved = [
        columns.case,
        columns.clock,
        columns.start_clock,
        *(columns.label_parts if len(columns.label_parts) == 1 else ()),
    ]
    for key, name, seconds in ((TIMESTAMP, columns.timestamp, log.end), (START, columns.start, log.start)):
        if name and seconds is not None:
            exact = np.datetime_as_string(as_datetimes(seconds).tz_localize(None).to_numpy(), unit="us")
            standard[key] = pd.Series(exact, dtype="str").str.removesuffix("000") + "+00:00"
            moved.append(name)
    if columns.resource:
        standard[RESOURCE] = table[columns.resource]
        moved.append(columns.resource)
    rest = table.drop(columns=list({name for name in moved if name}))
    joined = pd.concat([pd.DataFrame(standard, dtype="str"), rest], axis=1)
    return joined.set_axis(unique_names(joined.columns), axis=1)
