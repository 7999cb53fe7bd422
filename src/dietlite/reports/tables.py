"""Rows of cells as Markdown and as CSV. Whatever a cell holds, it stays text."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+")


def printable(text: str) -> str:
    return _CONTROL.sub(" ", text)


def escape(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def to_markdown(rows: Sequence[Mapping[str, str]]) -> str:
    """Padded, so that it reads in a terminal too. A column without any content is left out."""
    columns = [key for key in dict.fromkeys(key for row in rows for key in row) if any(row.get(key) for row in rows)]
    grid = [
        [escape(cell) for cell in line] for line in (columns, *([row.get(key, "") for key in columns] for row in rows))
    ]
    widths = [max(3, *map(len, column)) for column in zip(*grid, strict=True)]
    grid.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in grid)


def to_csv(rows: Sequence[Mapping[str, str | float | None]]) -> str:
    out = io.StringIO()
    writer = csv.DictWriter(out, list(dict.fromkeys(key for row in rows for key in row)), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _no_formula(cell) for key, cell in row.items()} for row in rows)
    return out.getvalue()


def _no_formula(cell: str | float | None) -> str | float | None:
    if not isinstance(cell, str):
        return cell
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
