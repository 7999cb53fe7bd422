"""Rasa's markup in a sentence: `[Oslo](city)`, `[the capital](city:Oslo)`, `[Oslo]{...}` and `[Oslo][{...}]`."""

import json
import re
from contextlib import suppress
from itertools import groupby
from typing import Any

from dietlite.errors import DataError
from dietlite.files import to_json
from dietlite.formats.collector import Collector
from dietlite.formats.examples import DETAILS, check_length, details_of, make_example, shown
from dietlite.limits import TEXT_CHARACTERS
from dietlite.schema import Example, Span

_MARKED = re.compile(r"\[(?P<surface>[^\[\]]+)\](?:\((?P<label>[^()]+)\)|(?=\{|\[\s*\{))")
_NEARLY_MARKED = re.compile(r"\]\s*[({]|\[[^\[\]()]+\(\w+\)|\)\[\w+\]|\[\w+ : [^\[\]]+\]")
_SURELY_MARKED = re.compile(r'\]\(\w+(:[^/)]{1,100})?\)|\]\{\s*"entity"')  # and not a Markdown link
_SIMPLE_TYPE = re.compile(r"[^():]+")


def parse_inline(marked: str, intent: str | None, collector: Collector | None = None) -> Example:
    """Returns the example that a marked text stands for. A collector is warned of what is nearly markup."""
    if len(marked) > 2 * TEXT_CHARACTERS:
        check_length(marked)
    text = ""
    position = 0
    spans = []
    while match := _MARKED.search(marked, position):
        text += marked[position : match.start()]
        start = len(text)
        text += match["surface"]
        labels, position = _labels(match)
        spans += [_span(start, len(text), label, collector) for label in labels]
    text += marked[position:]

    slip = _NEARLY_MARKED.search(text)
    if collector and slip:
        around = text[max(slip.start() - 15, 0) : slip.end() + 15]
        collector.warn(f"{around[:80]!r} is read as plain text. An entity is written [Oslo](city), with no space")
    return make_example(text, intent, spans)


def has_markup(text: str) -> bool:
    """Tells whether a text has an entity in Rasa's markup."""
    return _SURELY_MARKED.search(text) is not None


def without_markup(marked: str) -> str:
    """Returns a text without its markup, or as it is if that is not sound."""
    with suppress(DataError):
        return parse_inline(marked, None).text
    return marked


def _labels(match: re.Match[str]) -> tuple[list[Any], int]:
    """Returns the labels of one marked span, and where its markup ends."""
    if match["label"]:
        entity, _, value = match["label"].partition(":")
        return [{"entity": entity, "value": value or None}], match.end()
    try:
        labels, end = json.JSONDecoder().raw_decode(match.string, match.end())
    except (ValueError, RecursionError) as error:
        raise DataError(f"expected JSON after {match[0]}: {getattr(error, 'msg', error)}") from error
    if not isinstance(labels, list):
        labels = [labels]
    return labels, end


def _span(start: int, end: int, label: Any, collector: Collector | None) -> Span:
    if not isinstance(label, dict) or not isinstance(label.get("entity"), str) or not label["entity"].strip():
        raise DataError(f'expected an entity with its type under "entity", found {shown(label)}')
    for key in label:
        if collector and key not in ("entity", "start", "end", *DETAILS):
            collector.tell(f"an entity's {key!r} is not used. It can have a value, a role and a group")
    return Span(start, end, label["entity"].strip(), **details_of(label))


def to_inline(example: Example) -> str | None:
    """Returns the marked text, or None if its own brackets would be taken for markup. The markup has no escapes."""
    marked = ""
    position = 0
    for (start, end), spans in groupby(example.entities, key=lambda span: (span.start, span.end)):
        surface = example.text[start:end]
        markup = _markup([_label(span, surface) for span in spans])
        marked += f"{example.text[position:start]}[{surface}]{markup}"
        position = end
    marked += example.text[position:]
    with suppress(DataError):
        parsed = parse_inline(marked, example.intent)
        if (parsed.text, parsed.entities) == (example.text, example.entities):
            return marked
    return None


def _label(span: Span, surface: str) -> dict[str, str]:
    value = None if span.value == surface else span.value
    label = {"entity": span.entity, "role": span.role, "group": span.group, "value": value}
    return {key: text for key, text in label.items() if text is not None}


def _markup(labels: list[dict[str, str]]) -> str:
    if len(labels) > 1:
        return to_json(labels)
    label = labels[0]
    if len(label) == 1 and _SIMPLE_TYPE.fullmatch(label["entity"]):
        return f"({label['entity']})"
    return to_json(label)
