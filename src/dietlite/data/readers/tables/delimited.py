"""CSV and TSV, with whichever separator their header has."""

import csv
import io
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from dietlite.data.readers.collector import Collector, LineError
from dietlite.data.readers.tables.table import HEADER_WITHIN, Header, Row, no_header, read_table

_SEPARATORS = ",;\t|"


def find_header(text: str, chosen: Mapping[str, str]) -> tuple[Header, str] | None:
    """With its separator."""
    top = [line[:10_000] for line in islice(io.StringIO(text), HEADER_WITHIN)]
    found = [
        (header, separator)
        for separator in _SEPARATORS
        if (header := Header.find(enumerate((_cells(line, separator) for line in top), 1), chosen))
    ]
    return max(found, key=lambda pair: (len(pair[0].columns), len(pair[0].names)), default=None)


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def read_delimited(path: Path, collector: Collector) -> None:
    text = collector.text(path)
    if not text.strip():
        return
    if not (found := find_header(text, collector.columns)):
        raise no_header([(number, [line]) for number, line in enumerate(text.split("\n", HEADER_WITHIN), 1)])
    header, separator = found
    if len(header.names) == 1:  # its commas are text
        separator = "\0"
    read_table(header, _tab_rows(text) if separator == "\t" else _quoted_rows(text, separator), collector)


def _quoted_rows(text: str, separator: str) -> Iterator[Row]:
    reader, line = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        advice = 'A cell that begins with " must end with one, and a " inside it is written twice'
        raise LineError(line, f"this row is not whole CSV: {error}. {advice}") from error


def _tab_rows(text: str) -> list[Row]:
    """Spreadsheets quote TSV as they do CSV, but most programs do not, and then a quote is text."""
    with suppress(LineError):
        rows = list(_quoted_rows(text, "\t"))
        if not any("\t" in str(cell) and "\n" in str(cell) for _, cells in rows for cell in cells):
            return rows
    return [(number, line.split("\t")) for number, line in enumerate(text.split("\n"), 1)]
