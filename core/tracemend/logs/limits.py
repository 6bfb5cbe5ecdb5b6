"""How large a log may be. Each limit is checked before the work that it guards."""

from tracemend.errors import LogError

LIMITS = {
    "bytes, unpacked": 2 * 1024**3,
    "rows": 10_000_000,
    "columns": 1_000,
    "cells": 250_000_000,
    "activities": 2_000,
}
XML_DEPTH = 256
"""libxml2's own limit."""


def require_at_most(count: int, what: str, advice: str = "") -> None:
    if count > LIMITS[what]:
        raise LogError(f"The log is past the limit of {LIMITS[what]:,} {what}. {advice}".strip())


def require_shape(rows: int, columns: int) -> None:
    for count, what in ((rows, "rows"), (columns, "columns"), (rows * columns, "cells")):
        require_at_most(count, what)
