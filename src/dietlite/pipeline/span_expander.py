"""Moves an entity's ends to those of its value.

An e-mail address or a code takes the rest of its word, `Bank` takes `of America`, and a Korean noun loses its particle.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

from dietlite.pipeline.component import Component, TrainingData
from dietlite.pipeline.doc import Doc
from dietlite.schema import Entity, without_overlaps
from dietlite.text.language import get_language
from dietlite.text.tokenizer import Token, is_unspaced, tokenize

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

_SHORTEST_NOUN = 2  # syllables
_ARTICLES = {"the", "la", "le", "les", "las", "los", "der", "den"}  # they join only as in `of the` and `van der`
_UNBROKEN_FROM = 0.9  # the share of a type's values
_ADDRESS_SIGNS = "._-+/?=&%#@:~"
_INNER_SIGNS = re.compile(r"(?<=[^\W_])[\W_]+(?=[^\W_])")


@dataclass(eq=False)
class SpanExpander(Component):
    """Changes the offsets of `doc.entities`."""

    name = "span_expander"

    joining_signs: dict[str, str] = field(default_factory=dict)  # by entity type: signs at which its values do not end

    def fit(self, data: TrainingData, previous: Self | None) -> None:
        """Finds the types whose values have no spaces, such as e-mail addresses, and the signs inside those values.

        A type is left out if an example ends one of its values at such a sign or inside a word.
        """
        values: dict[str, list[str]] = defaultdict(list)
        borders: dict[str, set[str]] = defaultdict(set)
        for example in data.examples:
            for span in example.entities:
                values[span.entity].append(example.text[span.start : span.end])
                borders[span.entity].add(example.text[max(span.start - 2, 0) : span.start][::-1])
                borders[span.entity].add(example.text[span.end : span.end + 2])
        for entity, own in values.items():
            if sum(map(_is_unbroken, own)) < _UNBROKEN_FROM * len(own):
                continue
            signs = _inner_signs(own)
            if not any(_goes_on(border, signs) for border in borders[entity]):
                self.joining_signs[entity] = signs

    def initialize(self, pipeline: "Pipeline") -> None:
        language = get_language(pipeline.tokenizer.language)
        self._name_joiners = language.name_joiners
        self._particles = sorted(language.particles, key=len, reverse=True)

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            if doc.entities:
                doc.entities = without_overlaps([self._adjusted(entity, doc) for entity in doc.entities])

    def _adjusted(self, entity: Entity, doc: Doc) -> Entity:
        text = doc.text
        start, end = entity.start, entity.end
        if (signs := self.joining_signs.get(entity.entity)) is not None:
            start -= _joined_length(reversed(text[:start]), signs)
            end += _joined_length(text[end:], signs)
        elif text[start].isupper() and not text.istitle() and not text.isupper():
            start, end = self._whole_name(entity, doc)
        elif not text[end : end + 1].isalpha():
            endings = (one for one in self._particles if text.endswith(one, start + _SHORTEST_NOUN, end))
            end -= len(next(endings, ""))
        if (start, end) == (entity.start, entity.end):
            return entity
        return replace(entity, start=start, end=end, value=text[start:end])

    def _whole_name(self, entity: Entity, doc: Doc) -> tuple[int, int]:
        """Extends a name over words such as `of` to the next capitalized word, unless that is another entity."""
        others = [one for one in doc.entities if (one.entity, one.role) != (entity.entity, entity.role)]
        free = [
            token if not any(one.start <= token.start < one.end for one in others) else None for token in doc.tokens
        ]
        before = [token for token, own in zip(free, doc.tokens, strict=True) if own.end <= entity.start]
        after = [token for token, own in zip(free, doc.tokens, strict=True) if own.start >= entity.end]
        first = self._last_of_name(before[:0:-1])  # a sentence's first word has a capital anyway
        last = self._last_of_name(after)
        return first.start if first else entity.start, last.end if last else entity.end

    def _last_of_name(self, tokens: Sequence[Token | None]) -> Token | None:
        """The furthest token that continues a name, if a small word and then a capitalized one come first."""
        last = None
        joiners: set[str] = set()  # since the last capitalized word
        for token in tokens:
            if token and token.text in self._name_joiners:
                joiners.add(token.text)
                continue
            is_joined = not joiners <= _ARTICLES if joiners else last is not None
            if not (token and is_joined and token.text.istitle() and len(token.text) > 1):
                break
            last = token
            joiners = set()
        return last


def _is_unbroken(value: str) -> bool:
    return " " not in value and not is_unspaced(value) and len(tokenize(value)) > 1 and any(map(str.isalpha, value))


def _inner_signs(values: Sequence[str]) -> str:
    """The signs inside these values. Addresses may have all of their usual ones."""
    signs: set[str] = set()
    for value in values:
        signs.update(*_INNER_SIGNS.findall(value))
    if "@" in signs or {".", "/"} <= signs:
        signs.update(_ADDRESS_SIGNS)
    return "".join(sorted(signs - {" "}))


def _goes_on(border: str, signs: str) -> bool:
    """Whether the two characters beside a value, the nearer first, could be more of it."""
    first = border.lstrip(signs)[:1]
    return first.isalnum() and not is_unspaced(first)


def _joined_length(characters: Iterable[str], signs: str) -> int:
    """How many of the characters are letters, digits and joining signs, up to the last letter or digit."""
    length = 0
    for count, character in enumerate(characters, 1):
        if character.isalnum() and not is_unspaced(character):
            length = count
        elif character not in signs:
            break
    return length
