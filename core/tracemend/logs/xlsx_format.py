"""Workbooks. Text is written as text, so a cell such as =1+1 or 007 shows as it was typed."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import IO, Any

import pandas as pd
import xlsxwriter
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from tracemend.errors import LogError
from tracemend.logs.columns import HEAD_ROWS, header_names, header_row
from tracemend.logs.limits import require_shape
from tracemend.logs.source import Source

MAX_ROWS, _COLUMNS, _CHARACTERS = 1_048_575, 16_384, 32_767


@dataclass(frozen=True, eq=False)
class XlsxSource(Source):
    sheet: str = ""
    header: int = 0
    """The number of rows above the header."""

    def place(self, row: int) -> str:
        return f"row {self.header + row + 2} of the sheet {self.sheet!r}"


def read_xlsx(data: bytes) -> XlsxSource:
    """The sheet that looks most like a log. A formula counts as the value that it last had."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = (sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet)
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        sheet = max(sheets, key=lambda sheet: _header(sheet)[1:])
    except Exception as error:  # calamine passes on whatever its parts raise
        raise LogError(f"The workbook is damaged, or too large ({error}).") from error
    if sheet.end is None:
        raise LogError("The workbook is empty.")
    require_shape(sheet.end[0] + 1, sheet.end[1] + 1)
    at = _header(sheet)[0]
    columns = zip(*sheet.to_python(skip_empty_area=False, preserve_errors=True)[at:], strict=True)
    cells = pd.DataFrame(dict(enumerate(pd.array(_texts(column), "str") for column in columns)))
    while cells.shape[1] > 1 and (cells.iloc[:, -1] == "").all():  # only a title reached that far
        cells = cells.iloc[:, :-1]
    table = cells.iloc[1:].set_axis(header_names(cells.iloc[0]), axis=1).reset_index(drop=True)
    return XlsxSource(table, sheet.name, at)


def _header(sheet: CalamineSheet) -> tuple[int, int, bool]:
    """The header's row, how many of a log's roles it names, and whether the sheet has anything in it."""
    head = [_texts(row) for row in sheet.to_python(skip_empty_area=False, preserve_errors=True, nrows=HEAD_ROWS)]
    return *header_row(head or [[]]), bool(head)


def _texts(cells: Iterable[Any]) -> list[str]:
    def text(cell: Any) -> str:
        if isinstance(cell, CellError):
            return cell.value
        if type(cell) is date:  # to a workbook, a date is its midnight, and one column must have one spelling
            return f"{cell} 00:00:00"
        return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)

    return [cell if type(cell) is str else text(cell) for cell in cells]


def write_xlsx(table: pd.DataFrame, stream: IO[bytes]) -> None:
    texts = [cells for _, cells in table.items() if cells.dtype.kind not in "fiu"]
    if (
        len(table) > MAX_ROWS
        or table.shape[1] > _COLUMNS
        or any((cells.astype("str").str.len() > _CHARACTERS).any() for cells in texts)
    ):
        raise LogError(
            f"An XLSX sheet holds {MAX_ROWS:,} rows, with {_CHARACTERS:,} characters in a cell. Write CSV instead."
        )
    with xlsxwriter.Workbook(stream, {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for column, (name, cells) in enumerate(table.items()):
            sheet.write_string(0, column, str(name), bold)
            numeric = cells.dtype.kind in "fiu"
            write = sheet.write_number if numeric else sheet.write_string
            for row, cell in enumerate((cells if numeric else cells.astype("str")).tolist(), 1):
                if cell == cell and cell != "":  # neither NaN nor empty
                    write(row, column, cell)
