"""Rows of cells under a header, from CSV or a workbook. MultiATIS++ is such a table, with a column of tags."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from dietlite.errors import DataError
from dietlite.formats.collector import Collector, LineError
from dietlite.formats.columns import plain_name
from dietlite.formats.examples import shown
from dietlite.formats.json_nodes import Object
from dietlite.formats.rows.row import parse_cell, parse_cells, read_row
from dietlite.formats.tables.header import Header, Row

FORMULA = re.compile(r"'*\s*[=+\-@]")  # a spreadsheet would compute it, so writers put an apostrophe before it


def read_table(header: Header, rows: Sequence[Row], collector: Collector) -> None:
    """Reads the rows below the header."""
    _refuse_names_twice(header)
    first = len(collector.corpus.records)
    intent_index = header.column("intent")
    intents = Counter(_text_at(row, intent_index) for row in rows)
    named_width = max(index for index, name in enumerate(header.names) if name) + 1
    joiner = _find_joiner(header, rows) if collector.wants_labels else None
    for row in rows:
        texts = row.texts
        if not any(texts) or row.line == header.line or texts == header.names:  # joined files repeat the header
            continue
        with collector.row(row.line):
            if row.line < header.line:
                _pass_over_title(row, header, intents, collector)
                continue
            if collector.wants_labels and _is_note(row, header):
                collector.tell("a row has neither a text nor a label, and is left out", shown(texts))
                continue
            if len(texts) != named_width:
                _check_width(row, header, named_width, intents, collector)
            for cells in _one_for_each_phrase(_named_cells(row, header, collector), header, joiner, collector):
                read_row(cells, collector, is_table=True)
    if collector.wants_labels and "intent" not in header.roles:
        _require_labels(header, first, collector)


def _text_at(row: Row, index: int | None) -> str:
    return str(row.cells[index]).strip() if index is not None and index < len(row.cells) else ""


def _is_note(row: Row, header: Header) -> bool:
    is_label_studio = "annotation_id" in header.names
    return not is_label_studio and not any(_text_at(row, header.column(role)) for role in header.roles)


def _refuse_names_twice(header: Header) -> None:
    counts = Counter(name.lower() for name in header.names)
    for role, names in header.roles.items():
        if counts[names[0].lower()] > 1 and role != "split":
            raise LineError(header.line, f"two columns are named {names[0]!r}. Rename or delete one")


def _pass_over_title(row: Row, header: Header, intents: Counter[str], collector: Collector) -> None:
    intent = _text_at(row, header.column("intent"))
    if intent and intents[intent] > 1 and _text_at(row, header.column("text")):
        collector.tell(
            f"a row looks like an example, but is left out, since the header is below it in line {header.line}"
        )
    else:
        collector.pass_over(f"line {row.line}, above the header")


def _check_width(row: Row, header: Header, named_width: int, intents: Counter[str], collector: Collector) -> None:
    """Checks for a row that is too wide: a separator in an unquoted text moves the intent one cell to the right."""
    texts = row.texts
    needed = [header.column(role) for role in ("text", "intent", "tags")]
    needed_width = max((index for index in needed if index is not None), default=0) + 1
    notes = [text for text in texts[named_width:] if text]
    own_intent = _text_at(row, header.column("intent"))
    is_shifted = any(intents[note] for note in notes) and intents[own_intent] == 1
    if len(texts) < needed_width or (notes and (len(texts) > len(header.names) or is_shifted)):
        raise DataError(
            f"expected {named_width} cells as in the header, found {len(texts)}: {shown(texts)}. "
            "A text with the separator in it needs quotes"
        )
    if notes:
        collector.tell("a column without a name is taken for notes, and is not used", shown(notes[0]))


def _named_cells(row: Row, header: Header, collector: Collector) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for index, name in enumerate(header.names):
        cell = row.cells[index] if index < len(row.cells) else ""
        if isinstance(cell, DataError) and any(name == names[0] for names in header.roles.values()):
            raise cell
        text = str(cell)
        if name and name not in cells:
            cells[name] = text.removeprefix("'") if FORMULA.match(text) else text
    return parse_cells(cells, collector)


def _find_joiner(header: Header, rows: Sequence[Row]) -> str | None:
    """Returns what stands between the phrases, if the table has a row for each intent and all its phrases in a cell."""
    column = header.column("text")
    if column is None or "intent" not in header.roles:
        return None
    body = [row for row in rows if row.line > header.line and _text_at(row, column)]
    cells = [_text_at(row, column) for row in body]
    is_plural = plain_name(header.names[column]).endswith("s")
    if is_plural and any("|" in cell for cell in cells):
        return "|"
    if len(cells) >= 2 * len({_text_at(row, header.column("intent")) for row in body}):  # a row for each example
        return None
    for joiner in ("|", "\n", ";") if is_plural else ("|",):
        if sum(joiner in cell for cell in cells) >= max(len(cells) / 2, 2 - is_plural):
            return joiner
    return None


def _one_for_each_phrase(cells: Object, header: Header, joiner: str | None, collector: Collector) -> list[Object]:
    """Returns the row, or a copy for each phrase in its cell. Offsets and tags show that a cell is one text."""
    key = header.roles["text"][0] if "text" in header.roles else ""
    has_spans = any(cells[name] != "" for role in ("entities", "tags") for name in _only_for(role, header))
    if not key or not collector.wants_labels or has_spans or "annotation_id" in cells:
        return [cells]
    text = cells[key]
    phrases = parse_cell(text) if re.match(r"\[\s*['\"]", text) else None  # as pandas saves a list
    if not (isinstance(phrases, list) and plain_name(key).endswith("s")):
        phrases = [re.sub(r"^[-•*] ", "", part.strip()) for part in text.split(joiner)] if joiner else [text]
        if len(phrases) < 2:
            if text.count("|") > 1:
                collector.tell("a text with | is read as one example. If it has several, name its column utterances")
            return [cells]
    collector.tell("a cell has several phrases, and each is read as an example", shown(text))
    return [cells | {key: phrase} for phrase in phrases if phrase]


def _only_for(role: str, header: Header) -> list[str]:
    """A column `tag` may have either tags or the intent."""
    return [name for name in header.roles.get(role, ()) if name not in header.roles.get("intent", [])[:1]]


def _require_labels(header: Header, first: int, collector: Collector) -> None:
    """Refuses a table that gave no label though it has other columns. Its intents must be under another name."""
    records = collector.corpus.records[first:]
    known = {name for names in header.roles.values() for name in names}
    others = [name for name in header.names if name and name not in known and plain_name(name) != "id"]
    if records and others and not any(record.is_labelled for record in records):
        raise LineError(
            header.line or 1,
            f"expected a column intent, found {shown(others)}. Rename the one that has them, "
            "or give --columns intent=NAME",
        )
