"""Writing a table as a new XES document. It is put together column by column, in a tenth of the time of a tree."""

import re
from collections.abc import Collection
from typing import IO
from xml.sax.saxutils import quoteattr

import numpy as np
import pandas as pd

from tracemend.logs.source import CASE, CASE_PREFIX, CONFIDENCE
from tracemend.logs.xes_format import unwritable

_NAMESPACE = "http://www.xes-standard.org/"
_EXTENSIONS = {"concept": "Concept", "time": "Time", "org": "Organizational", "lifecycle": "Lifecycle"}
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_CELLS_PER_WRITE = 500_000


def write_new_xes(table: pd.DataFrame, dates: Collection[str], stream: IO[bytes]) -> None:
    """The table has the standard column names, and each case's rows together."""
    case = pd.factorize(table[CASE])[0]
    opens, closes = np.diff(case, prepend=-1) != 0, np.diff(case, append=-1) != 0
    prefixed = (key for key in table.columns if key.startswith(CASE_PREFIX))
    of_traces = [key for key in prefixed if ((table[key] == table[key].shift()) | opens).all()]
    kinds = dict.fromkeys(dates, "date") | {CONFIDENCE: "float"}

    head = f'<?xml version="1.0" encoding="UTF-8"?>\n<log xmlns="{_NAMESPACE}" xes.version="1.0">\n'
    for prefix, name in _EXTENSIONS.items():
        head += f'\t<extension name="{name}" prefix="{prefix}" uri="{_NAMESPACE}{prefix}.xesext"/>\n'
    stream.write(head.encode())
    for first in range(0, len(table), size := _CELLS_PER_WRITE // table.shape[1] + 1):
        rows = table.iloc[(part := slice(first, first + size))]
        pieces = [
            _where(opens[part], "\t<trace>\n"),
            *(
                _lines(rows[key].where(opens[part], ""), key.removeprefix(CASE_PREFIX), "string", 2)
                for key in of_traces
            ),
            np.full(len(rows), "\t\t<event>\n", object),
            *(_lines(rows[key], key, kinds.get(key, "string"), 3) for key in table.columns if key not in of_traces),
            np.full(len(rows), "\t\t</event>\n", object),
            _where(closes[part], "\t</trace>\n"),
        ]
        stream.write("".join(np.column_stack(pieces).ravel().tolist()).encode())
    stream.write(b"</log>\n")


def _where(marked: np.ndarray, text: str) -> np.ndarray:
    return np.array(["", text], object)[marked.astype(int)]


def _lines(cells: pd.Series, key: str, kind: str, depth: int) -> np.ndarray:
    """For each cell, the line of its attribute. XES has no empty cell, so one without text has no line."""
    codes, texts = pd.factorize(cells)
    opening, lines = "\t" * depth + f"<{kind} key={quoteattr(key)} value=", []
    for text in texts.tolist():
        if text and _NOT_XML.search(key + text):
            raise unwritable(key, text)
        lines.append(text and f"{opening}{quoteattr(text)}/>\n")
    return np.array(lines, object)[codes]
