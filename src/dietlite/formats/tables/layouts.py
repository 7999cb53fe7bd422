"""Tables that have no row for each example: a column for each intent, and Watson's list of entities."""

from collections.abc import Sequence

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.decoding import plain_line_ends
from dietlite.formats.inline import parse_inline
from dietlite.formats.services import watson
from dietlite.formats.tables.header import Cell, Row, find_header

_MOST_WORDS = 5  # in an intent's name


def read_entity_list(rows: Sequence[Row], name: str, collector: Collector) -> bool:
    """Reads the rows if they are entities' values, and tells whether they were. `name` is the file's or sheet's."""
    header = find_header(rows, {})
    if collector.columns.chosen or not collector.wants_labels or (header and header.strength > 1):
        return False
    entries = {row.line: list(filter(None, row.texts)) for row in rows if any(row.texts)}
    if not watson.is_entity_table(list(entries.values()), name):
        return False
    watson.read_entity_table(entries, collector)
    return True


def read_intent_columns(rows: Sequence[Row], collector: Collector) -> bool:
    """Reads the rows if each column has an intent's name above its examples, and tells whether it has."""
    top = next((index for index, row in enumerate(rows) if sum(map(bool, row.texts)) > 1), None)  # below any title
    if top is None or collector.columns.chosen or not collector.wants_labels:
        return False
    header, body = rows[top], rows[top + 1 :]
    columns: list[list[tuple[int, Cell]]] = [[] for _ in range(max(len(row.cells) for row in rows))]
    for row in body:
        for column, cell in zip(columns, row.cells, strict=False):
            if str(cell).strip():
                column.append((row.line, cell))
    names = header.texts + [""] * (len(columns) - len(header.cells))
    named = [(name, column) for name, column in zip(names, columns, strict=True) if name or column]
    if not _are_intents([(name, [str(cell) for _, cell in column]) for name, column in named]):
        return False

    with collector.line(header.line):
        collector.warn(
            "no column is named text, so each is read as an intent's name above its examples. "
            "If that is wrong, give --columns text=NAME,intent=NAME"
        )
        collector.pass_over(*(f"line {row.line}, above the header" for row in rows[:top]))
        for name, column in named:
            if not column:
                collector.tell("an intent has no examples", name)
            for line, cell in column:
                with collector.row(line):
                    if isinstance(cell, DataError):
                        raise cell
                    collector.add(parse_inline(plain_line_ends(cell).strip(), name, collector))
    return True


def _are_intents(columns: list[tuple[str, list[str]]]) -> bool:
    """Tells whether each column is an intent. Labels repeat, ids have no words, and two equal columns may be an FAQ."""
    filled = [texts for _, texts in columns if texts]
    if len(filled) < 2 or (len(filled) == 2 and len(filled[0]) == len(filled[1])):
        return False
    if not all(0 < len(name.split()) <= _MOST_WORDS for name, _ in columns):
        return False
    are_varied = all(len(set(texts)) >= 0.8 * len(texts) for texts in filled)
    are_words = all(any(character.isalpha() for text in texts for character in text) for texts in filled)
    phrases = sum(" " in text or not text.isascii() for texts in filled for text in texts)
    return are_varied and are_words and phrases > sum(map(len, filled)) / 2
