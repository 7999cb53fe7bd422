"""A very long example as several short ones, since a batch takes as long as its longest."""

from collections.abc import Iterator
from dataclasses import replace

from dietlite.schema import Example
from dietlite.text.tokenizer import tokenize

LONG = 256  # tokens
_PIECE = 64


def in_pieces(example: Example) -> Iterator[Example]:
    """Each piece has the whole's intent. No entity is cut."""
    start = 0
    if len(example.text) > LONG and len(tokens := tokenize(example.text)) > LONG:
        for token in tokens[_PIECE::_PIECE]:
            if not any(span.start < token.start < span.end for span in example.entities):
                yield _piece(example, start, start := token.start)
    yield _piece(example, start, len(example.text)) if start else example


def _piece(example: Example, start: int, end: int) -> Example:
    inside = (span for span in example.entities if start <= span.start < end)
    spans = tuple(replace(span, start=span.start - start, end=span.end - start) for span in inside)
    return Example(example.text[start:end], example.intent, spans)
