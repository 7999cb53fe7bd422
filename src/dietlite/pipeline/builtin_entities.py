"""Adds dates, amounts and numbers to a message's entities, and works out the values of its learnt ones."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

from dietlite.corpus import DucklingSettings
from dietlite.errors import ConfigError, some_of
from dietlite.pipeline.component import Component, TrainingData
from dietlite.pipeline.doc import Doc
from dietlite.schema import Entity, value_in
from dietlite.values.options import DEFAULT_LOCALE, DIMENSIONS, read_locale, read_settings, read_timezone

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline
    from dietlite.values.extractor import Extractor, ParsedText

log = logging.getLogger(__name__)

_EXTRACTORS_KEPT = 64  # each is for a locale and a time zone


@dataclass(eq=False)
class BuiltinEntities(Component):
    """Adds to `doc.entities`. `values/` has the grammar."""

    name = "builtin_entities"

    given: dict[str, Any] = field(default_factory=dict)  # those of the four below that the user set for training

    builtin: list[str] = field(default_factory=list)  # the dimensions to find
    types: dict[str, str] = field(default_factory=dict)  # by learnt entity type: the dimension that it resolves as
    locale: str | None = None
    timezone: str | None = None  # None is that of the machine that predicts

    def fit(self, data: TrainingData, previous: Self | None) -> None:
        """Takes its settings from `given`, or else from the project's config.yml, or else from the previous model."""
        project = data.resources.duckling
        if previous:
            self.update(previous.state() | {"given": self.given})
        self.update((_from_project(project, self.given) if project else {}) | self.given)

        known = data.pipeline.entity_types
        if unknown := [name for name in self.types if name not in known]:
            types = some_of(known, most=20) or "none"
            raise ConfigError(f"inference.types names {some_of(unknown)}, but the examples' entity types are: {types}.")
        if self.given.keys() & {"locale", "timezone"} and not self.has_work():
            raise ConfigError(
                "inference.locale and inference.timezone are for built-in values. Add inference.builtin=[time,number] "
                "or inference.types={check_in:time}."
            )

    def update(self, settings: dict[str, Any]) -> None:
        """Replaces some of its settings, as `values.options.read_settings` gives them."""
        for name, value in settings.items():
            setattr(self, name, value)

    def has_work(self) -> bool:
        return bool(self.builtin or self.types)

    def initialize(self, pipeline: "Pipeline") -> None:
        _extractor(self.locale, self.timezone)  # so that the first message does not wait for it

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            extractor = _extractor(doc.locale or self.locale, doc.timezone or self.timezone)
            parsed = extractor.parse(doc.text, doc.now)
            learnt = [self._resolved(entity, extractor, parsed, doc) for entity in doc.entities]
            by_place = {(entity.start, entity.end, entity.entity): entity for entity in learnt}
            expected = [name for name in doc.expect if name in self.builtin]
            for dimension, start, end, details in parsed.values(self.builtin, expected):
                # Where the model has found the same, its role and group stay.
                same = by_place.get((start, end, dimension)) or Entity(start, end, dimension, confidence=1.0)
                built_in = replace(same, value=value_in(details), details=details, builtin_text=doc.text[start:end])
                by_place[start, end, dimension] = built_in
            doc.entities = sorted(by_place.values(), key=lambda entity: entity.start)

    def _resolved(self, entity: Entity, extractor: "Extractor", parsed: "ParsedText", doc: Doc) -> Entity:
        dimension = self.types.get(entity.entity)
        if dimension is None:
            return entity
        details = None
        if entity.by_synonym:  # as where "a couple" stands for 2
            value = str(entity.value)
            details = extractor.parse(value, doc.now).resolve(0, len(value), dimension)
        details = details or parsed.resolve(entity.start, entity.end, dimension)
        return replace(entity, resolved=value_in(details), details=details) if details else entity


@lru_cache(_EXTRACTORS_KEPT)
def _extractor(locale: str | None, timezone: str | None) -> "Extractor":
    from dietlite.values.extractor import Extractor  # its libraries take a while to load

    return Extractor(read_locale(locale or DEFAULT_LOCALE), timezone and read_timezone(timezone))


def _from_project(project: DucklingSettings, given: dict[str, Any]) -> dict[str, Any]:
    """The settings of a Rasa project. What is not built in only gets a warning, as Duckling may still serve it."""
    if given.get("builtin") == [] and not given.get("types"):
        return {}
    locale = given.get("locale", project.locale)
    timezone = given.get("timezone", project.timezone)
    dimensions = project.dimensions or DIMENSIONS
    try:
        carried = read_settings([name for name in dimensions if name in DIMENSIONS], None, locale, timezone)
    except ConfigError as error:
        problem = f"In config.yml's DucklingEntityExtractor, {error}"
        if given.get("builtin") or given.get("types"):
            raise ConfigError(f"{problem} Add inference.locale= or inference.timezone=.") from None
        log.warning("%s So the model finds none. Serve it with --duckling-url.", problem)
        return {}
    if "builtin" not in given:
        if missing := [name for name in dimensions if name not in DIMENSIONS]:
            log.warning("Of Duckling's dimensions, %s needs `dietlite serve --duckling-url`.", some_of(missing))
        if carried["builtin"]:
            log.info("In place of Duckling, the model itself finds: %s.", ", ".join(carried["builtin"]))
    return carried
