"""Words with a tag each, in any of the usual schemes."""

import re
from collections.abc import Sequence

from dietlite.errors import DataError
from dietlite.schema import Span
from dietlite.text.tags import OUTSIDE, to_chunks, to_span
from dietlite.text.tokenizer import Token

_PREFIXED = re.compile(r"(?P<place>[BILUES])-(?P<entity>.+)")
_SUFFIXED = re.compile(r"(?P<entity>.+)-(?P<place>[BI])")  # as MEDIA has them
_TO_BILOU = str.maketrans("ES", "LU")


def to_bilou(tag: str) -> str | None:
    """None if it is no tag."""
    if tag in (OUTSIDE, "null"):
        return OUTSIDE
    if not (match := _PREFIXED.fullmatch(tag) or _SUFFIXED.fullmatch(tag)):
        return None
    return OUTSIDE if match["entity"] == "null" else f"{match['place'].translate(_TO_BILOU)}-{match['entity']}"


def checked_tag(tag: str) -> str:
    if (standard := to_bilou(tag)) is None:
        raise DataError(f"expected a tag such as O, B-city or I-city, found {tag[:60]!r}")
    return standard


def split_words(text: str) -> list[Token]:
    return [Token(match[0], *match.span()) for match in re.finditer(r"[^ \t]+", text)]


def tagged_spans(text: str, words: Sequence[Token], tags: Sequence[str]) -> list[Span]:
    """The spans follow the corpus's own words, whatever the tokenizer later makes of the text."""
    if len(words) != len(tags):
        raise DataError(f"{len(words)} words, but {len(tags)} tags")
    return [to_span(chunk, words, text) for chunk in to_chunks(map(checked_tag, tags))]
