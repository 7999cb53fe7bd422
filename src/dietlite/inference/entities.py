"""What happens to the network's entities: those of patterns join them, and synonyms give their values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dietlite.data.synonyms import ANY_TYPE
from dietlite.schema import Entity, Span
from dietlite.text.tokenizer import wording


def merge(found: Sequence[Entity], matches: Sequence[Span], text: str) -> list[Entity]:
    """No two overlap. The longer wins, and of two as long the network's, which has read the context."""
    extracted = [_extracted(match, found, text) for match in matches]
    kept: list[Entity] = []
    for entity in sorted([*found, *extracted], key=lambda entity: entity.start - entity.end):
        if not any(entity.overlaps(other) for other in kept):
            kept.append(entity)
    return sorted(kept, key=lambda entity: entity.start)


def _extracted(match: Span, found: Sequence[Entity], text: str) -> Entity:
    """It has the role and group of what the network found there."""
    same = (entity for entity in found if entity.entity == match.entity and entity.overlaps(match))
    base = next(same, Entity(match.start, match.end, match.entity, confidence=1.0))
    value = text[match.start : match.end]
    return replace(base, start=match.start, end=match.end, value=value, confidence=1.0, by_pattern=True)


def with_synonym(entity: Entity, synonyms: Mapping[str, Mapping[str, str]]) -> Entity:
    key = wording(entity.value or "")
    value = synonyms.get(entity.entity, {}).get(key, synonyms.get(ANY_TYPE, {}).get(key, entity.value))
    return entity if value == entity.value else replace(entity, value=value, by_synonym=True)
