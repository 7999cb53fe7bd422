"""Makes the objects that a config names with Hydra's `_target_`, such as a user's own transformer or callback."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

import hydra

from dietlite.errors import ConfigError

Target = dict[str, Any]  # `_target_`, and the arguments beside it
Made = TypeVar("Made")


def locate(target: Mapping[str, Any]) -> Callable[..., Any]:
    """Imports the class or function that `target` names. Raises `ValueError` if there is none."""
    name = target["_target_"]
    try:
        found = hydra.utils.get_object(name)
    except (ImportError, ValueError, TypeError, AttributeError) as error:
        raise ValueError(f"cannot import the _target_ {name}: {error.__cause__ or error}") from error
    if not callable(found):
        raise ValueError(f"the _target_ {name} is no class and no function")
    return found


def parameters_of(target: Mapping[str, Any]) -> set[str]:
    """The names of the arguments that the class or function takes."""
    return set(inspect.signature(locate(target)).parameters)


def instantiate(
    setting: str, target: Mapping[str, Any], kind: Callable[..., Made], /, *given: Any, **offered: Any
) -> Made:
    """Calls `target`, which is the value of `setting`, and checks that the result is a `kind`.

    `given` become its first arguments. Of `offered`, it gets those that it has a parameter for and no value.
    """
    name = target["_target_"]
    try:
        wanted = parameters_of(target) - set(target)
        make = hydra.utils.instantiate({**target, "_partial_": True}, _convert_="all")
        made = make(*given, **{key: value for key, value in offered.items() if key in wanted})
    except Exception as error:  # the code is the user's, and may raise anything
        raise ConfigError(f"{setting}: {name} could not be made: {error}") from error
    assert isinstance(kind, type)  # its annotation is wider, as mypy takes no abstract class for a `type`
    if not isinstance(made, kind):
        raise ConfigError(f"{setting}: expected a {kind.__module__}.{kind.__name__}, but {name} gave {type(made)}.")
    return cast(Made, made)
