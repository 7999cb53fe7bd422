"""Rows of cells under a header, from CSV or a workbook. MultiATIS++ is such a table, with a column of tags."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from dietlite.data.readers.collector import Collector, LineError
from dietlite.data.readers.columns import find_columns, require_chosen
from dietlite.data.readers.examples import make_example, make_spans, shown
from dietlite.data.readers.inline import parse_inline
from dietlite.data.readers.tagged import split_words, tagged_spans
from dietlite.errors import DataError
from dietlite.schema import Example

HEADER_WITHIN = 50  # rows
FORMULA = re.compile(r"'*\s*[=+\-@]")  # a spreadsheet would compute it, so writers put an apostrophe before it

Row = tuple[int, Sequence[str | DataError]]  # its line and its cells; an error stands for a cell that is no text


@dataclass(frozen=True)
class Header:
    line: int
    names: list[str]
    columns: dict[str, int]  # text, and some of intent, tags and entities

    @classmethod
    def find(cls, rows: Iterable[Row], chosen: Mapping[str, str]) -> Self | None:
        """The first of the rows that names the most columns, so that a title above it is not taken for it."""
        headers = []
        for line, cells in rows:
            names = [str(cell).strip() for cell in cells]
            headers.append(cls(line, names, find_columns(names, chosen)))
        return max((one for one in headers if "text" in one.columns), key=lambda one: len(one.columns), default=None)


def no_header(rows: Sequence[Row]) -> DataError:
    line, cells = next(((line, cells) for line, cells in rows if any(cells)), (1, []))
    return LineError(line, f"expected a header with the columns text and intent, found {shown(list(map(str, cells)))}")


def read_table(header: Header, rows: Iterable[Row], collector: Collector) -> None:
    require_chosen(header.names, header.columns, collector.columns)
    others = [name for index, name in enumerate(header.names) if name and index not in header.columns.values()]
    if twice := [name for name in others if name.lower() in (header.names[i].lower() for i in header.columns.values())]:
        raise LineError(header.line, f"two columns are named {twice[0]!r}. Rename or delete one")
    collector.pass_over(*(f"the column {name!r}" for name in others))
    before = len(collector.corpus.records)
    for line, cells in rows:
        texts = [str(cell).strip() for cell in cells]
        if any(texts) and line < header.line:
            collector.pass_over(f"line {line}, above the header")
        elif any(texts) and texts != header.names:  # joined files repeat it
            with collector.row(line):
                collector.add(_example(header, cells, collector))
    found = [record.example for record in collector.corpus.records[before:]]
    if others and "intent" not in header.columns and not any(example.entities for example in found):
        raise LineError(header.line, f"expected a column intent, found {shown(others)}. Rename the one that has them")


def _example(header: Header, cells: Sequence[str | DataError], collector: Collector) -> Example:
    last_named = max(index for index, name in enumerate(header.names) if name)
    last_needed = max(index for role, index in header.columns.items() if role != "entities")
    if len(cells) <= last_needed or any(str(cell).strip() for cell in cells[last_named + 1 :]):
        raise DataError(
            f"expected {last_named + 1} cells as in the header, found {len(cells)}: {shown(list(map(str, cells)))}. "
            "A text with the separator in it needs quotes"
        )
    values = {role: _text(cells[index]) for role, index in header.columns.items() if index < len(cells)}
    text, intent = values["text"], values.get("intent")
    if values.get("entities", "").strip():  # offsets count in the text as it stands
        return make_example(text, intent, make_spans(_json(values["entities"]), collector))
    text = text.strip()
    if "tags" in values:
        return make_example(text, intent, tagged_spans(text, split_words(text), values["tags"].split()))
    return parse_inline(text, intent, collector)


def _text(cell: str | DataError) -> str:
    if isinstance(cell, DataError):
        raise cell
    return cell.removeprefix("'") if FORMULA.match(cell) else cell


def _json(cell: str) -> object:
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        example = '[{"start": 7, "end": 11, "entity": "city"}]'
        raise DataError(f"expected JSON such as {example} in the column entities, found {shown(cell)}") from None
