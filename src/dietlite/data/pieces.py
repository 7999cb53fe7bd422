"""Cuts a very long example into several short ones, because a batch takes as long as its longest example."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from dietlite.schema import Example
from dietlite.text.tokenizer import tokenize

LONG = 256  # an example with more tokens is cut
_PIECE_TOKENS = 64


def in_pieces(example: Example) -> Iterator[Example]:
    """Yields the example itself, or its pieces if it is long. Each has the whole's intent, and no entity is cut."""
    cuts = _find_cuts(example)
    if not cuts:
        yield example
        return
    for start, end in pairwise([0, *cuts, len(example.text)]):
        yield _piece(example, start, end)


def _find_cuts(example: Example) -> list[int]:
    if len(example.text) <= LONG:  # most texts, which then need no tokenizing
        return []
    tokens = tokenize(example.text)
    if len(tokens) <= LONG:
        return []
    cuts = []
    for token in tokens[_PIECE_TOKENS::_PIECE_TOKENS]:
        is_inside_entity = any(span.start < token.start < span.end for span in example.entities)
        if not is_inside_entity:
            cuts.append(token.start)
    return cuts


def _piece(example: Example, start: int, end: int) -> Example:
    inside = [span for span in example.entities if start <= span.start < end]
    spans = tuple(replace(span, start=span.start - start, end=span.end - start) for span in inside)
    return Example(example.text[start:end], example.intent, spans, example.expect)
