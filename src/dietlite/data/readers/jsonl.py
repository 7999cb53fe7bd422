"""JSON lines: `{"text", "intent", "entities": [{"start", "end", "entity"}]}`."""

import json
from pathlib import Path

from dietlite.data.readers.source import Collector, make_example, make_span, read_lines
from dietlite.errors import DataError
from dietlite.schema import Example


def read_jsonl(path: Path) -> list[Example]:
    collected = Collector(path)
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            with collected.line(number):
                collected.add(_parse(line))
    return collected.examples()


def _parse(line: str) -> Example:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise DataError(f"expected one JSON object on each line: {getattr(error, 'msg', error)}") from error
    if not isinstance(row, dict) or not isinstance(row.get("text"), str):
        raise DataError('expected an object with a string under "text"')
    intent, entities = row.get("intent"), row.get("entities") or []
    if type(intent) not in (str, int, type(None)):
        raise DataError(f'expected a name under "intent", found {intent!r}')
    if not isinstance(entities, list) or not all(isinstance(entity, dict) for entity in entities):
        raise DataError(f'expected a list of objects under "entities", found {entities!r}')
    spans = [make_span(entity.get("start"), entity.get("end"), entity) for entity in entities]
    return make_example(row["text"], None if intent is None else str(intent), spans)
