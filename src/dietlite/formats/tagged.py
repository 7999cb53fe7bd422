"""Words with a tag each, in any of the usual schemes."""

import re
from collections.abc import Sequence

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.schema import Span
from dietlite.text.tags import OUTSIDE, to_chunks, to_span
from dietlite.text.tokenizer import Token

_PREFIXED = re.compile(r"(?P<place>[BILUES])-(?P<entity>.+)")
_SUFFIXED = re.compile(r"(?P<entity>.+)-(?P<place>[BI])")  # as MEDIA has them
_TO_BILOU = str.maketrans("ES", "LU")


def to_bilou(tag: str) -> str | None:
    """Returns a tag in BILOU's spelling, or None if it is no tag."""
    if tag in (OUTSIDE, "null"):
        return OUTSIDE
    match = _PREFIXED.fullmatch(tag) or _SUFFIXED.fullmatch(tag)
    if not match:
        return None
    if match["entity"] == "null":
        return OUTSIDE
    return f"{match['place'].translate(_TO_BILOU)}-{match['entity']}"


def split_words(text: str) -> list[Token]:
    """Splits a text at its spaces and tabs."""
    return [Token(match[0], *match.span()) for match in re.finditer(r"[^ \t]+", text)]


def tagged_spans(text: str, words: Sequence[Token], tags: Sequence[str]) -> list[Span]:
    """Returns the tags' spans. They follow the corpus's own words, whatever the tokenizer later makes of the text."""
    _check_counts(words, tags)
    return [to_span(chunk, words, text) for chunk in to_chunks(map(_checked_tag, tags))]


def join_tagged(words: Sequence[str], tags: Sequence[str], text: str, collector: Collector) -> tuple[str, list[Span]]:
    """Returns a text and its spans. The text is `text` if the words spell it, and else the words with spaces."""
    _check_counts(words, tags)
    if not all(word.strip() for word in words):
        collector.tell("an empty word is left out")
    tokens = _locate(words, text)
    if tokens is None:
        if text:
            collector.tell("the words do not spell the text, so they are joined by spaces instead", repr(text[:60]))
        text = " ".join(word for word in words if word.strip())
        tokens = _locate(words, text) or []

    spans = []
    for chunk in to_chunks(map(_checked_tag, tags)):
        inside = [token for token in tokens[chunk.first : chunk.stop] if token.text]
        if inside:
            spans.append(Span(inside[0].start, inside[-1].end, chunk.entity))
    return text, spans


def _locate(words: Sequence[str], text: str) -> list[Token] | None:
    """Returns None unless all words are in the text, in their order. An empty word becomes an empty token."""
    tokens = []
    position = 0
    for word in words:
        wanted = word if word.strip() else ""
        start = text.find(wanted, position)
        if start < 0:
            return None
        position = start + len(wanted)
        tokens.append(Token(wanted, start, position))
    return tokens


def _check_counts(words: Sequence[object], tags: Sequence[str]) -> None:
    if len(words) != len(tags):
        raise DataError(f"{len(words)} words, but {len(tags)} tags")


def _checked_tag(tag: str) -> str:
    standard = to_bilou(tag)
    if standard is None:
        raise DataError(f"expected a tag such as O, B-city or I-city, found {tag[:60]!r}")
    return standard
