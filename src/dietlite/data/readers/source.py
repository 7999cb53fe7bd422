"""What all readers share: decoding a file, checking an example, and collecting problems by line."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from dietlite.errors import DataError, listed
from dietlite.schema import Example, Span
from dietlite.text.lines import decode_lines
from dietlite.text.tokenizer import MAX_TOKENS, tokenize


class Collector:
    """Gathers a file's examples and its problems, so that all problems are reported at once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._examples: list[Example] = []
        self._problems: list[str] = []

    @contextmanager
    def line(self, number: int) -> Iterator[None]:
        """Notes a `DataError` of the block against this line, and goes on."""
        try:
            yield
        except DataError as error:
            self._problems.append(f"line {number}: {error}")

    def add(self, example: Example) -> None:
        self._examples.append(example)

    def examples(self) -> list[Example]:
        if self._problems:
            raise DataError(listed(f"Cannot read {self._path}", self._problems))
        if not self._examples:
            raise DataError(f"{self._path} holds no examples.")
        return self._examples


def read_lines(path: Path) -> list[str]:
    """Blank lines at the end are left out."""
    try:
        with path.open("rb") as file:
            lines = list(decode_lines(file, str(path)))
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    while lines and not lines[-1].strip():
        lines.pop()
    return lines


def make_span(start: Any, end: Any, labels: Any) -> Span:
    """Builds a span from parsed JSON, in which `labels` has `entity` and maybe `value`, `role` and `group`."""
    if not isinstance(labels, dict) or not isinstance(labels.get("entity"), str) or not labels["entity"].strip():
        raise DataError(f'expected an entity with its type under "entity", found {labels!r}')
    if type(start) is not int or type(end) is not int:
        raise DataError(f'expected whole numbers for "start" and "end", found {start!r} and {end!r}')
    extras = {key: str(labels[key]) for key in ("value", "role", "group") if labels.get(key) is not None}
    return Span(start, end, labels["entity"].strip(), **extras)


def make_example(text: str, intent: str | None, spans: Iterable[Span]) -> Example:
    """Checks the parts of an example, orders its spans and fills in their values."""
    length = len(tokenize(text))
    if not 0 < length <= MAX_TOKENS:
        raise DataError(f"expected a text of 1 to {MAX_TOKENS} tokens, found {length}")
    ordered = sorted(spans, key=lambda span: (span.start, span.end))
    for span in ordered:
        if not 0 <= span.start < span.end <= len(text) or not tokenize(text[span.start : span.end]):
            raise DataError(f"{span.entity} at {span.start}-{span.end} is blank or outside {text!r}")
    for left, right in pairwise(ordered):
        if left.overlaps(right) and (left.start, left.end) != (right.start, right.end):
            raise DataError(
                f"{left.entity} at {left.start}-{left.end} overlaps {right.entity} at {right.start}-{right.end}"
            )
    valued = (replace(span, value=text[span.start : span.end]) if span.value is None else span for span in ordered)
    return Example(text, (intent or "").strip() or None, tuple(valued))
