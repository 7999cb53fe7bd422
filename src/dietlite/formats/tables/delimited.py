"""CSV and TSV, with whichever separator their header has."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from dietlite.formats.collector import Collector, LineError
from dietlite.formats.tables.header import HEADER_WITHIN, Header, Row, choose_header, find_header, no_header
from dietlite.formats.tables.layouts import read_entity_list, read_intent_columns
from dietlite.formats.tables.table import read_table
from dietlite.limits import FILE_BYTES

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\0"  # a table of one column has none, so its commas are text
_SEPARATOR_HINT = re.compile(r"\Asep=.(?=[\r\n])")  # a first line for Excel
_OFFSETS = re.compile(r"\s*(\[\s*[{\[(]|\{)")  # how a cell of entities begins


def looks_like_table(text: str) -> bool:
    """Tells whether a text has a header that names the text and a label."""
    found = _header_and_separator(_top_lines(text), {})
    return found is not None and found[0].strength > 1


def read_delimited(path: Path, collector: Collector) -> None:
    """Reads a CSV or TSV file."""
    text = collector.raw_text(path)
    if not text.strip():
        return
    text = _SEPARATOR_HINT.sub("", text, count=1)
    lines = io.StringIO(text, newline="").readlines()
    separator = _find_separator(_top_lines(text), collector.columns.chosen)
    with _cells_of_any_length():
        rows = _tab_rows(lines) if separator == "\t" else _quoted_rows(lines, separator)
        if read_entity_list(rows, path.stem, collector):
            return
        header = choose_header(rows, collector)
        if header is None:
            if read_intent_columns(rows, collector):
                return
            raise no_header(rows)
        if separator != "\t":
            rows = _without_stray_quotes(rows, lines, separator, header, collector)
        rows = _with_leading_spaces(rows, lines, separator, header)
    read_table(header, rows, collector)


def _top_lines(text: str) -> list[str]:
    return [line[:10_000] for line in islice(io.StringIO(text, newline=None), HEADER_WITHIN)]


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _header_and_separator(top: Sequence[str], chosen: Mapping[str, str]) -> tuple[Header, str] | None:
    found = []
    for separator in _SEPARATORS:
        rows = [Row(number, _cells(line, separator)) for number, line in enumerate(top, 1)]
        if header := find_header(rows, chosen):
            found.append((header, separator))
    return max(found, key=lambda pair: (pair[0].strength, len(pair[0].names)), default=None)


def _find_separator(top: Sequence[str], chosen: Mapping[str, str]) -> str:
    """Returns the header's separator. Without a header, it is the one that splits the most lines alike."""
    is_numbered = any(name.isdigit() for name in chosen.values())
    found = None if is_numbered else _header_and_separator(top, chosen)
    if found:
        header, separator = found
        return separator if len(header.names) > 1 else _NO_SEPARATOR
    filled = [line for line in top if line.strip()]
    agreement = {}
    for separator in "\t;|,":  # on a tie the comma loses, since texts have commas too
        widths = Counter(len(_cells(line, separator)) for line in filled)
        agreement[separator] = max((count for width, count in widths.items() if width > 1), default=0)
    is_everywhere = {separator: all(separator in line for line in filled) for separator in agreement}
    fitting = [one for one, count in agreement.items() if count > len(filled) / 2 or is_everywhere[one]]
    return max(fitting, key=agreement.__getitem__, default=_NO_SEPARATOR)


@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    """Lifts the csv module's limit, which would end the whole file. An overlong text is refused later."""
    before = csv.field_size_limit(FILE_BYTES)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _quoted_rows(lines: Sequence[str], separator: str) -> list[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows = []
    line = 1
    try:
        for cells in reader:
            if any(cells):
                rows.append(Row(line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        advice = 'A cell that begins with a quote (") must end with one, and a quote inside it is written twice'
        raise LineError(line, f"this row is not whole CSV: {error}. {advice}") from error
    return rows


def _tab_rows(lines: Sequence[str]) -> list[Row]:
    """Splits TSV into rows.

    Spreadsheets quote it as they do CSV, but most programs do not, and then a quote is text.
    """
    with suppress(LineError):
        rows = _quoted_rows(lines, "\t")
        if not any(_has_tab_and_break(row) for row in rows):
            return rows
    return _unquoted_rows(lines, 1, "\t")


def _has_tab_and_break(row: Row) -> bool:
    return any("\t" in str(cell) and re.search("[\r\n]", str(cell)) for cell in row.cells)


def _unquoted_rows(lines: Sequence[str], first_line: int, separator: str) -> list[Row]:
    filled = ((number, line) for number, line in enumerate(lines, first_line) if line.strip())
    return [Row(number, line.rstrip("\r\n").split(separator)) for number, line in filled]


def _with_source(rows: Sequence[Row], lines: Sequence[str]) -> Iterator[tuple[Row, Sequence[str]]]:
    """Yields each row with the lines that it came from."""
    ends = [row.line for row in rows[1:]] + [len(lines) + 1]
    for row, end in zip(rows, ends, strict=False):
        yield row, lines[row.line - 1 : end - 1]


def _without_stray_quotes(
    rows: Sequence[Row], lines: Sequence[str], separator: str, header: Header, collector: Collector
) -> list[Row]:
    """Splits rows again that stray quotes have merged, and warns of them.

    A quote that begins one text and a quote that ends a later one make a single cell of all rows between them.
    """
    column = header.column("intent")
    if column is None or len(rows) == len(lines):
        return list(rows)
    intents = {row.texts[column] for row in rows if column < len(row.cells)}
    mended = []
    for row, source in _with_source(rows, lines):
        parts = [part for part in _unquoted_rows(source, row.line, separator) if any(part.texts)]
        if len(parts) < 2 or not all(_is_row_by_itself(part, len(header.names), column, intents) for part in parts):
            mended.append(row)
            continue
        with collector.line(row.line):
            if len(parts) > 2 or all(part.texts[column] in intents for part in parts):
                collector.warn(f"the quotes here and in line {parts[-1].line} are read as text, and each line as a row")
                mended += parts
            else:
                collector.warn("a quote joins this line and the next into one row. If it is text, write it twice")
                mended.append(row)
    return mended


def _is_row_by_itself(row: Row, width: int, intent_column: int, intents: set[str]) -> bool:
    if len(row.cells) != width:
        return False
    cell = str(row.cells[intent_column])
    is_known = cell.strip() != "" and cell.strip() in intents
    return is_known or re.fullmatch(r"\w[\w./+-]*", cell) is not None


def _with_leading_spaces(rows: Sequence[Row], lines: Sequence[str], separator: str, header: Header) -> list[Row]:
    """Keeps a text's leading spaces, which offsets count, unless the header has a space after each separator."""
    column = header.column("text")
    if column is None or (header.line and f"{separator} " in lines[header.line - 1]):
        return list(rows)
    exact = []
    for row, source in _with_source(rows, lines):
        cells = list(row.cells)
        may_have_space = source[0].startswith(" ") or f"{separator} " in source[0]
        if may_have_space and any(_OFFSETS.match(str(cell)) for cell in cells):
            spaced = next(csv.reader(source, delimiter=separator), [])
            if len(spaced) == len(cells) > column and spaced[column].lstrip(" ") == cells[column]:
                cells[column] = spaced[column]
        exact.append(Row(row.line, cells))
    return exact
