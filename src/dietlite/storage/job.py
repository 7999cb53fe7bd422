"""A job's identity: the settings and the data that decide whether two runs are the same."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import isfinite
from typing import Any

from dietlite.files import to_json

JOB_VERSION = 6  # rises with each release that adds a setting or changes a default

# These do not make it another job.
INCIDENTAL_SETTINGS = {
    *("trainer.accelerator", "trainer.devices", "trainer.graph", "features.cache_gigabytes"),
    *("trainer.enable_progress_bar", "trainer.enable_model_summary", "optimized_metric", "overwrite"),
}
# What these name is hashed as data.
_PATHS = {
    "dataset.train",
    "dataset.valid",
    "dataset.test",
    "dataset.unlabelled",
    "features.vectors",
    "features.convert",
    "init_from",
}


@dataclass(frozen=True)
class Job:
    """The contents of a run's `job.json`."""

    settings: dict[str, Any]  # by dotted key
    choices: dict[str, str | None]  # the config files, such as {"model": "diet"}
    data: str | None = None  # a hash; None until the data has been read
    version: int = JOB_VERSION

    def differences_from(self, earlier: "Job") -> Iterator[str]:
        """A sentence for each thing that makes this another job."""
        for key in earlier.settings | self.settings:
            before = earlier.settings.get(key)
            now = self.settings.get(key)
            if before != now and not is_incidental(key) and key not in _PATHS:
                yield f"{key} was {to_json(before)}, and is now {to_json(now)}"
        if earlier.data != self.data:
            yield "the examples or the pretrained vectors have changed"


def is_incidental(key: str) -> bool:
    """Whether a setting may change without making another job, as it changes no result."""
    return key.lstrip("+") in INCIDENTAL_SETTINGS


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested settings as pairs of a dotted key and a value."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        elif isinstance(value, float) and not isfinite(value):  # JSON cannot hold it
            yield f"{prefix}{key}", str(value)
        else:
            yield f"{prefix}{key}", value


def unflatten(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The reverse of `flatten`."""
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        *sections, name = key.split(".")
        node = nested
        for section in sections:
            node = node.setdefault(section, {})
        node[name] = value
    return nested
