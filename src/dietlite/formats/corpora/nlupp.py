"""The files of NLU++ as published: sentences with any number of intents."""

import json
from pathlib import Path

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.examples import first_of_overlapping, make_example
from dietlite.schema import Span, join_intents


def read_nlupp(path: Path, collector: Collector) -> None:
    """A JSON list of rows with `text`, `intents` and `slots`. The slots' worked-out values are not read."""
    try:
        for row in json.loads(collector.text(path)):
            intent = join_intents(row.get("intents", ()))
            spans = [Span(slot["span"][0], slot["span"][1], name) for name, slot in row.get("slots", {}).items()]
            collector.add(make_example(row["text"], intent, first_of_overlapping(spans)))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise DataError(f"expected a list of rows with text, intents and slots: {error}") from error
