"""The benchmarks' files as published. Unlike a user's table, they have no markup and are not trimmed."""

import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from dietlite.errors import DataError
from dietlite.formats.collector import Collector, LineError
from dietlite.formats.examples import PART_NAMES, check_example, check_length, make_example, shown
from dietlite.schema import FALLBACK, Span, join_intents
from dietlite.text.tokenizer import has_tokens

HINT3_OUT_OF_SCOPE = "NO_NODES_DETECTED"
_MASSIVE_SLOT = re.compile(r"\[([^\[\]:]+):([^\[\]]+)\]")


def read_banking(path: Path, collector: Collector) -> None:
    """Reads BANKING77's CSV, under the header `text,category`. A quoted text may have line breaks."""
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
    """Reads CLINC150's `[text, intent]` pairs by split. Those out of scope are under `oos_train` and so on."""
    with _expecting("[text, intent] pairs under train, oos_train and so on"):
        parts = json.loads(collector.text(path))
        for key, part in {"train": "train", "val": "valid", "test": "test"}.items():
            for text, intent in parts[key] + parts[f"oos_{key}"]:
                collector.add(make_example(text, intent, []), part)


def read_hint3(path: Path, collector: Collector) -> None:
    """Reads HINT3's CSV. A message that is out of scope gets the intent `nlu_fallback`."""
    with _expecting("CSV with the columns sentence and label"):
        for row in csv.DictReader(io.StringIO(collector.text(path)), strict=True):
            intent = FALLBACK if row["label"] == HINT3_OUT_OF_SCOPE else row["label"]
            collector.add(make_example(row["sentence"], intent, []))


def read_restaurants(path: Path, collector: Collector) -> None:
    """Reads RESTAURANTS-8K's turns, with the slots that the bot had requested. A blank turn is left out."""
    with _expecting("a list of turns with userInput and labels"):
        for turn in json.loads(collector.text(path)):
            spans = []
            for label in turn.get("labels", []):
                offsets = label["valueSpan"]
                spans.append(Span(offsets.get("startIndex", 0), offsets["endIndex"], label["slot"]))
            if has_tokens(turn["userInput"]["text"]):
                example = check_example(turn["userInput"]["text"], None, _first_of_overlapping(spans))
                collector.add(replace(example, expect=tuple(turn.get("context", {}).get("requestedSlots", ()))))


def read_nlupp(path: Path, collector: Collector) -> None:
    """Reads the rows of NLU++, with any number of intents. The slots' worked-out values are not read."""
    with _expecting("a list of rows with text, intents and slots"):
        for row in json.loads(collector.text(path)):
            intent = join_intents(row.get("intents", ()))
            spans = [Span(slot["span"][0], slot["span"][1], name) for name, slot in row.get("slots", {}).items()]
            collector.add(make_example(row["text"], intent, _first_of_overlapping(spans)))


@contextmanager
def _expecting(layout: str) -> Iterator[None]:
    try:
        yield
    except (csv.Error, ValueError, LookupError, TypeError, AttributeError) as error:
        raise DataError(f"expected {layout}: {error}") from error


def _first_of_overlapping(spans: list[Span]) -> list[Span]:
    """Leaves out each span that overlaps one that is kept, since users cannot mend a published corpus."""
    kept: list[Span] = []
    for span in spans:
        if not any(span.overlaps(other) for other in kept):
            kept.append(span)
    return kept


def read_massive_row(row: dict[str, Any], collector: Collector) -> None:
    """Adds a row of MASSIVE, whose `annot_utt` is its `utt` with marks such as `[date : tomorrow]`."""
    text = row["utt"]
    intent = row.get("intent")
    marked = row.get("annot_utt", text)
    if not (isinstance(text, str) and isinstance(marked, str)) or type(intent) not in (str, int):
        raise DataError('expected strings under "utt", "annot_utt" and "intent"')
    check_length(text)
    collector.add(
        make_example(text, str(intent), _massive_spans(text, marked)), PART_NAMES.get(str(row.get("partition")))
    )


def _massive_spans(text: str, marked: str) -> list[Span]:
    """Counts characters other than spaces: in Chinese, the marks have spaces around them that the text lacks."""
    offsets = [offset for offset, character in enumerate(text) if not character.isspace()]
    pieces = ["".join(piece.split()) for piece in _MASSIVE_SLOT.split(marked)]  # text, type, value, text, ...
    unmarked = "".join(piece for index, piece in enumerate(pieces) if index % 3 != 1)
    if len(unmarked) != len(offsets) or unmarked.lower() != "".join(text.split()).lower() or not all(pieces[2::3]):
        raise DataError(f"annot_utt {shown(marked)} does not spell utt {shown(text)}")
    spans = []
    count = 0
    for before, entity, value in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False):
        first = count + len(before)
        count = first + len(value)
        spans.append(Span(offsets[first], offsets[count - 1] + 1, entity))
    return spans
