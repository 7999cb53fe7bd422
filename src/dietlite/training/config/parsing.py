"""From plain settings to a `Config`, or to one error that lists all that is wrong with them."""

import logging
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from dietlite.errors import ConfigError, listed
from dietlite.models.transformer import LAYER_SETTINGS
from dietlite.targets import parameters_of
from dietlite.training.config.run import Config

log = logging.getLogger(__name__)

_GATHERED = ("corpus", "architecture", "arguments")  # these fields hold keys that a config has a level higher


def parse_config(settings: Mapping[str, Any], overridden: Collection[str] = ()) -> Config:
    """Checks the nested `settings`. `overridden` has the dotted keys that the user gave, which must not go unused."""
    try:
        config = TypeAdapter(Config).validate_python(settings)
    except ValidationError as error:
        raise ConfigError(listed("Wrong settings", [_describe(problem) for problem in error.errors()])) from None
    if replaced := list(_replaced_by_the_optimizer(config, overridden)):
        raise ConfigError(listed("Wrong settings", replaced))
    if config.model.transformer:
        taken = parameters_of(config.model.transformer) - set(config.model.transformer)
        for name in LAYER_SETTINGS:
            if f"model.{name}" in overridden and name not in taken:
                log.warning("model.transformer replaces the layers that model.%s is for, and is not given it.", name)
    return config


def _replaced_by_the_optimizer(config: Config, overridden: Collection[str]) -> Iterator[str]:
    recipe = config.model.training
    if not recipe.optimizer:
        return
    if "lr" in recipe.optimizer and "model.training.learning_rate" in overridden:
        yield "model.training.learning_rate: model.training.optimizer.lr takes its place. Leave one out."
    if "model.training.weight_decay" in overridden and not recipe.encoder_learning_rate:
        yield "model.training.weight_decay: this is the default optimizer's. Set model.training.optimizer.weight_decay."


def _describe(problem: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in problem["loc"] if part not in _GATHERED)
    if problem["type"] == "value_error":
        reason = problem["ctx"]["error"]
        return f"{key}: {reason}." if key else f"{reason}."
    if problem["type"].startswith("missing"):
        return f"{key}: this is required. Add {key}=..."
    if problem["type"].startswith("unexpected"):
        return f"{key}: there is no such setting."
    return f"{key}: {problem['msg'].removeprefix('Input ')}, but is {problem['input']!r}."
