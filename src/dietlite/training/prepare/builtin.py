"""Decides which built-in values a trained model finds, and which of its entities it resolves."""

import logging
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from dietlite.errors import ConfigError, some_of
from dietlite.formats.corpus import DucklingSettings
from dietlite.inference.policy import Policy
from dietlite.training.config.data import InferenceConfig
from dietlite.values.options import DIMENSIONS, read_settings

log = logging.getLogger(__name__)


def with_builtin_values(
    policy: Policy,
    settings: InferenceConfig,
    project: DucklingSettings | None,
    earlier: Policy,
    learnt: Collection[str],
) -> Policy:
    """An override outranks the project's config.yml, and that an earlier model. `learnt` has the entity types."""
    given = read_settings(settings.builtin, settings.types, settings.locale, settings.timezone, prefix="inference.")
    policy = replace(
        policy, builtin=earlier.builtin, types=earlier.types, locale=earlier.locale, timezone=earlier.timezone
    )
    policy = replace(policy, **(_from_project(project, given) if project else {}) | given)

    known = {*learnt, *policy.extracted_regexes, *policy.extracted_lookups}
    if unknown := [name for name in policy.types if name not in known]:
        types = some_of(sorted(known), most=20) or "none"
        raise ConfigError(f"inference.types names {some_of(unknown)}, but the examples' entity types are: {types}.")
    if (settings.locale or settings.timezone) and not (policy.builtin or policy.types):
        raise ConfigError(
            "inference.locale and inference.timezone are for built-in values. Add inference.builtin=[time,number] "
            "or inference.types={check_in:time}."
        )
    return policy


def _from_project(project: DucklingSettings, given: dict[str, Any]) -> dict[str, Any]:
    """What is not built in only gets a warning, since the project may go on using its Duckling server."""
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
