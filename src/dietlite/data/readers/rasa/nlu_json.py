"""Rasa's JSON, `{"rasa_nlu_data": {...}}`, and plain lists of examples."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from json.decoder import JSONObject  # type: ignore[attr-defined]
from json.scanner import py_make_scanner  # type: ignore[attr-defined]
from pathlib import Path
from typing import Any

from dietlite.data.readers.collector import Collector, LineError
from dietlite.data.readers.examples import shown
from dietlite.data.readers.jsonl import read_jsonl, read_object
from dietlite.data.readers.rasa.lookups import read_lookup_file
from dietlite.errors import DataError

_OPENING = re.compile(r'"rasa_nlu_data"\s*:|\A\s*\[?\s*\{[^\[\]{}]*"(text|utt|intent|entities)"\s*:')
_LISTS = {  # the kind, and the keys of its name and of its entries
    "entity_synonyms": ("synonym", "value", "synonyms"),
    "regex_features": ("regex", "name", "pattern"),
    "lookup_tables": ("lookup", "name", "elements"),
}


class _Object(dict[str, Any]):
    line: int


def looks_like_json(text: str) -> bool:
    return bool(_OPENING.search(text))


def read_json(path: Path, collector: Collector) -> None:
    try:
        document = _parse(collector.text(path))
    except RecursionError:
        raise DataError("the JSON is nested too deeply") from None
    except ValueError as error:
        if getattr(error, "msg", "") == "Extra data":
            return read_jsonl(path, collector)
        raise LineError(getattr(error, "lineno", 1), f"this is not JSON: {getattr(error, 'msg', error)}") from error
    if isinstance(document, dict) and isinstance(document.get("rasa_nlu_data"), dict):
        return _read_rasa(document["rasa_nlu_data"], path, collector)
    if isinstance(document, dict) and not {"text", "utt"} & set(document):
        raise DataError(f'expected "rasa_nlu_data" or a list of examples, found the keys {shown(list(document))}')
    for line, row in _items(document if isinstance(document, list) else [document], 1):
        with collector.row(line):
            read_object(row, collector)
    return None


def _parse(text: str) -> Any:
    """Each object knows its line. Only the library's Python scanner lets one see where an object begins."""
    breaks = [match.start() for match in re.finditer("\n", text)]

    def parse_object(position: tuple[str, int], strict: bool, scan: Any, *_hooks: Any) -> tuple[_Object, int]:
        pairs, end = JSONObject(position, strict, scan, None, list)
        found = _Object(pairs)
        found.line = bisect_left(breaks, position[1]) + 1
        if len(found) < len(pairs):
            raise LineError(found.line, "this object has a key twice, so one of the values would be lost")
        return found, end

    decoder: Any = json.JSONDecoder()
    decoder.parse_object = parse_object
    decoder.scan_once = py_make_scanner(decoder)
    return decoder.decode(text)


def _items(rows: Any, line: int) -> Iterator[tuple[int, Any]]:
    if not isinstance(rows, list):
        raise LineError(line, f"expected a list, found {shown(rows)}")
    for row in rows:
        yield (line := getattr(row, "line", line)), row


def _read_rasa(data: _Object, path: Path, collector: Collector) -> None:
    for key, rows in data.items():
        if key not in _LISTS and not key.endswith("_examples"):  # the oldest files have intent_examples
            if rows:
                with collector.line(data.line):
                    raise DataError(f"expected common_examples, {', '.join(_LISTS)}; found {key!r}")
            continue
        for line, row in _items(rows or [], data.line):
            with collector.row(line):
                if key in _LISTS:
                    _read_list(row, *_LISTS[key], path, collector)
                else:
                    read_object(row, collector)
                    collector.add_retrieval_intent(collector.corpus.records[-1].example.intent or "")


def _read_list(row: Any, kind: str, name_key: str, entries_key: str, path: Path, collector: Collector) -> None:
    name, entries = (row.get(name_key), row.get(entries_key)) if isinstance(row, dict) else (None, None)
    listed = entries if isinstance(entries, list) else [entries]
    if not all(type(text) in (str, int, float) for text in (name, *listed)):
        raise DataError(f'expected a {kind} with "{name_key}" and "{entries_key}", found {shown(row)}')
    if kind == "lookup" and isinstance(entries, str):
        read_lookup_file(str(name), entries, path, collector)
        return
    for entry in listed:
        collector.add_to_list(kind, str(name), str(entry))
