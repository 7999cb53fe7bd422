"""Checks the parts of an example, whichever format they came from."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Any

from dietlite.data.limits import TEXT_CHARACTERS
from dietlite.data.readers.collector import Collector
from dietlite.errors import DataError
from dietlite.schema import Example, Span
from dietlite.text.tokenizer import MAX_TOKENS, has_tokens, tokenize

_WHOLE = re.compile(r"-?[0-9]{1,9}(\.0)?")  # exports also write 7.0 and "7"
_DETAILS = ("value", "role", "group")
_KEYS = ("start", "end", "entity", *_DETAILS)


def make_span(start: Any, end: Any, labels: Any, collector: Collector | None) -> Span:
    """Builds a span from parsed JSON, in which `labels` has `entity` and maybe `value`, `role` and `group`."""
    if not isinstance(labels, dict) or not isinstance(labels.get("entity"), str) or not labels["entity"].strip():
        raise DataError(f'expected an entity with its type under "entity", found {shown(labels)}')
    if not all(_WHOLE.fullmatch(str(offset)) for offset in (start, end)):
        raise DataError(f'expected whole numbers for "start" and "end", found {shown(start)} and {shown(end)}')
    if collector:
        collector.pass_over(*(f"{key!r} of entities" for key in labels if key not in _KEYS))
    details = {key: str(labels[key]) for key in _DETAILS if labels.get(key) is not None}
    return Span(int(float(start)), int(float(end)), labels["entity"].strip(), **details)


def make_spans(entities: Any, collector: Collector) -> list[Span]:
    if not isinstance(entities, list) or not all(isinstance(entity, dict) for entity in entities):
        raise DataError(f'expected a list of objects under "entities", found {shown(entities)}')
    return [make_span(entity.get("start"), entity.get("end"), entity, collector) for entity in entities]


def make_example(text: str, intent: str | None, spans: Iterable[Span]) -> Example:
    """Orders the spans, and fills in their values."""
    check_length(text)
    ordered = sorted(spans, key=lambda span: (span.start, span.end))
    for span in ordered:
        if not 0 <= span.start < span.end <= len(text) or not has_tokens(text[span.start : span.end]):
            raise DataError(f"{span.entity} at {span.start}-{span.end} is blank or outside {shown(text)}")
    for left, right in pairwise(ordered):
        if left.overlaps(right) and (left.start, left.end) != (right.start, right.end):
            raise DataError(
                f"{left.entity} at {left.start}-{left.end} overlaps {right.entity} at {right.start}-{right.end}. "
                "A word can be in one entity only"
            )
    valued = (replace(span, value=text[span.start : span.end]) if span.value is None else span for span in ordered)
    return Example(text, (intent or "").strip() or None, tuple(valued))


def check_length(text: str) -> None:
    if not has_tokens(text):
        raise DataError("the text is blank")
    if len(text) > TEXT_CHARACTERS or (len(text) > MAX_TOKENS and len(tokenize(text)) > MAX_TOKENS):
        raise DataError(
            f"the text is over the limit of {MAX_TOKENS:,} tokens or {TEXT_CHARACTERS:,} characters. "
            "Split it into sentences"
        )


def shown(value: Any) -> str:
    """For a message, which a huge value must not flood."""
    text = repr(value)
    return text if len(text) <= 100 else f"{text[:97]}..."
