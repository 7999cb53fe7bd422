"""Writes rows of cells as Markdown and as CSV. Whatever a cell holds, it stays text: never markup or a formula."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

Cell = str | float | None

_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+")
_FORMULA_STARTS = ("=", "+", "-", "@")
_NARROWEST_COLUMN = 3  # Markdown's rule under the header has at least three dashes


def printable(text: str) -> str:
    """Replaces line breaks, control characters and lone surrogates with a space."""
    return _CONTROL.sub(" ", text)


def escape(text: str) -> str:
    """Returns the text as one line that Markdown shows literally."""
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def to_markdown(rows: Sequence[Mapping[str, str]]) -> str:
    """Returns a table that is padded, so that it reads in a terminal too. A column without content is left out."""
    columns = [column for column in _columns(rows) if _has_content(rows, column)]
    lines = [[escape(column) for column in columns]]
    for row in rows:
        lines.append([escape(row.get(column, "")) for column in columns])

    widths = [max(_NARROWEST_COLUMN, *map(len, cells)) for cells in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(_markdown_line(cells, widths) for cells in lines)


def to_csv(rows: Sequence[Mapping[str, Cell]]) -> str:
    """Returns the rows as CSV, under a header that has the keys of all of them."""
    output = io.StringIO()
    writer = csv.DictWriter(output, _columns(rows), lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow({column: _without_formula(cell) for column, cell in row.items()})
    return output.getvalue()


def _columns(rows: Sequence[Mapping[str, Cell]]) -> list[str]:
    """Returns all keys, in the order in which they first occur."""
    columns: dict[str, None] = {}
    for row in rows:
        columns |= dict.fromkeys(row)
    return list(columns)


def _has_content(rows: Sequence[Mapping[str, str]], column: str) -> bool:
    return any(row.get(column) for row in rows)


def _markdown_line(cells: Sequence[str], widths: Sequence[int]) -> str:
    padded = [cell.ljust(width) for cell, width in zip(cells, widths, strict=True)]
    return f"| {' | '.join(padded)} |"


def _without_formula(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    if text.lstrip().startswith(_FORMULA_STARTS):
        return f"'{text}"  # a spreadsheet shows what follows an apostrophe as text
    return text
