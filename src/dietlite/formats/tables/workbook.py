"""Excel's xlsx. Every sheet that has a header is read."""

import io
import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from pathlib import Path
from typing import Any, NamedTuple

from dietlite.errors import DataError
from dietlite.formats.archive import CELL_BYTES, Allowance, check_members
from dietlite.formats.collector import Collector
from dietlite.formats.decoding import read_bytes
from dietlite.formats.tables.header import Cell, Row, choose_header, no_header
from dietlite.formats.tables.layouts import read_entity_list, read_intent_columns
from dietlite.formats.tables.table import read_table
from dietlite.limits import SHEET_ROWS

_AS_TYPED = re.compile("general|@|0", re.IGNORECASE)  # the formats that show a number as it was typed
_ADVICE = "Delete stray cells, or save it as CSV"
_NUMBERED_COLUMNS = 26  # up to here an empty column keeps its place, since users may choose columns by number

_Cells = dict[int, dict[int, Cell]]  # by line and column, counted from 1


class _Sheet(NamedTuple):
    name: str
    rows: list[Row]
    is_hidden: bool
    hidden_lines: list[int]


def read_workbook(path: Path, collector: Collector) -> None:
    """Reads each sheet as a table."""
    sheets = _load(read_bytes(path))
    first = len(collector.corpus.records)
    without_header = []
    for sheet in sheets:
        with collector.labelled_file(f"{path}, sheet {sheet.name}"):
            if read_entity_list(sheet.rows, sheet.name, collector):
                continue
            if header := choose_header(sheet.rows, collector):
                _warn_of_hidden(sheet, header.line, collector)
                read_table(header, sheet.rows, collector)
            elif sheet.rows:
                without_header.append(sheet)

    if len(collector.corpus.records) == first:  # beside a table of examples, such a sheet is more likely to be notes
        without_header = [sheet for sheet in without_header if not _read_intent_columns(sheet, path, collector)]
    if without_header and len(without_header) == sum(bool(sheet.rows) for sheet in sheets):
        raise no_header(without_header[0].rows)
    for sheet in without_header:
        collector.warn(f"the sheet {sheet.name!r} is left out: it has no header with a column text")


def _read_intent_columns(sheet: _Sheet, path: Path, collector: Collector) -> bool:
    with collector.file(f"{path}, sheet {sheet.name}"):
        if not read_intent_columns(sheet.rows, collector):
            return False
        _warn_of_hidden(sheet, 0, collector)
    return True


def _warn_of_hidden(sheet: _Sheet, header_line: int, collector: Collector) -> None:
    """Warns of hidden rows and sheets. They are read, since a filter hides rows too."""
    if sheet.is_hidden:
        collector.warn("this sheet is hidden, and is read all the same. Delete it if it must not be used")
    for line in sheet.hidden_lines:
        if line > header_line:
            with collector.line(line):
                collector.tell("a row is hidden, and is read all the same. Delete it if it must not be used")


def _load(content: bytes) -> list[_Sheet]:
    from openpyxl.reader.excel import ExcelReader  # takes a while

    try:
        check_members(zipfile.ZipFile(io.BytesIO(content)), len(content), _ADVICE)
        allowance = Allowance(len(content), _ADVICE)
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions
            reader: Any = ExcelReader(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
            reader.read_manifest()
            reader.read_workbook()
            parts = [relation.target for _, relation in reader.parser.find_sheets()]
            if len(set(parts)) < len(parts):  # one part would be parsed any number of times
                raise DataError("two of its sheets are stored as one. Open and save the workbook")
            reader.read()
            return [_load_sheet(worksheet, allowance) for worksheet in reader.wb.worksheets]
    except DataError:
        raise
    except Exception as error:  # the library's errors have no common base
        raise DataError(f"this is not an xlsx workbook, or it has a password ({error}). Save it as xlsx") from error


def _load_sheet(worksheet: Any, allowance: Allowance) -> _Sheet:
    """Reads the cells with openpyxl's parser. Its `iter_rows` makes up each missing cell, and hides merged ones."""
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import WorkSheetParser

    class Parser(WorkSheetParser):
        def parse_cell(self, element: Any) -> Any:
            fields = super().parse_cell(element)
            if _is_uncomputed(element):
                problem = f"the cell {element.get('r')} has a formula without its result. Open and save the workbook"
                return fields["column"], DataError(problem)
            return fields["column"], "" if fields["value"] is None else _text(ReadOnlyCell(worksheet, **fields))

    cells: _Cells = {}
    with worksheet._get_source() as source:
        parser: Any = Parser(source, worksheet._shared_strings, True, date_formats=worksheet.parent._date_formats)
        for line, row in parser.parse():
            if line > SHEET_ROWS:
                raise DataError(f"the sheet {worksheet.title!r} has a row {line:,}, past the limit of {SHEET_ROWS:,}")
            if filled := {column: cell for column, cell in row if cell}:
                cells.setdefault(line, {}).update(filled)
    _fill_merged(cells, parser.merged_cells.mergeCell if parser.merged_cells else [], allowance)
    hidden = [int(line) for line, row in parser.row_dimensions.items() if row.get("hidden") in ("1", "true")]
    is_hidden = worksheet.sheet_state != "visible"
    return _Sheet(worksheet.title, _rows(cells, allowance), is_hidden, [line for line in hidden if line in cells])


def _fill_merged(cells: _Cells, ranges: list[Any], allowance: Allowance) -> None:
    """Copies a merged cell's value into each of its rows that has other content."""
    lines = sorted(cells)
    for merged in ranges:
        if cell := cells.get(merged.min_row, {}).get(merged.min_col):
            covered = lines[bisect_left(lines, merged.min_row) : bisect_right(lines, merged.max_row)]
            allowance.spend(CELL_BYTES * len(covered))
            for line in covered:
                cells[line][merged.min_col] = cell


def _rows(cells: _Cells, allowance: Allowance) -> list[Row]:
    """Returns the rows in order, all of one width."""
    used = {column for row in cells.values() for column in row}
    columns = sorted(used.union(range(1, min(max(used, default=0), _NUMBERED_COLUMNS))))
    allowance.spend(CELL_BYTES * len(cells) * len(columns))
    allowance.spend(sum(len(str(cell)) for row in cells.values() for cell in row.values()))
    return [Row(line, [row.get(column, "") for column in columns]) for line, row in sorted(cells.items())]


def _is_uncomputed(cell: Any) -> bool:
    """Tells whether a formula has no stored result, as when a script wrote it. An empty string has the type `str`."""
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
