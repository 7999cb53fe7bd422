"""Writing Hydra overrides, and explaining what is wrong with one."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf.errors import ConfigAttributeError, ConfigKeyError

from dietlite.errors import ConfigError
from dietlite.storage.job import is_incidental

# Below these, a key may be new. Hydra wants a + before a new key, and none before one that exists.
_OPEN = re.compile(
    r"(trainer|callbacks|logger|inference\.components)\..+|model\.(transformer|extra_heads|training\.(optimizer|scheduler))(\..+)?"
)
_IN_EVERY_TRAINER = ("trainer.accelerator", "trainer.max_epochs", "trainer.devices", "trainer.graph")
_EMPTY_GROUPS = ("callbacks", "logger")
_WHOLE_DICTS = ("dataset.columns", "inference.types")  # one setting each, whose keys are the user's

_INPUTS = (
    *("dataset.train", "dataset.valid", "dataset.test", "dataset.unlabelled", "init_from"),
    *("features.vectors", "features.encoder", "features.convert", "features.stand_in"),
)
_OUTPUTS = ("hydra.run.dir", "hydra.sweep.dir")

_UNSAFE = re.compile(r"[^A-Za-z0-9_.,=+-]+")  # in the name of a folder
_LONGEST_NAME = 160


def to_overrides(settings: Mapping[str, Any]) -> list[str]:
    """Settings from Python as overrides. A dict under a key stands for the dotted keys below it."""
    overrides = []
    for key, value in settings.items():
        if isinstance(value, Mapping) and value and key not in _WHOLE_DICTS:
            overrides += to_overrides({f"{key}.{name}": inner for name, inner in value.items()})
        else:
            overrides.append(f"{_with_prefix(key)}={_to_value(key, value)}")
    return overrides


def from_command_line(argument: str) -> str:
    """Quotes an override's value where Hydra would misread it. Flags stay as they are.

    Hydra's grammar refuses accents, brackets, `=` and `~` outside quotes, and gives commas and `${` a meaning. People's
    paths have all of them.
    """
    key, equals, value = argument.partition("=")
    if argument.startswith("-") or not equals:
        return argument
    name = key.lstrip("+")
    if _is_one_path(name, value):
        value = _to_value(key, value)
    elif not _is_readable(argument):
        is_list = name in _INPUTS and value.startswith("[") and value.endswith("]")
        value = _to_value(key, [path.strip() for path in value[1:-1].split(",")] if is_list else value)
    return f"{_with_prefix(key)}={value}"


def overridden_keys(overrides: list[str]) -> set[str]:
    """The dotted keys that the overrides set."""
    return {override.partition("=")[0].lstrip("+") for override in overrides}


def folder_name(overrides: Iterable[str]) -> str:
    """Names a job's folder after its overrides. Hydra's job numbers would shift when a sweep grows."""
    kept = sorted(override for override in overrides if not is_incidental(override.partition("=")[0]))
    name = ",".join(kept) or "defaults"
    if len(name) <= _LONGEST_NAME and not _UNSAFE.search(name):
        return name
    digest = hashlib.sha256(name.encode("utf-8", "surrogatepass")).hexdigest()[:10]
    return f"{_UNSAFE.sub('_', name)[:_LONGEST_NAME]}-{digest}"


def _is_one_path(name: str, value: str) -> bool:
    """Whether Hydra would take a path for a sweep, a list or an interpolation."""
    if not re.search(r"[,\[]|\$\{", value) or value.startswith(("'", '"')):
        return False
    if name in _OUTPUTS and "," in value and "${" not in value:
        return True
    # os.path.exists, unlike Path's, takes a name that is too long for a file.
    return name in (*_INPUTS, *_OUTPUTS) and os.path.exists(Path(value).expanduser())  # noqa: PTH110


def _is_readable(override: str) -> bool:
    try:
        OverridesParser.create().parse_overrides([override])
    except HydraException:
        return False
    return True


def _with_prefix(key: str) -> str:
    """Lets a key below one of the open sections be given with a + or without."""
    name = key.lstrip("+")
    if name in _EMPTY_GROUPS:
        return name
    if name in _IN_EVERY_TRAINER:
        return key if name == "trainer.max_epochs" else name  # Hydra takes a + before a key that is null
    return f"++{name}" if _OPEN.fullmatch(name) else key


def _to_value(key: str, value: Any) -> str:
    """Writes a value in Hydra's grammar. A string or a path stays text, whatever characters it holds."""
    if isinstance(value, str | os.PathLike):
        literal = re.sub(r"(\\*)\$\{", r"\1\1\\${", os.fspath(value))
        return QuotedString(literal, Quote.single).with_quotes()
    if isinstance(value, list | tuple):
        return f"[{','.join(_to_value(key, item) for item in value)}]"
    if isinstance(value, Mapping):
        pairs = (f"{name}:{_to_value(key, item)}" for name, item in value.items())
        return f"{{{','.join(pairs)}}}"
    if value is None:
        return "null"
    if not _is_readable(f"key={value}") or isinstance(value, type):
        raise ConfigError(
            f"{key}: a setting is text, a number or a list, not {value!r}. Name a class with a _target_, or pass "
            "objects to a Trainer of your own, with dietlite.lightning.build."
        )
    return str(value)


def explain(error: Exception) -> str:
    """Rewords one of Hydra's errors. Its own advice, such as to add a mistyped key with `+`, would mislead."""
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
