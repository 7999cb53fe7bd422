"""A job's identity: the settings and the data that decide whether two runs are the same."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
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
_PATHS = {"dataset.train", "dataset.valid", "dataset.test", "features.vectors", "features.convert", "init_from"}
_CHANGED_DEFAULTS = {  # and the version that last changed each
    "dataset.hold_out": 2,
    "features.pooling": 4,
    "model.training.min_steps": 2,
    "model.training.restyled": 4,
    "model.training.gibberish": 4,
    "model.training.temperature": 4,
}
_CHANGED_FOR_DIET_PAPER = {  # the same, where `model=diet_paper` came to follow the authors' code and configs
    "dataset.hold_out": 4,
    "dataset.tagging": 4,
    "features.sparse": 4,
    "model.embedding_dropout": 4,
    "model.layers": 4,
    "model.mask_loss": 4,
    "model.max_offset": 5,
    "model.two_sided_loss": 4,
    "model.training.encoder_learning_rate": 4,
    "model.training.epochs": 4,
    "model.training.l2": 5,
    "model.training.last_batch_size": 4,
}
_USERS_OWN = ("callbacks.", "logger.")  # a config has nothing below these unless the user has put it there


@dataclass(frozen=True)
class Job:
    """The contents of a run's `job.json`."""

    settings: dict[str, Any]  # by dotted key
    choices: dict[str, str | None]  # the config files, such as {"model": "diet"}
    data: str | None = None  # a hash; None until the data has been read
    version: int = JOB_VERSION

    def as_known_to(self, earlier: "Job", overridden: Collection[str]) -> "Job":
        """This job as the release that began `earlier` knew it: with its defaults, and without later settings."""
        if earlier.version == JOB_VERSION:
            return self
        changed = _CHANGED_DEFAULTS
        if self.choices.get("model") == earlier.choices.get("model") == "diet_paper":
            changed = changed | _CHANGED_FOR_DIET_PAPER
        settings = {}
        for key, value in self.settings.items():
            is_given = key in overridden or key.startswith(_USERS_OWN)
            if key in earlier.settings and changed.get(key, 0) > earlier.version and not is_given:
                settings[key] = earlier.settings[key]
            elif key in earlier.settings or is_given:
                settings[key] = value
        return replace(self, settings=settings)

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
