"""Excel's xlsx. Every sheet that has a header is read."""

import io
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

from dietlite.data.limits import FILE_BYTES
from dietlite.data.readers.collector import Collector
from dietlite.data.readers.decoding import read_bytes
from dietlite.data.readers.tables.table import HEADER_WITHIN, Header, Row, no_header, read_table
from dietlite.errors import DataError

_AS_TYPED = re.compile("general|@|0", re.IGNORECASE)  # the formats that show a number as it was typed
_WIDEST = 256  # columns


def read_workbook(path: Path, collector: Collector) -> None:
    sheets = _load(read_bytes(path))
    headers = {name: Header.find(rows[:HEADER_WITHIN], collector.columns) for name, rows in sheets.items()}
    if not any(headers.values()):
        raise no_header([row for rows in sheets.values() for row in rows[:HEADER_WITHIN]])
    for name, header in headers.items():
        if header:
            with collector.file(f"{path}, sheet {name}"):
                read_table(header, sheets[name], collector)
        elif sheets[name]:
            collector.warn(f"the sheet {name!r} is not read: it has no header with a column text")


def _load(content: bytes) -> dict[str, list[Row]]:
    from openpyxl import load_workbook  # takes a while

    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()) > FILE_BYTES:
            raise DataError(f"unpacked, it is larger than the limit of {FILE_BYTES // 10**6} MB. Save it as CSV")
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions
            book = load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return {sheet.title: _rows(sheet) for sheet in book.worksheets}
    except DataError:
        raise
    except Exception as error:  # the library's errors have no common base
        raise DataError(f"this is not an xlsx workbook, or it has a password ({error}). Save it as xlsx") from error


def _rows(sheet: Any) -> list[Row]:
    sheet.reset_dimensions()  # some programs record a wrong size
    filled = ((line, row[:_WIDEST]) for line, row in enumerate(sheet.iter_rows(), 1) if row)
    rows = [(line, list(map(_text, row))) for line, row in filled if any(cell.value is not None for cell in row)]
    width = max((len(cells) for _, cells in rows), default=0)
    return [(line, cells + [""] * (width - len(cells))) for line, cells in rows]


def _text(cell: Any) -> str | DataError:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if cell.data_type != "e" and isinstance(value, str):
        return re.sub(r"(_x000D_|\r)\n?", "\n", value)
    if isinstance(value, int | float) and _AS_TYPED.fullmatch(cell.number_format):
        return f"{value:.15g}"
    return DataError(
        f"the cell {cell.coordinate} holds a date, an amount or a formula's error ({value}), not what was typed. "
        "Format the column as text, and type it again"
    )
