"""Writes rows of cells as Markdown, LaTeX and CSV. Whatever a cell holds stays text: never markup or a formula."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

Cell = str | float | None

LATEX_HEADER = r"""% These tables need \usepackage{booktabs}. With graphicx too, wide ones shrink to fit.
\providecommand{\resizebox}[3]{#3}"""

_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+")
_FORMULA_STARTS = ("=", "+", "-", "@")
_NARROWEST_COLUMN = 3  # Markdown's rule under the header has at least three dashes
_LATEX_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "{}$&#_%"},
        **{character: f"{{{character}}}" for character in "[]*"},  # at a row's start, they would belong to the \\ above
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "±": r"$\pm$",
        "−": "$-$",
        "×": r"$\times$",
        "★": r"$\star$",
    }
)


class Table(NamedTuple):
    """Rows of plain text by column, and what they show."""

    rows: Sequence[Mapping[str, str]]
    caption: str


def mean_and_spread(values: Sequence[float]) -> str:
    """Returns a cell such as `90.00 ± 1.50`, with the sample standard deviation if there are several values."""
    if not values:
        return ""
    if len(values) == 1:
        return f"{values[0]:.2f}"
    return f"{fmean(values):.2f} ± {stdev(values):.2f}"


def printable(text: str) -> str:
    """Replaces line breaks, control characters and lone surrogates with a space."""
    return _CONTROL.sub(" ", text)


def escape(text: str) -> str:
    """Returns the text as one line that Markdown shows literally."""
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def to_markdown(rows: Sequence[Mapping[str, str]]) -> str:
    """Returns a table that is padded, so that it reads in a terminal too. A column without content is left out."""
    columns = _filled_columns(rows)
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


def _filled_columns(rows: Sequence[Mapping[str, str]]) -> list[str]:
    """Returns the columns in which some row has content."""
    return [column for column in _columns(rows) if any(row.get(column) for row in rows)]


def _columns(rows: Sequence[Mapping[str, Cell]]) -> list[str]:
    """Returns all keys, in the order in which they first occur."""
    columns: dict[str, None] = {}
    for row in rows:
        columns |= dict.fromkeys(row)
    return list(columns)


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


def escape_latex(text: str) -> str:
    """Returns the text as one line that LaTeX prints literally."""
    escaped = printable(text).translate(_LATEX_ESCAPES)
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would become a dash


def latex_comment(text: str) -> str:
    """Returns the text as one line that LaTeX passes over."""
    return f"% {printable(text)}"


def to_latex(table: Table) -> str:
    """Returns a floating table in the style of booktabs. A column without content is left out."""
    columns = _filled_columns(table.rows)
    lines = [
        r"\begin{table*}",
        r"\centering\small",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'l' * len(columns)}}}",
        r"\toprule",
        _latex_line(columns),
        r"\midrule",
    ]
    for row in table.rows:
        lines.append(_latex_line(row.get(column, "") for column in columns))
    lines += [r"\bottomrule", r"\end{tabular}}", rf"\caption{{{escape_latex(table.caption)}}}", r"\end{table*}"]
    return "\n".join(lines)


def _latex_line(cells: Iterable[str]) -> str:
    escaped = " & ".join(map(escape_latex, cells))
    if escaped.startswith("("):  # booktabs would take it for an option of the rule above
        escaped = "{}" + escaped
    return escaped + r" \\"
