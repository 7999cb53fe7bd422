"""One job, from its settings to a folder with a model and its scores. `linear.py` does without the network."""

import logging
import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from math import isfinite
from typing import Any

from pytorch_lightning import Trainer

from dietlite.evaluation.scores import logged_scores
from dietlite.files import to_json
from dietlite.outputs import write_output
from dietlite.storage.job import Job
from dietlite.storage.run_folder import RunFolder, read_json
from dietlite.storage.saved_model import write_model
from dietlite.training.assembly import fit_components
from dietlite.training.augmentation import augment
from dietlite.training.callbacks.costs import Costs
from dietlite.training.callbacks.resume import describe_progress
from dietlite.training.config import Config
from dietlite.training.config.needs_validation import check_validation
from dietlite.training.datamodule import NluDataModule
from dietlite.training.fast import choose_execution
from dietlite.training.fitting import fit
from dietlite.training.hardware import using_threads, within_cpu_quota, without_denormals
from dietlite.training.inputs import Sources, read_inputs
from dietlite.training.loggers import RunTensorBoard, finalizing
from dietlite.training.module import DietModule
from dietlite.training.results import Results, has_finished, measure
from dietlite.training.search import Search
from dietlite.training.trainer import Plan, build_trainer, plan_run

log = logging.getLogger(__name__)


@without_denormals()
@within_cpu_quota()
def run(config: Config, job: Job, folder: RunFolder, records: Mapping[str, str], sources: Sources) -> dict[str, Any]:
    """Trains, saves and scores a model, and returns the run's metrics. `records` are further files for the folder.

    Nothing is written until the settings and the data have been found sound.
    """
    started = time.perf_counter()
    inputs = read_inputs(config, sources)
    check_validation(config, has_validation=bool(inputs.splits.valid))
    job = replace(job, data=inputs.digest(job.version))
    folder = folder.place_for(job)
    if has_finished(folder, inputs):
        return read_json(folder.metrics)

    with closing(Costs(config.costs)) as costs:
        with costs.preparing():
            examples = augment(config, inputs)
            data = NluDataModule(config, inputs, examples, fit_components(config, inputs, examples))
            data.setup()
        plan = plan_run(config, data, folder)
        trainer = build_trainer(config, folder, plan, own_callbacks=[costs])
        execution = choose_execution(config)
        module = execution.make_module(data.blueprint)
        with folder.occupied(job, records), finalizing(trainer.loggers):
            with using_threads(execution.threads):
                epochs = _train(config, folder, plan, trainer, module, data)
            write_model(module.calibrated_pipeline(data), folder.model, data.blueprint.bundle)
            results = measure(config, folder, inputs, epochs, config.trainer.accelerator)
            metrics = results.metrics | {"logged": _last_logged(trainer)} | execution.record(trainer.precision)
            _log_results(trainer, results, job, config.varied)
            metrics["seconds"] = round(time.perf_counter() - started, 1)
            test_texts = [example.text for example in inputs.splits.test]
            metrics["costs"] = costs.report(folder.model, data.blueprint.pipeline.featurizer.encoder, test_texts)
            write_output(folder.metrics, to_json(metrics, indent=2) + "\n")
    return metrics


def _train(
    config: Config, folder: RunFolder, plan: Plan, trainer: Trainer, module: DietModule, data: NluDataModule
) -> int:
    """Leaves the final weights in the module, and returns how many epochs they had."""
    count = len(data.splits.train)
    log.info("Training on %s examples of %s (%s)", f"{count:,}", config.dataset.name, config.trainer.accelerator)
    if config.search:
        return Search(config, config.search, folder, module, data, trainer.loggers).run()
    start = plan.checkpoint if plan.checkpoint.exists() else None
    if start:
        log.info("Resuming %s, from %s", describe_progress(start), start)
    fit(trainer, module, data, start, trainer_of=partial(build_trainer, config, folder, plan))
    return trainer.current_epoch


def _last_logged(trainer: Trainer) -> dict[str, float]:
    """The last value of each name that the module or a callback has logged."""
    values = {name: float(value) for name, value in trainer.callback_metrics.items() if value.numel() == 1}
    return {name: value for name, value in sorted(values.items()) if isfinite(value)}


def _log_results(trainer: Trainer, results: Results, job: Job, varied: Mapping[str, Any]) -> None:
    """Gives each logger the scores of each split, and the settings."""
    metrics = results.metrics
    settings = job.settings | job.choices | {"features": " + ".join(metrics["features"])}
    step = max(trainer.global_step - 1, 0)  # that of the last validation, as Lightning counts from 0
    for logger in trainer.loggers:
        for split, pairs in results.confusions.items():
            if metrics[split]:
                logger.log_metrics(logged_scores(split, metrics[split]), step)
            if "intent" in metrics[split] and isinstance(logger, RunTensorBoard):
                logger.log_confusion(split, pairs, step)
        if isinstance(logger, RunTensorBoard):
            final = "test" if metrics["test"] else "valid"
            logger.log_settings(settings, varied, trainer.global_step)
            logger.log_final_scores(final, metrics[final], trainer.global_step)
        else:
            logger.log_hyperparams(settings)
