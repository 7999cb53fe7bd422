"""What happens to the network's entities: they grow to whole words, and the matches of patterns join them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from dietlite.inference.decoding import rounded
from dietlite.schema import Entity, Span
from dietlite.text.tokenizer import is_unspaced


def merge(found: Sequence[Entity], matches: Sequence[Span], text: str) -> list[Entity]:
    """No two overlap. The longer wins, and of two as long the network's, which has read the context."""
    extracted = [_extracted(match, found, text) for match in matches]
    return _without_overlaps([*found, *extracted])


def _without_overlaps(entities: Sequence[Entity]) -> list[Entity]:
    kept: list[Entity] = []
    for entity in sorted(entities, key=lambda entity: entity.start - entity.end):
        if not any(entity.overlaps(other) for other in kept):
            kept.append(entity)
    return sorted(kept, key=lambda entity: entity.start)


def _extracted(match: Span, found: Sequence[Entity], text: str) -> Entity:
    """It has the role and group of what the network found there."""
    same = (entity for entity in found if entity.entity == match.entity and entity.overlaps(match))
    base = next(same, Entity(match.start, match.end, match.entity, confidence=1.0))
    value = text[match.start : match.end]
    return replace(base, start=match.start, end=match.end, value=value, confidence=1.0, by_pattern=True)


def grow_to_words(entities: Sequence[Entity], text: str, joining_signs: Mapping[str, str]) -> list[Entity]:
    """An entity of a type whose values are unbroken, such as e-mail addresses, takes the rest of its value."""
    grown = []
    for entity in entities:
        if entity.entity in joining_signs:
            signs = joining_signs[entity.entity]
            start = entity.start - _joined_length(reversed(text[: entity.start]), signs)
            end = entity.end + _joined_length(text[entity.end :], signs)
            entity = replace(entity, start=start, end=end, value=text[start:end])
        grown.append(entity)
    return _without_overlaps(grown)


def _joined_length(characters: Iterable[str], signs: str) -> int:
    """How many of the characters are letters, digits and joining signs, up to the last letter or digit."""
    length = 0
    for count, character in enumerate(characters, 1):
        if character.isalnum() and not is_unspaced(character):
            length = count
        elif character not in signs:
            break
    return length


def with_temperature(entity: Entity, temperature: float) -> Entity:
    """Above a temperature of 1, the entity's confidence moves towards one half."""
    right = entity.confidence ** (1 / temperature)
    wrong = (1 - entity.confidence) ** (1 / temperature)
    return replace(entity, confidence=rounded(right / (right + wrong)))
