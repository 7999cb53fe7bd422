"""The figures that end a run. They come from the saved model, loaded as a user would load it."""

from collections.abc import Mapping, Sequence
from math import isfinite
from pathlib import Path
from typing import Any

from pytorch_lightning import Trainer

from dietlite.data.splits import PARTS
from dietlite.errors import ConfigError, DamagedModelError
from dietlite.evaluation.evaluate import predict_examples
from dietlite.evaluation.scores import MEAN_F1, confusion, logged_scores, score, score_further
from dietlite.files import to_json
from dietlite.model import Model, load
from dietlite.outputs import write_output
from dietlite.schema import Example, Prediction
from dietlite.storage.examples import write_examples
from dietlite.storage.job import Job
from dietlite.storage.run_folder import RunFolder
from dietlite.storage.saved_model import MANIFEST
from dietlite.training.config import Config
from dietlite.training.config.needs_validation import optimized_names
from dietlite.training.inputs import Inputs
from dietlite.training.loggers import RunTensorBoard


def load_saved(folder: RunFolder, inputs: Inputs) -> Model:
    """The run's own model, without its fallback. It shares the run's cached encoder."""
    if not (folder.model / MANIFEST).is_file():
        raise DamagedModelError(folder.model, f"it has no {MANIFEST}")
    return load(folder.model, encoder=inputs.encoder.frozen if inputs.encoder else None, threshold=0, trust_code=True)


def measure(
    config: Config, job: Job, folder: RunFolder, trainer: Trainer, inputs: Inputs, epochs: int
) -> dict[str, Any]:
    """Scores the saved model, logs the scores, and writes its predictions and its training examples.

    Returns most of `metrics.json`.
    """
    model = load_saved(folder, inputs)
    features = ["sparse"] if model.pipeline.featurizer.max_ngram is not None else []
    features += [source.name for source in (inputs.vectors, inputs.encoder) if source]
    metrics: dict[str, Any] = {
        "dataset": config.dataset.name,
        "features": features,
        "encoder_revision": inputs.encoder.encoder.revision if inputs.encoder else None,
        "seed": config.seed,
        "epochs": epochs,
        "device": config.trainer.accelerator,
        "examples": {split: len(getattr(inputs.splits, split)) for split in PARTS},
        "valid": {},
        "test": {},
        "concept_errors": {},
        "intervals": {},
        "logged": _last_logged(trainer),
    }
    write_examples(folder.path, inputs.splits.train, inputs.splits.places)
    for split in ("valid", "test"):
        examples = getattr(inputs.splits, split)
        predictions = predict_examples(model, examples)
        metrics[split] = score(examples, predictions, inputs.labels)
        for key, figures in score_further(examples, predictions, metrics[split]).items():
            metrics[key][split] = figures
        _log_split(trainer, split, metrics[split], confusion(examples, predictions))
        if split == "test":
            _write_predictions(folder.predictions, examples, predictions)
    _log_settings(trainer, job.settings | job.choices | {"features": " + ".join(features)}, config.varied, metrics)
    return metrics


def optimized_value(config: Config, metrics: Mapping[str, Any]) -> float | list[float] | None:
    """What a job returns to Hydra's sweeper. It is None if no metric is named and nothing was validated."""
    known = dict(metrics.get("logged", {}))  # a run of an earlier release has none
    for split in ("valid", "test"):
        known |= logged_scores(split, metrics[split])
    names = optimized_names(config)
    if not names:
        return known.get(MEAN_F1)
    if missing := [name for name in names if name not in known]:
        raise ConfigError(f"optimized_metric: this run has no {missing[0]}. It has: {', '.join(sorted(known))}.")
    values = [known[name] for name in names]
    return values[0] if isinstance(config.optimized_metric, str) else values


def _last_logged(trainer: Trainer) -> dict[str, float]:
    """The last value of each name that the module or a callback has logged."""
    values = {name: float(value) for name, value in trainer.callback_metrics.items() if value.numel() == 1}
    return {name: value for name, value in sorted(values.items()) if isfinite(value)}


def _log_split(trainer: Trainer, split: str, scores: dict[str, Any], pairs: Mapping[tuple[str, str], int]) -> None:
    step = max(trainer.global_step - 1, 0)  # that of the last validation, as Lightning counts from 0
    for logger in trainer.loggers:
        if scores:
            logger.log_metrics(logged_scores(split, scores), step)
        if "intent" in scores and isinstance(logger, RunTensorBoard):
            logger.log_confusion(split, pairs, step)


def _log_settings(
    trainer: Trainer, settings: dict[str, Any], varied: Mapping[str, Any], metrics: Mapping[str, Any]
) -> None:
    split = "test" if metrics["test"] else "valid"
    for logger in trainer.loggers:
        if isinstance(logger, RunTensorBoard):
            logger.log_settings(settings, varied, trainer.global_step)
            logger.log_final_scores(split, metrics[split], trainer.global_step)
        else:
            logger.log_hyperparams(settings)


def _write_predictions(path: Path, examples: Sequence[Example], predictions: Sequence[Prediction]) -> None:
    lines = []
    for example, prediction in zip(examples, predictions, strict=True):
        lines.append(to_json(prediction.to_dict() | {"gold": example.to_dict()}) + "\n")
    write_output(path, "".join(lines))
