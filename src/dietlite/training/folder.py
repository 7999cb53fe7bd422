"""A run's folder: where things go, and which job it belongs to."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dietlite.errors import TrainingError, listed
from dietlite.storage import to_json, write_text

# These may change between two attempts at one job. A file's path may too: its contents are in the data's hash.
_FREE_SETTINGS = {"trainer.accelerator", "dataset.train", "dataset.valid", "dataset.test"}


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def metrics(self) -> Path:
        """Written last, so it marks a finished run."""
        return self.path / "metrics.json"

    @property
    def predictions(self) -> Path:
        return self.path / "predictions.jsonl"

    @property
    def tensorboard(self) -> Path:
        return self.path / "tensorboard"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoints" / "last.ckpt"

    def claim(self, settings: Mapping[str, Any], data_hash: str) -> None:
        """Makes this the folder of a job, unless it holds the work of another."""
        record = self.path / "job.json"
        job = {key: value for key, value in flatten(settings) if key not in _FREE_SETTINGS} | {"data": data_hash}
        taken = [path.name for path in (self.model, self.metrics, self.predictions, self.checkpoint) if path.exists()]
        if not taken:
            write_text(record, to_json(job, indent=2))
            return
        # Only the recorded keys count, so that a setting from a later release does not make it another job.
        earlier = read_json(record) if record.exists() else None
        reasons = [f"it has {', '.join(taken)}"] if earlier is None else list(_differences(earlier, job))
        if reasons:
            heading = f"{self.path} holds other work, which is kept. Choose another hydra.run.dir, or delete it"
            raise TrainingError(listed(heading, reasons))


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise TrainingError(f"{path} is damaged: {error}. Train into another folder.") from error


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _differences(earlier: Mapping[str, Any], job: Mapping[str, Any]) -> Iterator[str]:
    for key, value in earlier.items():
        if value != job.get(key):
            changed = f"{key} was {to_json(value)}, and is now {to_json(job.get(key))}"
            yield "the examples or the word vectors have changed" if key == "data" else changed
