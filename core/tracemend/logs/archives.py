"""Taking a log out of gzip or zip, in memory."""

import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any

from tracemend.errors import LogError
from tracemend.logs.limits import require_at_most

_BLOCK = 1 << 24
_UNCHECKED = 1 << 28
_LOG_SUFFIXES = (".csv", ".tsv", ".xes", ".xlsx", ".parquet", ".gz")
_DEEPEST = 3


def unpacked(data: bytes) -> bytes:
    """The log inside. A workbook is a zip file too, and comes back as it is."""
    try:
        for _ in range(_DEEPEST):
            if data.startswith(b"\x1f\x8b"):
                data = _read(partial(_open_gzip, data))
            elif is_zip(data) and (name := _member(archive := zipfile.ZipFile(io.BytesIO(data)))):
                data = _read(partial(archive.open, name))
            else:
                return data
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError, ValueError) as error:
        raise LogError(
            f"The {'zip' if is_zip(data) else 'gzip'} file is damaged, cut short or locked: {error}."
        ) from error
    raise LogError("The log is packed inside too many archives. Unpack it first.")


def _open_gzip(data: bytes) -> Any:
    return gzip.open(io.BytesIO(data))


def is_zip(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def _member(archive: zipfile.ZipFile) -> str | None:
    require_at_most(sum(entry.file_size for entry in archive.infolist()), "bytes, unpacked")
    if "xl/workbook.xml" in archive.namelist():
        return None
    files = [
        name for name in archive.namelist() if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")
    ]
    logs = [name for name in files if name.lower().endswith(_LOG_SUFFIXES)] or files
    if len(logs) != 1:
        listing = f": {', '.join(map(repr, logs[:5]))}" if logs else ""
        raise LogError(f"A zip file has to hold one log, and this one holds {len(logs)} files{listing}.")
    return logs[0]


def _read(opener: Callable[[], IO[bytes]]) -> bytes:
    """A large content is first measured without being kept, so that one past the limit takes no memory."""
    with opener() as stream:
        start = stream.read(_UNCHECKED)
        if (size := len(start)) < _UNCHECKED:
            return start
        del start
        while block := stream.read(_BLOCK):
            require_at_most(size := size + len(block), "bytes, unpacked")
    with opener() as stream:
        return stream.read(size)
