"""One job, from its settings to a folder with a model and its scores."""

import logging
import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from pytorch_lightning import Trainer

from dietlite.errors import DamagedModelError
from dietlite.files import to_json
from dietlite.outputs import is_output, write_output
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
from dietlite.training.inputs import Inputs, Sources, read_inputs
from dietlite.training.loggers import finalizing
from dietlite.training.module import DietModule
from dietlite.training.results import load_saved, measure
from dietlite.training.search.rounds import Search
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
    if _has_finished(folder, inputs):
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
            metrics = measure(config, job, folder, trainer, inputs, epochs) | execution.record(trainer.precision)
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


def _has_finished(folder: RunFolder, inputs: Inputs) -> bool:
    """Whether the folder has this job's scores and its whole model. A damaged model is made again."""
    if not folder.metrics.exists():
        return False
    try:
        load_saved(folder, inputs)
    except DamagedModelError as error:
        source = "from the checkpoint" if folder.checkpoint.exists() or folder.search.exists() else "by training anew"
        log.warning("This job had finished, but its model is damaged: %s. It is rebuilt %s.", error.finding, source)
        return False
    log.info("This job has already finished in %s, so there is nothing to resume.", folder.path)
    if is_output(folder.error):
        folder.error.unlink()
    return True
