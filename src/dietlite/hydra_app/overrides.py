"""Writing Hydra overrides, and explaining what is wrong with one."""

import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf.errors import ConfigAttributeError, ConfigKeyError


def to_override(key: str, value: Any) -> str:
    """A string or path stays text, whatever characters it holds."""
    if isinstance(value, str | os.PathLike):
        literal = re.sub(r"(\\*)\$\{", r"\1\1\\${", os.fspath(value))
        return f"{key}={QuotedString(literal, Quote.single).with_quotes()}"
    return f"{key}={'null' if value is None else value}"


def quote_if_needed(argument: str) -> str:
    """Hydra's grammar refuses accents, brackets, `=` and `~` outside quotes, and people's paths have them."""
    key, equals, value = argument.partition("=")
    if argument.startswith("-") or not equals:
        return argument
    try:
        OverridesParser.create().parse_overrides([argument])
    except HydraException:
        return to_override(key, value)
    return argument


def explain(error: Exception) -> str:
    """Hydra's own advice for a mistyped key is to add it, and for a mistyped option it lists its search path."""
    cause = error.__cause__
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        return f"There is no {group}={name}. Choose from: {', '.join(error.options)}."
    if isinstance(cause, ConfigAttributeError | ConfigKeyError) and isinstance(cause.parent_node, Mapping):
        known = [str(key) for key in cause.parent_node if not str(key).startswith("_")]
        close = get_close_matches(str(cause.key), known, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"At this level there are: {', '.join(known)}."
        return f"There is no setting {cause.full_key}. {hint}"
    if isinstance(error, OverrideParseException):
        return f"Cannot read the override {error.override!r}. Write it as key=value, such as dataset=atis."
    return "\n  ".join(str(problem).strip() for problem in (error, cause) if problem)
