"""One job of `model=linear`. It is `run.py` without the network, and imports neither torch nor Lightning."""

import logging
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from dietlite.errors import ConfigError, listed
from dietlite.files import megabytes_in, to_json
from dietlite.outputs import write_output
from dietlite.pipeline.component import TrainingData
from dietlite.pipeline.crf_tagger import CrfTagger
from dietlite.pipeline.linear_classifier import LinearClassifier
from dietlite.pipeline.pipeline import Pipeline
from dietlite.schema import Example
from dietlite.storage.job import Job
from dietlite.storage.run_folder import RunFolder, read_json
from dietlite.storage.saved_model import write_model
from dietlite.training.assembly import fit_components
from dietlite.training.augmentation import augment
from dietlite.training.config import LinearConfig
from dietlite.training.config.needs_validation import check_validation
from dietlite.training.inputs import Sources, read_inputs
from dietlite.training.labels import warn_of_unlearnt
from dietlite.training.results import has_finished, measure

log = logging.getLogger(__name__)

_OF_THE_CRF = ("epochs", "restyled", "gibberish", "off_topic", "variants")  # of `model.training`


def run_linear(
    config: LinearConfig,
    job: Job,
    folder: RunFolder,
    records: Mapping[str, str],
    sources: Sources,
    overridden: Collection[str],
) -> dict[str, Any]:
    """Fits, saves and scores a model, and returns the run's metrics.

    `records` are further files for the folder. `overridden` has the dotted keys that the user gave.
    """
    started = time.perf_counter()
    inputs = read_inputs(config, sources)
    check_validation(config, has_validation=bool(inputs.splits.valid))
    if not inputs.labels.tags.entities:
        _refuse_settings_of_the_crf(config, overridden)
    job = replace(job, data=inputs.digest(job.version))
    folder = folder.place_for(job)
    if has_finished(folder, inputs):
        return read_json(folder.metrics)

    log.info("Training on %s examples of %s (linear)", f"{len(inputs.splits.train):,}", config.dataset.name)
    data = fit_components(config, inputs, augment(config, inputs))
    warn_of_unlearnt(data)
    if config.inference.calibrate:
        _calibrate(data, inputs.splits.valid)
    with folder.occupied(job, records):
        write_model(data.pipeline, folder.model, bundle=bool(inputs.encoder and inputs.encoder.bundle))
        metrics = measure(config, folder, inputs, epochs=None, device="cpu").metrics
        metrics["seconds"] = round(time.perf_counter() - started, 1)
        metrics["costs"] = _sizes(data.pipeline, folder)
        write_output(folder.metrics, to_json(metrics, indent=2) + "\n")
    return metrics


def _refuse_settings_of_the_crf(config: LinearConfig, overridden: Collection[str]) -> None:
    switched_on = (f"model.training.{name}" for name in _OF_THE_CRF if getattr(config.model.training, name))
    if unused := [key for key in switched_on if key in overridden]:
        heading = "In model=linear only the CRF uses these settings, and there are no entities to learn. Leave them out"
        raise ConfigError(listed(heading, unused))


def _calibrate(data: TrainingData, examples: Sequence[Example]) -> None:
    """Calibrates on the validation examples. Their docs come featurized, so that the encoder's cache serves them."""
    docs = [doc.featurized_copy() for doc in data.docs(examples)]
    data.pipeline.learnt().without_preprocessing().calibrate(docs, examples)


def _sizes(pipeline: Pipeline, folder: RunFolder) -> dict[str, Any]:
    """The count of the weights that were fitted, and the size of the model's folder."""
    parameters = 0
    if ridge := pipeline.find(LinearClassifier):
        parameters += ridge.term_weights.size + ridge.landmark_weights.size
    if tagger := pipeline.find(CrfTagger):
        parameters += tagger.values.size + tagger.transitions.size
    return {"parameters": parameters, "megabytes": round(megabytes_in(folder.model), 2)}
