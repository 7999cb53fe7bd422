"""The files of BANKING77 and CLINC150, which have intents and no entities."""

import csv
import json
from pathlib import Path

from dietlite.data.readers.source import Collector, make_example, read_lines
from dietlite.errors import DataError
from dietlite.schema import Example


def read_banking(path: Path) -> list[Example]:
    """CSV under the header `text,category`. A quoted text may have line breaks."""
    collected, rows = Collector(path), csv.reader((f"{line}\n" for line in read_lines(path)), strict=True)
    try:
        if (header := next(rows, [])) != ["text", "category"]:
            raise DataError(f"{path}, line 1: expected the header text,category, found {','.join(header)!r}.")
        for row in filter(None, rows):
            with collected.line(rows.line_num):
                if len(row) != 2 or not row[1].strip():
                    raise DataError(f"expected a text and a category, found {row!r}")
                collected.add(make_example(row[0], row[1], []))
    except csv.Error as error:
        raise DataError(f"{path}, line {rows.line_num}: this is not whole CSV: {error}.") from error
    return collected.examples()


def read_labelled_lines(texts: Path, labels: Path) -> list[Example]:
    collected, columns = Collector(texts), (read_lines(texts), read_lines(labels))
    if len(columns[0]) != len(columns[1]):
        raise DataError(f"{texts} has {len(columns[0])} lines, but {labels} has {len(columns[1])}.")
    for number, (text, label) in enumerate(zip(*columns, strict=True), 1):
        with collected.line(number):
            collected.add(make_example(text, label, []))
    return collected.examples()


def read_clinc(path: Path, part: str) -> list[Example]:
    """JSON with `[text, intent]` pairs under `part`, and those that are out of scope under `oos_` and `part`."""
    try:
        parts = json.loads("\n".join(read_lines(path)))
        return [make_example(text, intent, []) for text, intent in parts[part] + parts[f"oos_{part}"]]
    except (ValueError, KeyError, TypeError, AttributeError, DataError) as error:
        raise DataError(f"{path}: expected [text, intent] pairs under {part} and oos_{part}: {error}.") from error
