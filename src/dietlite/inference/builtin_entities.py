"""Adds built-in values to a prediction, and works out the values of its learnt entities."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from dietlite.errors import ConfigError, DataError
from dietlite.inference.policy import Policy
from dietlite.schema import Entity, Prediction, value_in
from dietlite.values.options import DEFAULT_LOCALE, read_locale, read_now, read_settings, read_timezone

if TYPE_CHECKING:
    from dietlite.values.extractor import ParsedText

# A `datetime` or its ISO 8601, or for a batch also one of those for each text. None is the clock's time.
Now = datetime | str | None
BatchNow = Now | Sequence[Now]


def with_builtin_settings(
    policy: Policy, builtin: str | Iterable[str] | None, locale: str | None, timezone: str | None
) -> Policy:
    """The policy with what the user gave when loading, in place of what the model was saved with."""
    policy = replace(policy, **read_settings(builtin, None, locale, timezone))
    if (locale or timezone) and builtin is None and not (policy.builtin or policy.types):
        raise ConfigError(
            "A locale and a time zone are for built-in values. Ask for some, as in --builtin time,number."
        )
    return policy


def read_nows(now: BatchNow, count: int) -> list[datetime | None]:
    """The present for each of so many texts."""
    if not isinstance(now, list | tuple):
        return [None if now is None else read_now(now)] * count
    if len(now) != count:
        raise DataError(f"There are {count} texts, but now has {len(now)} times. Give one, or one for each text.")
    return [None if one is None else read_now(one) for one in now]


class BuiltinEntities:
    """Applies a policy's `builtin` and `types`."""

    def __init__(self, policy: Policy) -> None:
        from dietlite.values.extractor import Extractor  # its libraries take a while to load

        self._dimensions = policy.builtin
        self._types = policy.types
        timezone = policy.timezone and read_timezone(policy.timezone)
        self._extractor = Extractor(read_locale(policy.locale or DEFAULT_LOCALE), timezone)

    def add_to(self, prediction: Prediction, now: datetime | None, expect: Collection[str] = ()) -> Prediction:
        """The prediction with the built-in entities of its text, and with its learnt ones resolved."""
        text = prediction.text
        parsed = self._extractor.parse(text, now)
        learnt = [self._resolved(entity, parsed, now) for entity in prediction.entities]
        by_place = {(entity.start, entity.end, entity.entity): entity for entity in learnt}
        expected = [name for name in expect if name in self._dimensions]
        for dimension, start, end, details in parsed.values(self._dimensions, expected):
            # Where the model has found the same, its role and group stay.
            same = by_place.get((start, end, dimension)) or Entity(start, end, dimension, confidence=1.0)
            built_in = replace(same, value=value_in(details), details=details, builtin_text=text[start:end])
            by_place[start, end, dimension] = built_in
        return replace(prediction, entities=tuple(sorted(by_place.values(), key=lambda entity: entity.start)))

    def _resolved(self, entity: Entity, parsed: "ParsedText", now: datetime | None) -> Entity:
        dimension = self._types.get(entity.entity)
        if dimension is None:
            return entity
        details = None
        if entity.by_synonym:  # as where "a couple" stands for 2
            value = str(entity.value)
            details = self._extractor.parse(value, now).resolve(0, len(value), dimension)
        details = details or parsed.resolve(entity.start, entity.end, dimension)
        return replace(entity, resolved=value_in(details), details=details) if details else entity
