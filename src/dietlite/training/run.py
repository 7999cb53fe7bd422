"""One job, from its settings to a folder with a model and its scores."""

import logging
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from dietlite.data.splits import PARTS, Splits
from dietlite.errors import ConfigError
from dietlite.inference.policy import Policy
from dietlite.inference.replies import Replier
from dietlite.inference.saved import write_model
from dietlite.models.batching.batch import NO_LABEL
from dietlite.runs.folder import Job, RunFolder, read_json
from dietlite.storage import to_json, write_text
from dietlite.training import loop
from dietlite.training.callbacks.costs import Costs
from dietlite.training.callbacks.progress import Curves, Progress, tensorboard_logger
from dietlite.training.callbacks.stopping import Plateau
from dietlite.training.config import AnyModel, Config, ModelConfig, parse_config
from dietlite.training.datamodule import LabelledBatch, NluData
from dietlite.training.graphed import GraphedModule
from dietlite.training.metrics import Scorecard
from dietlite.training.module import DietModule
from dietlite.training.prepare.lesson import Lesson
from dietlite.training.prepare.policy import fit_temperature
from dietlite.training.prepare.warm_start import copy_weights, open_earlier
from dietlite.training.saving import build_network, to_saved
from dietlite.training.search.search import Search
from dietlite.training.testing import score_saved_model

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
def run(
    settings: Mapping[str, Any], job: Job, folder: RunFolder, extra_files: Mapping[str, str], corpus: Splits | None
) -> dict[str, Any]:
    """Returns the run's metrics. Nothing is written until the settings and the data have been found sound."""
    started = time.perf_counter()
    config, earlier = open_earlier(parse_config(settings))
    lesson = Lesson(corpus or config.dataset.corpus(), config, earlier)
    job = replace(job, data=lesson.digest())
    folder.check(job)
    if config.search and config.search.population and not lesson.splits.valid:
        raise ConfigError("A search selects on validation data. Give dataset.valid=, or dataset.hold_out=N.")
    if folder.metrics.exists() and folder.model.exists():
        log.info("This job has already finished in %s, so there is nothing to resume.", folder.path)
        folder.error.unlink(missing_ok=True)
        return read_json(folder.metrics)
    with closing(Costs(config.costs)) as costs, ExitStack() as held:
        with costs.preparing():
            data = NluData(lesson, config)
        held.enter_context(folder.occupied(job))
        for name, text in extra_files.items():
            write_text(folder.path / name, text)

        count, device = len(lesson.splits.train), config.trainer.accelerator
        log.info("Training on %s examples of %s (%s)", f"{count:,}", config.dataset.name, device)
        with tensorboard_logger(folder.tensorboard) as logger:
            curves = Curves(logger, Scorecard(lesson.labels, lesson.splits.valid))
            epochs = _train(config, lesson, data, folder, curves, costs)
            metrics = _describe(config, lesson, epochs) | score_saved_model(lesson, folder, curves)
            curves.log_hyperparameters(job.settings | job.choices | {"features": " + ".join(metrics["features"])})
        metrics["seconds"] = round(time.perf_counter() - started, 1)
        texts = [example.text for example in lesson.splits.test]
        metrics["costs"] = costs.report(folder.model, lesson.features.featurizer.encoder, texts)
        write_text(folder.metrics, to_json(metrics, indent=2) + "\n")
    return metrics


def _train(config: Config, lesson: Lesson, data: NluData, folder: RunFolder, curves: Curves, costs: Costs) -> int:
    """Saves the model, and returns how many epochs it took."""
    torch.manual_seed(config.seed)
    features, labels, policy, recipe = lesson.features, lesson.labels, lesson.policy, config.model.training
    network = build_network(_fitted_shape(config, lesson), features.featurizer, labels)
    if lesson.earlier:
        copy_weights(lesson.earlier.weights, network)
    search = config.search if config.search and config.search.population else None
    plateau = Plateau(curves.validation, None if config.trainer.max_epochs or search else recipe.patience)
    reply = Replier(labels, Policy(knows_gibberish=policy.knows_gibberish))
    kind = GraphedModule if config.trainer.graph else DietModule
    module = kind(network, features.tuned, reply, recipe, plateau, data.epochs, config.seed)
    if search:
        epochs = Search(config, search, module, data, folder, curves.logger).run()
    else:
        epochs = loop.fit(module, data, [costs, curves, Progress(curves.validation)], config.trainer, folder.checkpoint)
    if config.inference and config.inference.calibrate and labels.intents:
        policy = replace(policy, temperature=_calibrate(module, data) or policy.temperature)
    write_model(to_saved(network, features.featurizer, labels, policy), folder.model, features.bundle)
    return epochs


def _fitted_shape(config: Config, lesson: Lesson) -> AnyModel:
    """From many examples the network learns more than the probe can, whose vote would then do harm."""
    shape, intents = config.model, [example.intent for example in lesson.splits.train if example.intent]
    enough = shape.training.probe_below
    if isinstance(shape, ModelConfig) and enough and len(intents) >= enough * len(set(intents)):
        return replace(shape, probe_share=0.0)
    return shape


def _calibrate(module: DietModule, data: NluData) -> float | None:
    pairs = [
        (row.intent, probabilities)
        for batch in map(LabelledBatch.of, data.valid_batches())
        for row, probabilities in zip(batch.rows, module.eval()(batch.to(module.device)).intents, strict=True)
        if row.intent != NO_LABEL
    ]
    return fit_temperature(np.array([row for _, row in pairs]), [intent for intent, _ in pairs])


def _describe(config: Config, lesson: Lesson, epochs: int) -> dict[str, Any]:
    encoder = lesson.features.featurizer.encoder
    return {
        "dataset": config.dataset.name,
        "features": lesson.features.names,
        "encoder_revision": encoder.revision if encoder else None,
        "seed": config.seed,
        "epochs": epochs,
        "device": config.trainer.accelerator,
        "examples": {split: len(lesson.part(split)) for split in PARTS},
    }
