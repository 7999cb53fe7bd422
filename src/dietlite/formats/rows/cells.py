"""A table's cell is text. Where labels are lists or objects, it has them as JSON or as Python prints them."""

import ast
import json
import re
import warnings
from typing import Any

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.examples import shown
from dietlite.limits import TEXT_CHARACTERS

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NUMPY_LIST = re.compile(rf"\[(?:\s*+(?:{_QUOTED}|\d++))*+\s*\]")  # ['a' 'b'], which Python would take for ['ab']


def parse_cells(cells: dict[str, Any], collector: Collector) -> dict[str, Any]:
    """Returns a row in which each cell that has a list or an object is parsed. The text stays as it is."""
    roles = collector.columns.roles(cells)
    row = dict(cells)
    for name, cell in cells.items():
        if not isinstance(cell, str) or name in roles.get("text", [])[:1]:
            continue
        if cell.lstrip().startswith(("[", "{")):
            row[name] = _parse(cell.strip())
        if name in roles.get("entities", ()) and isinstance(row[name], str) and cell.strip():
            example = '[{"start": 7, "end": 11, "entity": "city"}]'
            raise DataError(f"expected JSON such as {example} in the column {name}, found {shown(cell)}")
    return row


def _parse(cell: str) -> Any:
    """Returns the cell itself if it is no list or object after all."""
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        if len(cell) > TEXT_CHARACTERS:
            return cell
    source = cell
    if _NUMPY_LIST.fullmatch(cell):
        source = "[" + ",".join(re.findall(rf"{_QUOTED}|\d+", cell)) + "]"
    try:
        with warnings.catch_warnings(action="ignore"):  # of unknown escapes
            return json.loads(json.dumps(ast.literal_eval(source)))  # tuples become lists
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return cell
