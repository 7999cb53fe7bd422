"""The files of NLU++ as published: sentences with any number of intents."""

import json
from pathlib import Path

from dietlite.data.readers.collector import Collector
from dietlite.data.readers.examples import make_example
from dietlite.errors import DataError
from dietlite.schema import INTENT_JOINER, Span


def read_nlupp(path: Path, collector: Collector) -> None:
    """A JSON list of rows with `text`, `intents` and `slots`. The slots' worked-out values are not read."""
    try:
        for row in json.loads(collector.text(path)):
            intent = INTENT_JOINER.join(sorted(row.get("intents", ())))
            spans: list[Span] = []
            for name, slot in row.get("slots", {}).items():
                span = Span(slot["span"][0], slot["span"][1], name)
                if not any(span.overlaps(other) for other in spans):  # of the few that overlap, the first is kept
                    spans.append(span)
            collector.add(make_example(row["text"], intent, spans))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise DataError(f"expected a list of rows with text, intents and slots: {error}") from error
