"""Rasa's markup in a sentence: `[Oslo](city)`, `[the capital](city:Oslo)`, `[Oslo]{...}` and `[Oslo][{...}]`."""

import json
import re
from typing import Any

from dietlite.data.readers.source import make_example, make_span
from dietlite.errors import DataError
from dietlite.schema import Example, Span

_MARKED = re.compile(r"\[(?P<surface>[^\[\]]+)\](?:\((?P<label>[^()]+)\)|(?=\{|\[\s*\{))")


def parse_inline(marked: str, intent: str | None) -> Example:
    text, position = "", 0
    spans: list[Span] = []
    while match := _MARKED.search(marked, position):
        text += marked[position : match.start()]
        labels, position = _labels(match)
        spans += [make_span(len(text), len(text) + len(match["surface"]), label) for label in labels]
        text += match["surface"]
    return make_example(text + marked[position:], intent, spans)


def _labels(match: re.Match[str]) -> tuple[list[Any], int]:
    """The labels of one marked span, and where its markup ends."""
    if match["label"]:
        entity, _, value = match["label"].partition(":")
        return [{"entity": entity, "value": value or None}], match.end()
    try:
        labels, end = json.JSONDecoder().raw_decode(match.string, match.end())
    except (ValueError, RecursionError) as error:
        raise DataError(f"expected JSON after {match[0]}: {getattr(error, 'msg', error)}") from error
    return labels if isinstance(labels, list) else [labels], end
