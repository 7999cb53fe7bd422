"""Checks the parts of an example, whichever format they came from."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Any

from dietlite.errors import DataError
from dietlite.limits import TEXT_CHARACTERS
from dietlite.schema import Example, Span
from dietlite.text.tokenizer import MAX_TOKENS, has_tokens, tokenize

DETAILS = ("value", "role", "group")  # what a span may have besides its type
PART_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "val", "valid", "validation"], "valid"),
    **dict.fromkeys(["test", "testing"], "test"),
}


def make_example(text: str, intent: str | None, spans: Iterable[Span]) -> Example:
    """Returns a checked example. Its spans lose the spaces that were selected with their words."""
    return check_example(text, intent, [trimmed(span, text) for span in spans])


def trimmed(span: Span, text: str) -> Span:
    """Returns a span without the spaces at its ends. A value that only repeats the words loses them too."""
    covered = text[span.start : span.end]
    words = covered.strip()
    if not words or words == covered or span.start < 0 or span.end > len(text):
        return span
    start = span.start + covered.index(words)
    value = words if span.value == covered else span.value
    return replace(span, start=start, end=start + len(words), value=value)


def check_example(text: str, intent: str | None, spans: Iterable[Span]) -> Example:
    """Checks the text and the spans, orders the spans, and fills in their values."""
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
    name = (intent or "").strip() or None
    return Example(text, name, tuple(_with_value(span, text) for span in ordered))


def _with_value(span: Span, text: str) -> Span:
    if span.value is not None:
        return span
    return replace(span, value=text[span.start : span.end])


def details_of(labels: dict[str, Any]) -> dict[str, str]:
    """Returns the value, role and group of an entity in JSON, as far as it has them."""
    return {key: str(labels[key]) for key in DETAILS if labels.get(key) is not None}


def read_names(names: Any, key: str) -> tuple[str, ...]:
    """Reads a row's `expect` or `allow`: a list of names, or a text with commas between them."""
    if names is None:
        return ()
    if isinstance(names, str):
        names = re.findall(r"[^,\s][^,]*", names)
    if not isinstance(names, list) or not all(type(name) in (str, int) and str(name).strip() for name in names):
        raise DataError(f'expected a list of names under "{key}", found {shown(names)}')
    return tuple(dict.fromkeys(str(name).strip() for name in names))


def check_length(text: str) -> None:
    """Raises `DataError` if a text is blank or over the limits."""
    if not has_tokens(text):
        raise DataError("the text is blank")
    if len(text) > TEXT_CHARACTERS or (len(text) > MAX_TOKENS and len(tokenize(text)) > MAX_TOKENS):
        raise DataError(
            f"the text is over the limit of {MAX_TOKENS:,} tokens or {TEXT_CHARACTERS:,} characters. "
            "Split it into sentences"
        )


def shown(value: Any) -> str:
    """Returns a value for a message, which a huge value must not flood."""
    text = repr(value)
    return text if len(text) <= 100 else f"{text[:97]}..."
