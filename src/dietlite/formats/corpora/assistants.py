"""The files of HINT3 and RESTAURANTS-8K as published: what real and paid users wrote to assistants."""

import csv
import io
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.examples import first_of_overlapping, make_example
from dietlite.schema import FALLBACK, Span
from dietlite.text.tokenizer import has_tokens

HINT3_OUT_OF_SCOPE = "NO_NODES_DETECTED"


def read_hint3(path: Path, collector: Collector) -> None:
    """CSV under the header `sentence,label`. A message that is out of scope gets the intent `nlu_fallback`."""
    try:
        for row in csv.DictReader(io.StringIO(collector.text(path)), strict=True):
            intent = FALLBACK if row["label"] == HINT3_OUT_OF_SCOPE else row["label"]
            collector.add(make_example(row["sentence"], intent, []))
    except (csv.Error, KeyError) as error:
        raise DataError(f"expected CSV with the columns sentence and label: {error}") from error


def read_restaurants(path: Path, collector: Collector) -> None:
    """A JSON list of turns, with their slots and those that the bot had requested. A blank turn is left out."""
    try:
        for turn in json.loads(collector.text(path)):
            text = turn["userInput"]["text"]
            if has_tokens(text):
                example = make_example(text, None, first_of_overlapping(map(_to_span, turn.get("labels", []))))
                collector.add(replace(example, expect=tuple(turn.get("context", {}).get("requestedSlots", ()))))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DataError(f"expected a list of turns with userInput and labels: {error}") from error


def _to_span(label: dict[str, Any]) -> Span:
    """A start of 0 is not written."""
    return Span(label["valueSpan"].get("startIndex", 0), label["valueSpan"]["endIndex"], label["slot"])
