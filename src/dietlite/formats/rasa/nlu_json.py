"""Rasa's JSON: `{"rasa_nlu_data": {...}}`."""

from pathlib import Path
from typing import Any, NamedTuple

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.examples import shown
from dietlite.formats.json_nodes import Object, line_of, list_at
from dietlite.formats.rasa.lookups import read_lookup_file
from dietlite.formats.rows.row import read_row


class _List(NamedTuple):
    kind: str
    name_key: str
    entries_key: str


_LISTS = {
    "entity_synonyms": _List("synonym", "value", "synonyms"),
    "regex_features": _List("regex", "name", "pattern"),
    "lookup_tables": _List("lookup", "name", "elements"),
}


def read_rasa_json(data: Object, path: Path, collector: Collector) -> None:
    """Reads what stands under `rasa_nlu_data` in the file at `path`."""
    for key in data:
        if key in _LISTS:
            for row in list_at(data, key):
                with collector.row(line_of(row, data)):
                    _read_list(row, _LISTS[key], path, collector)
        elif key.endswith("_examples"):  # the oldest files have intent_examples
            _read_examples(list_at(data, key), collector)
        elif data[key]:
            with collector.line(line_of(data)):
                raise DataError(f"expected common_examples, {', '.join(_LISTS)}; found {key!r}")


def _read_examples(rows: list[Any], collector: Collector) -> None:
    first = len(collector.corpus.records)
    for row in rows:
        with collector.row(line_of(row, rows)):
            read_row(row, collector)
    for record in collector.corpus.records[first:]:
        collector.add_retrieval_intent(record.example.intent or "")


def _read_list(row: Any, keys: _List, path: Path, collector: Collector) -> None:
    fields = row if isinstance(row, dict) else {}
    name = fields.get(keys.name_key)
    given = fields.get(keys.entries_key)
    entries = given if isinstance(given, list) else [given]
    if not all(type(text) in (str, int, float) for text in (name, *entries)):
        raise DataError(f'expected a {keys.kind} with "{keys.name_key}" and "{keys.entries_key}", found {shown(row)}')
    if keys.kind == "lookup" and isinstance(given, str):
        read_lookup_file(str(name), given, path, collector)
        return
    for entry in entries:
        collector.add_to_list(keys.kind, str(name), str(entry))
