"""`dietlite.fit` and `dietlite.lightning.build`, which take the command line's settings from Python."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from omegaconf import DictConfig

from dietlite.errors import ConfigError
from dietlite.formats import Source
from dietlite.training.hydra_app.compose import (
    compose,
    explained,
    given_overrides,
    is_linear,
    open_folder,
    run_job,
    to_job,
)
from dietlite.training.hydra_app.overrides import overridden_keys, to_overrides

if TYPE_CHECKING:
    from dietlite.training.datamodule import NluDataModule
    from dietlite.training.module import DietModule

IN_MEMORY = "given in Python"  # as `dataset.train`, which `dataset=files` requires

# What only a run's own Trainer carries out. These two act on the data too: on its `epochs`, and on where it is encoded.
_OF_A_RUN = (
    "trainer.",
    "callbacks",
    "logger",
    "search.",
    "costs.",
    "optimized_metric",
    "overwrite",
    "model.training.patience",
)
_ALSO_OF_THE_DATA = ("trainer.max_epochs", "trainer.accelerator")


def fit(
    run_dir: str | os.PathLike[str],
    settings: Mapping[str, Any] | None = None,
    *,
    train: Source | None = None,
    valid: Source | None = None,
    test: Source | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Trains a model, as `dietlite train` does.

    Args:
        run_dir: The run's folder. A run that was stopped there resumes.
        settings: The overrides of the command line, such as `{"dataset": "atis", "model.layers": 1}`.
        train: Whatever `read` takes. It replaces the data set's training split. The data set is then `files`, unless
            the settings name another.
        valid: The validation split, given like `train`.
        test: The test split, given like `train`.
        force: Lets the run replace files in `run_dir` that dietlite did not write, though never its own input.

    Returns:
        The contents of the run's `metrics.json`.

    Raises:
        ConfigError: If a setting is unknown, out of range, or could have no effect.
        DataError: If the examples are missing or malformed.
        TrainingError: If the run cannot start or go on.
    """
    cfg, sources = _compose(settings or {}, {"train": train, "valid": valid, "test": test})
    folder = open_folder(cfg, Path(run_dir), force, sources.values())
    return run_job(cfg, cfg.hydra, folder, sources).metrics


def build(
    settings: Mapping[str, Any] | None = None,
    *,
    train: Source | None = None,
    valid: Source | None = None,
    test: Source | None = None,
) -> "tuple[DietModule, NluDataModule]":
    """Makes a module and its data, for a `Trainer` of your own.

    Args:
        settings: As in `dietlite.fit`, without those for the Trainer, such as `callbacks`.
        train: The training split, as in `dietlite.fit`.
        valid: The validation split.
        test: The test split.

    Returns:
        The `LightningModule`, with new weights, and the `LightningDataModule`.
    """
    from dietlite.training.config import parse_config  # here, so that `fit` explains a mistake without importing torch
    from dietlite.training.datamodule import prepare_data
    from dietlite.training.module import DietModule

    cfg, sources = _compose(settings or {}, {"train": train, "valid": valid, "test": test})
    if is_linear(cfg):
        raise ConfigError("model=linear has no network, so there is no module to build. Train it with dietlite.fit.")
    overridden = overridden_keys(given_overrides(cfg.hydra))
    if unused := sorted(key for key in overridden if key.startswith(_OF_A_RUN) and key not in _ALSO_OF_THE_DATA):
        raise ConfigError(
            f"build makes no Trainer, so it cannot use {', '.join(unused)}. Set up your own Trainer for that, "
            "or train with dietlite.fit."
        )
    with explained():
        nested, _ = to_job(cfg, cfg.hydra)
    data = prepare_data(parse_config(nested, overridden), sources)
    return DietModule(data.blueprint), data


def _compose(settings: Mapping[str, Any], splits: Mapping[str, Source | None]) -> tuple[DictConfig, dict[str, Source]]:
    """The config, and the sources that were given."""
    sources = {part: source for part, source in splits.items() if source is not None}
    overrides = to_overrides(settings)
    for part in sources:
        if f"dataset.{part}" in overridden_keys(overrides):
            raise ConfigError(f"Both {part}= and dataset.{part} are given. Leave one out.")
    if "train" in sources and settings.get("dataset", "files") == "files":
        overrides = to_overrides({"dataset": "files", **settings, "dataset.train": IN_MEMORY})
    return compose(overrides), sources
