"""Writes rows of cells as a LaTeX table. Whatever a cell holds, it stays text: never a command."""

import re
from collections.abc import Iterable

from dietlite.evaluation.reports.tables import Table, filled_columns, printable

PREAMBLE = r"% These tables need \usepackage{booktabs}."

_ESCAPES = str.maketrans(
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
        "★": r"$\star$",
    }
)


def escape_latex(text: str) -> str:
    """Returns the text as one line that LaTeX prints literally."""
    escaped = printable(text).translate(_ESCAPES)
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would become a dash


def comment(text: str) -> str:
    """Returns the text as one line that LaTeX passes over."""
    return f"% {printable(text)}"


def to_latex(table: Table) -> str:
    """Returns a floating table in the style of booktabs. A column without content is left out."""
    columns = filled_columns(table.rows)
    lines = [
        r"\begin{table*}",
        r"\centering\small",
        rf"\begin{{tabular}}{{{'l' * len(columns)}}}",
        r"\toprule",
        _line(columns),
        r"\midrule",
    ]
    for row in table.rows:
        lines.append(_line(row.get(column, "") for column in columns))
    lines += [r"\bottomrule", r"\end{tabular}", rf"\caption{{{escape_latex(table.caption)}}}", r"\end{table*}"]
    return "\n".join(lines)


def _line(cells: Iterable[str]) -> str:
    escaped = " & ".join(map(escape_latex, cells))
    if escaped.startswith("("):  # booktabs would take it for an option of the rule above
        escaped = "{}" + escaped
    return escaped + r" \\"
