"""The types of settings that several sections have."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from pkgutil import resolve_name
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PlainValidator, validate_call

from dietlite.targets import Target, locate

Positive = Annotated[float, Field(strict=True, gt=0)]
_HYDRAS_KEYS = ("_target_", "_partial_", "_convert_", "_recursive_", "_args_")


def bind_function(node: Any) -> Callable[..., Any]:
    """Finds the function that `_target_` names, and checks the other keys as its arguments. It does not call it."""
    if not isinstance(node, dict) or "_target_" not in node:
        raise ValueError("expected a _target_, which names a function")
    arguments = {key: value for key, value in node.items() if value != "???"}  # Hydra's mark for "not given"
    name = arguments.pop("_target_")
    try:
        function = resolve_name(name)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise ValueError(f"cannot import the _target_ {name}: {error}") from error
    if not callable(function):
        raise ValueError(f"the _target_ {name} is no class and no function")

    def bind(**checked: Any) -> Callable[..., Any]:
        return partial(function, **checked)

    if not inspect.isfunction(function):
        _check_arguments(function, name, arguments)
        return bind(**arguments)
    return validate_call(wraps(function)(bind))(**arguments)  # pydantic goes by the function's annotations


def name_or_function(node: Any) -> str | Callable[..., Any]:
    """Returns a string as it is, and a `_target_` as a function that is bound to its arguments."""
    if isinstance(node, dict):
        return bind_function(node)
    if not isinstance(node, str) or not node.strip():
        raise ValueError(f"expected a name, a path or a _target_, found {node!r}")
    return node


def check_target(node: Any) -> Target:
    """Checks that the `_target_` can be imported, and that it has a parameter for each of the other keys."""
    if not isinstance(node, dict) or not isinstance(node.get("_target_"), str):
        raise ValueError(f"expected a _target_ that names a class, with its arguments beside it, found {node!r}")
    arguments = {key: value for key, value in node.items() if key not in _HYDRAS_KEYS}
    _check_arguments(locate(node), node["_target_"], arguments)
    return node


def _check_arguments(function: Callable[..., Any], name: str, arguments: dict[str, Any]) -> None:
    signature = inspect.signature(function)
    try:
        signature.bind_partial(**arguments)
    except TypeError as error:
        raise ValueError(f"{name} {error}. It takes: {', '.join(signature.parameters) or 'nothing'}") from None


def _without_nulls(nodes: Any) -> Any:
    """Drops the entries that `callbacks.NAME=null` and the like have switched off."""
    if isinstance(nodes, dict):
        return {name: node for name, node in nodes.items() if node is not None}
    return nodes or {}


CheckedTarget = Annotated[Target, PlainValidator(check_target)]
NamedTargets = Annotated[dict[str, CheckedTarget], BeforeValidator(_without_nulls)]
