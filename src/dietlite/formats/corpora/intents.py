"""The files of BANKING77 and CLINC150 as published. Unlike a user's table, they have no markup and are not trimmed."""

import csv
import io
import json
from pathlib import Path

from dietlite.errors import DataError
from dietlite.formats.collector import Collector, LineError
from dietlite.formats.examples import make_example


def read_banking(path: Path, collector: Collector) -> None:
    """Reads CSV under the header `text,category`. A quoted text may have line breaks."""
    rows = csv.reader(io.StringIO(collector.text(path)), strict=True)
    try:
        if (header := next(rows, [])) != ["text", "category"]:
            raise LineError(1, f"expected the header text,category, found {','.join(header)!r}")
        for row in filter(None, rows):
            with collector.row(rows.line_num):
                if len(row) != 2 or not row[1].strip():
                    raise DataError(f"expected a text and a category, found {row!r}")
                collector.add(make_example(row[0], row[1], []))
    except csv.Error as error:
        raise LineError(rows.line_num, f"this is not whole CSV: {error}") from error


def read_clinc(path: Path, collector: Collector) -> None:
    """Reads the `[text, intent]` pairs under each split's name. Those out of scope are under `oos_train` and so on."""
    try:
        parts = json.loads(collector.text(path))
        for key, part in {"train": "train", "val": "valid", "test": "test"}.items():
            for text, intent in parts[key] + parts[f"oos_{key}"]:
                collector.add(make_example(text, intent, []), part)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DataError(f"expected [text, intent] pairs under train, oos_train and so on: {error}") from error
