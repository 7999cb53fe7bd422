"""Rasa's markup in a sentence: `[Oslo](city)`, `[the capital](city:Oslo)`, `[Oslo]{...}` and `[Oslo][{...}]`."""

import json
import re
from itertools import groupby
from typing import Any

from dietlite.data.limits import TEXT_CHARACTERS
from dietlite.data.readers.collector import Collector
from dietlite.data.readers.examples import check_length, make_example, make_span
from dietlite.errors import DataError
from dietlite.schema import Example, Span
from dietlite.storage import to_json

_MARKED = re.compile(r"\[(?P<surface>[^\[\]]+)\](?:\((?P<label>[^()]+)\)|(?=\{|\[\s*\{))")
_NEARLY_MARKED = re.compile(r"\]\s*[({]|\[[^\[\]()]+\(\w+\)|\)\[\w+\]|\[\w+ : [^\[\]]+\]")
_SIMPLE_TYPE = re.compile(r"[^():]+")


def parse_inline(marked: str, intent: str | None, collector: Collector | None = None) -> Example:
    if len(marked) > 2 * TEXT_CHARACTERS:
        check_length(marked)
    text, position = "", 0
    spans: list[Span] = []
    while match := _MARKED.search(marked, position):
        text += marked[position : match.start()]
        labels, position = _labels(match)
        spans += [make_span(len(text), len(text) + len(match["surface"]), label, collector) for label in labels]
        text += match["surface"]
    text += marked[position:]
    if collector and (slip := _NEARLY_MARKED.search(text)):
        around = text[max(slip.start() - 15, 0) : slip.end() + 15]
        collector.warn(f"{around[:80]!r} is read as plain text. An entity is written [Oslo](city), with no space")
    return make_example(text, intent, spans)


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


def to_inline(example: Example) -> str | None:
    """None if the text's own brackets would be taken for markup. The markup has no escapes."""
    marked, position = "", 0
    for (start, end), spans in groupby(example.entities, key=lambda span: (span.start, span.end)):
        surface = example.text[start:end]
        marked += f"{example.text[position:start]}[{surface}]{_markup([_label(span, surface) for span in spans])}"
        position = end
    marked += example.text[position:]
    try:
        return marked if parse_inline(marked, example.intent) == example else None
    except DataError:
        return None


def _label(span: Span, surface: str) -> dict[str, str]:
    value = None if span.value == surface else span.value
    label = {"entity": span.entity, "role": span.role, "group": span.group, "value": value}
    return {key: text for key, text in label.items() if text is not None}


def _markup(labels: list[dict[str, str]]) -> str:
    if len(labels) > 1:
        return to_json(labels)
    is_simple = len(labels[0]) == 1 and _SIMPLE_TYPE.fullmatch(labels[0]["entity"])
    return f"({labels[0]['entity']})" if is_simple else to_json(labels[0])
