"""JSON lines: `{"text", "intent", "entities": [{"start", "end", "entity"}]}`, or MASSIVE's rows."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from dietlite.data.readers.collector import Collector
from dietlite.data.readers.columns import find_columns, require_chosen
from dietlite.data.readers.corpora.massive import read_massive_row
from dietlite.data.readers.examples import make_example, make_spans, shown
from dietlite.data.readers.inline import parse_inline
from dietlite.errors import DataError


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


def read_object(row: Any, collector: Collector, has_markup: bool = False) -> None:
    """Reads one row. With `has_markup`, its text may mark entities as a table's does."""
    if isinstance(row, dict) and "utt" in row and "text" not in row and not collector.columns:
        read_massive_row(row, collector)
        return
    keys = list(row) if isinstance(row, dict) else []
    columns = find_columns(keys, collector.columns)
    require_chosen(keys, columns, collector.columns)
    fields = {role: row[keys[index]] for role, index in columns.items() if role != "tags"}
    if not isinstance(fields.get("text"), str):
        raise DataError(f'expected an object with a string under "text", found {shown(row)}')
    if type(intent := fields.get("intent")) not in (str, int, type(None)):
        raise DataError(f'expected a name under "intent", found {shown(intent)}')
    used = [columns[role] for role in fields] + [index for index, key in enumerate(keys) if key == "expect"]
    collector.pass_over(*(f"the key {key!r}" for index, key in enumerate(keys) if index not in used))
    name = None if intent is None else str(intent)
    if has_markup and not fields.get("entities"):
        example = parse_inline(fields["text"], name, collector)
    else:
        example = make_example(fields["text"], name, make_spans(fields.get("entities") or [], collector))
    collector.add(replace(example, expect=read_expect(row.get("expect"))))


def read_expect(names: Any) -> tuple[str, ...]:
    """Reads a row's `expect`: the entity types that the bot had asked for, as a list or a single name."""
    if names is None or names == "":
        return ()
    if isinstance(names, str):
        names = [names]
    if not isinstance(names, list) or not all(isinstance(name, str) and name.strip() for name in names):
        raise DataError(f'expected a list of entity types under "expect", found {shown(names)}')
    return tuple(dict.fromkeys(name.strip() for name in names))
