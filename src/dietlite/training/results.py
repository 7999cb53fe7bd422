"""The figures that end a run. They come from the saved model, loaded as a user would load it."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dietlite.data.splits import PARTS
from dietlite.errors import ConfigError, DamagedModelError
from dietlite.evaluation.evaluate import predict_examples
from dietlite.evaluation.scores import MEAN_F1, confusion, logged_scores, score, score_further
from dietlite.files import to_json
from dietlite.model import Model, load
from dietlite.outputs import is_output, write_output
from dietlite.pipeline.network import Network
from dietlite.schema import Example, Prediction
from dietlite.storage.examples import write_examples
from dietlite.storage.run_folder import RunFolder
from dietlite.storage.saved_model import MANIFEST
from dietlite.training.config import AnyConfig
from dietlite.training.config.needs_validation import optimized_names
from dietlite.training.inputs import Inputs

log = logging.getLogger(__name__)


class Results(NamedTuple):
    """What scoring a run's model gives."""

    metrics: dict[str, Any]  # most of metrics.json
    confusions: dict[str, Mapping[tuple[str, str], int]]  # of the intents, by split


def load_saved(folder: RunFolder, inputs: Inputs) -> Model:
    """The run's own model, without its fallback. It shares the run's cached encoder."""
    if not (folder.model / MANIFEST).is_file():
        raise DamagedModelError(folder.model, f"it has no {MANIFEST}")
    return load(folder.model, encoder=inputs.encoder.frozen if inputs.encoder else None, threshold=0, trust_code=True)


def has_finished(folder: RunFolder, inputs: Inputs) -> bool:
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


def measure(config: AnyConfig, folder: RunFolder, inputs: Inputs, epochs: int | None, device: str) -> Results:
    """Scores the saved model, and writes its predictions and its training examples. Only a network has `epochs`."""
    model = load_saved(folder, inputs)
    is_sparse = model.pipeline.featurizer.max_ngram is not None or not model.pipeline.find(Network)
    features = ["sparse"] if is_sparse else []
    features += [source.name for source in (inputs.vectors, inputs.encoder) if source]
    metrics: dict[str, Any] = {
        "dataset": config.dataset.name,
        "features": features,
        "encoder_revision": inputs.encoder.encoder.revision if inputs.encoder else None,
        "seed": config.seed,
        "epochs": epochs,
        "device": device,
        "examples": {split: len(getattr(inputs.splits, split)) for split in PARTS},
        "valid": {},
        "test": {},
        "concept_errors": {},
        "intervals": {},
        "logged": {},
    }
    confusions: dict[str, Mapping[tuple[str, str], int]] = {}
    write_examples(folder.path, inputs.splits.train, inputs.splits.places)
    for split in ("valid", "test"):
        examples = getattr(inputs.splits, split)
        predictions = predict_examples(model, examples)
        metrics[split] = score(examples, predictions, inputs.labels)
        for key, figures in score_further(examples, predictions, metrics[split]).items():
            metrics[key][split] = figures
        confusions[split] = confusion(examples, predictions)
        if split == "test":
            _write_predictions(folder.predictions, examples, predictions)
    return Results(metrics, confusions)


def optimized_value(config: AnyConfig, metrics: Mapping[str, Any]) -> float | list[float] | None:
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


def _write_predictions(path: Path, examples: Sequence[Example], predictions: Sequence[Prediction]) -> None:
    lines = []
    for example, prediction in zip(examples, predictions, strict=True):
        lines.append(to_json(prediction.to_dict() | {"gold": example.to_dict()}) + "\n")
    write_output(path, "".join(lines))
