"""The scores that end a run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dietlite.evaluation.scores import confusion, score, score_further
from dietlite.inference.model import load
from dietlite.runs.folder import RunFolder
from dietlite.schema import Example, Prediction
from dietlite.storage import to_json, write_text
from dietlite.training.callbacks.progress import Curves
from dietlite.training.prepare.lesson import Lesson


def score_saved_model(lesson: Lesson, folder: RunFolder, curves: Curves) -> dict[str, Any]:
    """As users will load it, so that the figures are those of `dietlite predict --threshold 0`."""
    model = load(folder.model, encoder=lesson.features.frozen.encoder, threshold=0)
    metrics: dict[str, Any] = {"valid": {}, "test": {}, "concept_errors": {}, "intervals": {}}
    for split in ("valid", "test"):
        examples = lesson.part(split)
        predictions = model.parse_batch(example.text for example in examples)
        metrics[split] = score(examples, predictions, lesson.labels)
        for key, figures in score_further(examples, predictions, metrics[split]).items():
            metrics[key][split] = figures
        curves.log_scores(split, metrics[split])
        if "intent" in metrics[split]:
            curves.log_confusion(split, confusion(examples, predictions))
        if split == "test":
            _write_predictions(folder.predictions, examples, predictions)
    return metrics


def _write_predictions(path: Path, examples: Sequence[Example], predictions: Sequence[Prediction]) -> None:
    rows = (found.to_dict() | {"gold": gold.to_dict()} for gold, found in zip(examples, predictions, strict=True))
    write_text(path, "".join(to_json(row) + "\n" for row in rows))
