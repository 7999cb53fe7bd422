"""An entity of a type whose values are unbroken, such as e-mail addresses, grows to the whole value."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from dietlite.pipeline.component import Component, TrainingData
from dietlite.pipeline.doc import Doc
from dietlite.schema import Entity, without_overlaps
from dietlite.text.tokenizer import is_unspaced, tokenize

_UNBROKEN_FROM = 0.9  # the share of a type's values
_ADDRESS_SIGNS = "._-+/?=&%#@:~"
_INNER_SIGNS = re.compile(r"(?<=[^\W_])[\W_]+(?=[^\W_])")


@dataclass(eq=False)
class SpanExpander(Component):
    """Widens `doc.entities`."""

    name = "span_expander"

    joining_signs: dict[str, str] = field(default_factory=dict)  # by entity type: signs at which its values do not end

    def fit(self, data: TrainingData, previous: Self | None) -> None:
        """A type is left out if an example ends one of its values at such a sign or inside a word."""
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

    def has_work(self) -> bool:
        return bool(self.joining_signs)

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            if doc.entities:
                doc.entities = without_overlaps([self._grown(entity, doc.text) for entity in doc.entities])

    def _grown(self, entity: Entity, text: str) -> Entity:
        signs = self.joining_signs.get(entity.entity)
        if signs is None:
            return entity
        start = entity.start - _joined_length(reversed(text[: entity.start]), signs)
        end = entity.end + _joined_length(text[entity.end :], signs)
        return replace(entity, start=start, end=end, value=text[start:end])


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
