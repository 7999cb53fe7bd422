"""One job, from its settings to a folder with a model and its scores."""

import logging
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning.loggers import TensorBoardLogger

from dietlite.evaluation.folder import Job, RunFolder, read_json
from dietlite.inference.model import load
from dietlite.inference.saved import write_model
from dietlite.models.diet import Diet
from dietlite.models.runtime import to_saved
from dietlite.schema import Example, Prediction
from dietlite.storage import to_json, write_text
from dietlite.training import loop
from dietlite.training.callbacks import Curves, Progress
from dietlite.training.config import Config, parse_config
from dietlite.training.datamodule import NluData
from dietlite.training.metrics import Scorecard
from dietlite.training.module import DietModule

log = logging.getLogger(__name__)


@contextmanager
def _without_denormals() -> Iterator[None]:
    """A confident model's gradients and Adam's momentum fade into these, and Intel's processors are slow on them.

    Threads take the setting over when they start, so it has to come before torch's first computation.
    """
    was_on = sys.float_info.min / 2 == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_on)


@_without_denormals()
def run(settings: Mapping[str, Any], job: Job, folder: RunFolder, extra_files: Mapping[str, str]) -> dict[str, Any]:
    """Returns the run's metrics. Nothing is written until the settings and the data have been found sound."""
    started = time.perf_counter()
    config = parse_config(settings)
    data = NluData(config)
    job = replace(job, data=data.digest())
    folder.check(job)
    folder.error.unlink(missing_ok=True)
    if folder.metrics.exists() and folder.model.exists():
        log.info("This job has already finished in %s, so there is nothing to resume.", folder.path)
        return read_json(folder.metrics)
    data.featurize()
    folder.claim(job)
    for name, text in extra_files.items():
        write_text(folder.path / name, text)

    metrics = _describe(config, data)
    log.info(
        "Training on %s examples of %s (%s)",
        f"{len(data.train_rows):,}",
        config.dataset.name,
        config.trainer.accelerator,
    )
    curves = Curves(
        TensorBoardLogger(folder.tensorboard, name="", version=""), Scorecard(data.labels, data.splits.valid)
    )
    try:
        _train(config, data, folder, curves)
        metrics |= _evaluate(data, folder, curves)
        curves.log_hyperparameters(job.settings | job.choices | {"features": " + ".join(metrics["features"])})
    finally:
        curves.logger.finalize("done")
    metrics["seconds"] = round(time.perf_counter() - started, 1)
    write_text(folder.metrics, to_json(metrics, indent=2) + "\n")
    return metrics


def _describe(config: Config, data: NluData) -> dict[str, Any]:
    encoder = data.features.featurizer.encoder
    return {
        "dataset": config.dataset.name,
        "features": data.features.names,
        "encoder_revision": encoder.revision if encoder else None,
        "seed": config.seed,
        "epochs": data.epochs,
        "device": config.trainer.accelerator,
        "examples": {split: len(examples) for split, examples in vars(data.splits).items()},
    }


def _train(config: Config, data: NluData, folder: RunFolder, curves: Curves) -> None:
    torch.manual_seed(config.seed)
    features = data.features
    network = Diet(config.model, features.featurizer, data.labels)
    module = DietModule(network, features.tuned, data.labels, config.model.training, curves.validation, config.seed)
    loop.fit(module, data, [curves, Progress(curves.validation)], config.trainer.accelerator, folder.checkpoint)
    write_model(to_saved(network, features.featurizer, data.labels), folder.model, features.bundle)


def _evaluate(data: NluData, folder: RunFolder, curves: Curves) -> dict[str, Any]:
    """Scores the model as users will load it, so that the figures are those of `dietlite predict`."""
    model, reports = load(folder.model, encoder=data.features.frozen.encoder), {}
    for split, examples in (("valid", data.splits.valid), ("test", data.splits.test)):
        predictions = model.parse_batch(example.text for example in examples)
        scores = Scorecard(data.labels, examples)
        scores.update(examples, predictions)
        curves.log_scores(split, scores, confusion=True)
        reports[split] = scores.report()
        if split == "test":
            _write_predictions(folder.predictions, examples, predictions)
    return reports


def _write_predictions(path: Path, examples: Sequence[Example], predictions: Sequence[Prediction]) -> None:
    rows = (found.to_dict() | {"gold": gold.to_dict()} for gold, found in zip(examples, predictions, strict=True))
    write_text(path, "".join(to_json(row) + "\n" for row in rows))
