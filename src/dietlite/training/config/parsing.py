"""From plain settings to a `Config`, or to one error that lists all that is wrong with them."""

import logging
from collections.abc import Collection, Iterator, Mapping
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from dietlite.errors import ConfigError, listed
from dietlite.storage.job import flatten
from dietlite.targets import parameters_of
from dietlite.training.config.run import Config, LinearConfig

log = logging.getLogger(__name__)

_GATHERED = ("corpus", "architecture", "arguments")  # these fields hold keys that a config has a level higher

# What only a network has. `model=linear` refuses these, unless they are off or have one of the values below.
_NETWORK_SECTIONS = ("trainer", "callbacks", "logger", "search", "costs", "init_from")
_NETWORK_STEPS = ("min_steps", "max_steps", "patience")  # of `model.training`
_NETWORK_FEATURES = ("max_ngram", "vectors", "layers", "frozen_layers")
_OF_A_NETWORK = (
    *(f"{name}." for name in _NETWORK_SECTIONS),
    *(f"model.training.{name}." for name in _NETWORK_STEPS),
    *(f"features.{name}." for name in _NETWORK_FEATURES),
)
_TRUE_OF_A_LINEAR_MODEL = (
    *(("trainer.accelerator", "auto"), ("trainer.accelerator", "cpu"), ("trainer.devices", 1)),
    *(("features.max_ngram", 5), ("features.layers", "last")),
)
_SWITCHES = {"search": "search.population", "costs": "costs.energy"}  # without which their sections do nothing

Parsed = TypeVar("Parsed")


def parse_linear_config(settings: Mapping[str, Any], overridden: Collection[str] = ()) -> LinearConfig:
    """As `parse_config`, for `model=linear`."""
    if refused := [key for key, value in flatten(settings) if _needs_a_network(key, value, key in overridden)]:
        heading = "model=linear has no network, so it cannot use these settings. Leave them out, or use model=diet"
        raise ConfigError(listed(heading, refused))
    kept = {key: value for key, value in settings.items() if key not in _NETWORK_SECTIONS}
    if isinstance(training := kept["model"].get("training"), Mapping):
        kept["model"] = kept["model"] | {"training": {key: training[key] for key in training.keys() - _NETWORK_STEPS}}
    return _validate(LinearConfig, kept)


def parse_config(settings: Mapping[str, Any], overridden: Collection[str] = ()) -> Config:
    """Checks the nested `settings`. `overridden` has the dotted keys that the user gave, which must not go unused."""
    config = _validate(Config, settings)
    if replaced := list(_replaced_by_the_optimizer(config, overridden)):
        raise ConfigError(listed("Wrong settings", replaced))
    if config.model.transformer:
        from dietlite.models.transformer import LAYER_SETTINGS  # imports torch

        taken = parameters_of(config.model.transformer) - set(config.model.transformer)
        for name in LAYER_SETTINGS:
            if f"model.{name}" in overridden and name not in taken:
                log.warning("model.transformer replaces the layers that model.%s is for, and is not given it.", name)
    return config


def _validate(kind: type[Parsed], settings: Mapping[str, Any]) -> Parsed:
    try:
        return TypeAdapter(kind).validate_python(settings)
    except ValidationError as error:
        raise ConfigError(listed("Wrong settings", [_describe(problem) for problem in error.errors()])) from None


def _needs_a_network(key: str, value: Any, is_given: bool) -> bool:
    if not f"{key}.".startswith(_OF_A_NETWORK) or value is None or (key, value) in _TRUE_OF_A_LINEAR_MODEL:
        return False
    is_on = value is not False and _SWITCHES.get(key.partition(".")[0], key) == key
    return is_on or is_given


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
