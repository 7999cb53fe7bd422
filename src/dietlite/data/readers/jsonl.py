"""JSON lines: `{"text", "intent", "entities": [{"start", "end", "entity"}]}`, or MASSIVE's rows."""

import json
from pathlib import Path
from typing import Any

from dietlite.data.readers.collector import Collector
from dietlite.data.readers.examples import make_example, make_spans, shown
from dietlite.data.readers.massive import read_massive_row
from dietlite.errors import DataError

_KEYS = ("text", "intent", "entities")


def read_jsonl(path: Path, collector: Collector) -> None:
    for number, line in enumerate(collector.lines(path), 1):
        if line.strip():
            with collector.row(number):
                read_object(_parse(line), collector)


def _parse(line: str) -> Any:
    try:
        return json.loads(line)
    except RecursionError:
        raise DataError("the JSON is nested too deeply") from None
    except ValueError as error:
        raise DataError(f"expected one JSON object on each line: {getattr(error, 'msg', error)}") from error


def read_object(row: Any, collector: Collector) -> None:
    if isinstance(row, dict) and "utt" in row and "text" not in row:
        return read_massive_row(row, collector)
    if isinstance(row, dict):
        row = {key.lower() if key.lower() in _KEYS and key.lower() not in row else key: row[key] for key in row}
    if not isinstance(row, dict) or not isinstance(row.get("text"), str):
        raise DataError(f'expected an object with a string under "text", found {shown(row)}')
    intent_key = "label" if "intent" not in row and isinstance(row.get("label"), str) else "intent"
    if type(intent := row.get(intent_key)) not in (str, int, type(None)):
        raise DataError(f'expected a name under "intent", found {shown(intent)}')
    collector.pass_over(*(f"the key {key!r}" for key in row if key not in (*_KEYS, intent_key)))
    spans = make_spans(row.get("entities") or [], collector)
    return collector.add(make_example(row["text"], None if intent is None else str(intent), spans))
