"""Excel's xlsx. Every sheet that has a header is read."""

import io
import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from defusedxml.ElementTree import iterparse

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.decoding import read_bytes
from dietlite.formats.tables.header import Cell, Header, Row, choose_header, no_header
from dietlite.formats.tables.table import read_table
from dietlite.limits import FILE_BYTES

_AS_TYPED = re.compile("general|@|0", re.IGNORECASE)  # the formats that show a number as it was typed
_WIDEST = 256  # columns


@dataclass
class _Sheet:
    name: str
    is_hidden: bool
    cells: dict[int, list[Cell]] = field(default_factory=dict)  # by line, for the rows that are not empty
    hidden_lines: list[int] = field(default_factory=list)

    def rows(self) -> list[Row]:
        """Returns the rows in order, all of one width."""
        width = max(map(len, self.cells.values()), default=0)
        return [Row(line, cells + [""] * (width - len(cells))) for line, cells in sorted(self.cells.items())]

    def put(self, line: int, column: int, cell: Cell) -> None:
        """Sets a cell. Columns count from 1."""
        if column <= _WIDEST:
            cells = self.cells.setdefault(line, [])
            cells += [""] * (column - len(cells))
            cells[column - 1] = cell


def read_workbook(path: Path, collector: Collector) -> None:
    """Reads each sheet as a table."""
    sheets = _load(read_bytes(path))
    without_header = []
    for sheet in sheets:
        with collector.labelled_file(f"{path}, sheet {sheet.name}"):
            rows = sheet.rows()
            if header := choose_header(rows, collector):
                _warn_of_hidden(sheet, header, collector)
                read_table(header, rows, collector)
            else:
                without_header.append(sheet)
    filled = [sheet for sheet in without_header if sheet.cells]
    if len(without_header) == len(sheets):
        raise no_header(filled[0].rows() if filled else [])
    for sheet in filled:
        collector.warn(f"the sheet {sheet.name!r} is left out: it has no header with a column text")


def _warn_of_hidden(sheet: _Sheet, header: Header, collector: Collector) -> None:
    """A filter hides rows too, so being hidden does not show that they are unwanted."""
    if sheet.is_hidden:
        collector.warn("this sheet is hidden, and is read all the same. Delete it if it must not be used")
    for line in sheet.hidden_lines:
        if line in sheet.cells and line > header.line:
            with collector.line(line):
                collector.tell("a row is hidden, and is read all the same. Delete it if it must not be used")


def _load(content: bytes) -> list[_Sheet]:
    from openpyxl import load_workbook  # takes a while

    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()) > FILE_BYTES:
            raise DataError(f"unpacked, it is larger than the limit of {FILE_BYTES // 10**6} MB. Save it as CSV")
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions
            book = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return [_load_sheet(worksheet) for worksheet in book.worksheets]
    except DataError:
        raise
    except Exception as error:  # the library's errors have no common base
        raise DataError(f"this is not an xlsx workbook, or it has a password ({error}). Save it as xlsx") from error


def _load_sheet(worksheet: Any) -> _Sheet:
    sheet = _Sheet(worksheet.title, is_hidden=worksheet.sheet_state != "visible")
    worksheet.reset_dimensions()  # some programs record a wrong size
    for line, row in enumerate(worksheet.iter_rows(), 1):
        for column, cell in enumerate(row[:_WIDEST], 1):
            if cell.value is not None:
                sheet.put(line, column, _text(cell))
    _read_layout(worksheet, sheet)
    return sheet


def _read_layout(worksheet: Any, sheet: _Sheet) -> None:
    """The library's streaming mode hides merged cells, hidden rows and formulas, so they come from the sheet's XML."""
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

    merged = []
    with worksheet._get_source() as source:
        for _, element in iterparse(source):
            kind = element.tag.rpartition("}")[2]
            if kind == "c" and element.get("r") and _is_uncomputed(element):
                problem = f"the cell {element.get('r')} has a formula without its result. Open and save the workbook"
                sheet.put(*coordinate_to_tuple(element.get("r")), DataError(problem))
            elif kind == "mergeCell":
                merged.append(range_boundaries(element.get("ref")))
            elif kind == "row":
                if element.get("hidden") in ("1", "true") and element.get("r"):
                    sheet.hidden_lines.append(int(element.get("r")))
                element.clear()

    lines = sorted(sheet.cells)
    for column, top, _, bottom in merged:
        if column and top and bottom and column <= len(sheet.cells.get(top, ())):
            for line in lines[bisect_left(lines, top) : bisect_right(lines, bottom)]:
                sheet.put(line, column, sheet.cells[top][column - 1])


def _is_uncomputed(cell: Any) -> bool:
    """A script that writes a formula stores no result. A formula that gives an empty string has the type `str`."""
    parts = {child.tag.rpartition("}")[2]: child.text for child in cell}
    return "f" in parts and not parts.get("v") and cell.get("t") != "str"


def _text(cell: Any) -> Cell:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if cell.data_type != "e" and isinstance(value, str):
        return value.replace("_x000D_", "\r")
    if isinstance(value, int | float) and _AS_TYPED.fullmatch(cell.number_format):
        return f"{value:.15g}"
    return DataError(
        f"the cell {cell.coordinate} holds a date, an amount or a formula's error ({value}), not what was typed. "
        "Format the column as text, and type it again"
    )
