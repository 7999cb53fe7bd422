"""JSON lines and CSV."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

from dietlite.corpus import Record, Resources
from dietlite.files import to_json
from dietlite.formats.inline import to_inline
from dietlite.formats.tables.table import FORMULA
from dietlite.formats.writers.losses import Losses, has_several_splits
from dietlite.schema import Example

_Row = dict[str, Any]

_NOT_IN_A_CELL = re.compile("[\0\r\ud800-\udfff]|\n\ufeff")
# A spreadsheet that splits at semicolons or tabs would find a formula in the middle of a bare cell.
_NEEDS_QUOTES = re.compile("^[ \ufeff]|[;\t]")


def write_jsonl(records: Sequence[Record], resources: Resources, losses: Losses) -> str:
    """Returns a line for each example, with its split if there are several."""
    losses.note_resources(resources)
    rows = []
    has_splits = has_several_splits(records)
    for record in records:
        row = record.example.to_dict()
        if has_splits and record.part:
            row["split"] = record.part
        rows.append(row)
    return "".join(to_json(row) + "\n" for row in _with_descriptions(rows, resources.descriptions, "description"))


def write_csv(records: Sequence[Record], resources: Resources, losses: Losses) -> str:
    """Returns a table. Entities are marked in the text. Where that cannot be, they are offsets in a further column."""
    losses.note_resources(resources)
    rows = []
    for record in records:
        if _NOT_IN_A_CELL.search(record.example.text + (record.example.intent or "")):
            losses.leave_out(record, "with a control character")
        else:
            rows.append(_cells(record.example) | {"split": record.part or ""})
    rows = _with_descriptions(rows, resources.descriptions, "intent_description")
    header = ["text", "intent"]
    header += [name for name in ("entities", "expect", "intent_description") if any(name in row for row in rows)]
    if has_several_splits(records):
        header.append("split")

    out = io.StringIO()
    plain = csv.writer(out, lineterminator="\n")
    quoted = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_ALL)
    plain.writerow(header)
    for row in rows:
        cells = [not_a_formula(row.get(name, "")) for name in header]
        writer = quoted if any(map(_NEEDS_QUOTES.search, cells)) else plain
        writer.writerow(cells)
    return out.getvalue()


def _with_descriptions(rows: list[_Row], descriptions: Mapping[str, str], own_key: str) -> list[_Row]:
    """Puts each description beside its intent's first example, so that rows without a text are rare."""
    left = dict(descriptions)
    for row in rows:
        if row["intent"] in left:
            row["intent_description"] = left.pop(row["intent"])
    return rows + [{"intent": intent, own_key: description} for intent, description in left.items()]


def _cells(example: Example) -> dict[str, str]:
    cells = {"text": example.text, "intent": example.intent or ""}
    marked = to_inline(example)
    is_like_header = (example.text, example.intent) == ("text", "intent")
    if marked and marked == marked.strip() and not is_like_header and "|" not in marked:
        cells["text"] = marked
    else:
        cells["entities"] = to_json(example.to_dict()["entities"])
    if example.expect:
        cells["expect"] = to_json(list(example.expect))
    return cells


def not_a_formula(cell: str) -> str:
    """Guards a cell against formula injection by a leading apostrophe, which dietlite's reader drops again."""
    return f"'{cell}" if FORMULA.match(cell) else cell
