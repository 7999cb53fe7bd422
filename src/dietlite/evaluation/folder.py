"""A run's folder: where things go, and which job it belongs to."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from math import isfinite
from pathlib import Path
from typing import Any

from dietlite.errors import TrainingError, listed
from dietlite.storage import to_json, write_text

JOB_FILE = "job.json"
INCIDENTAL_SETTINGS = {"trainer.accelerator", "features.cache_gigabytes"}  # they do not make it another job
_PATHS = {"dataset.train", "dataset.valid", "dataset.test", "features.vectors", "features.convert"}  # hashed as data


@dataclass(frozen=True)
class Job:
    settings: dict[str, Any]  # by dotted key
    choices: dict[str, str | None]  # the config files, such as {"model": "diet"}
    data: str | None = None  # a hash; None until the data has been read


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

    @property
    def error(self) -> Path:
        """Why the latest attempt failed."""
        return self.path / "error.txt"

    def work(self) -> list[str]:
        """The names of what another job would overwrite."""
        return [path.name for path in (self.model, self.metrics, self.predictions, self.checkpoint) if path.exists()]

    def read_job(self) -> Job:
        record = read_json(self.path / JOB_FILE)
        try:
            return Job(dict(record["settings"]), dict(record["choices"]), record["data"])
        except (KeyError, TypeError, ValueError) as error:
            raise TrainingError(f"{self.path / JOB_FILE} is damaged. Train into another folder.") from error

    def check(self, job: Job) -> None:
        """Refuses a folder that holds the work of another job."""
        if work := self.work():
            known = (self.path / JOB_FILE).exists()
            if reasons := list(_differences(self.read_job(), job)) if known else [f"it has {', '.join(work)}"]:
                heading = f"{self.path} holds other work, which is kept. Choose another folder, or delete it"
                raise TrainingError(listed(heading, reasons))

    def claim(self, job: Job) -> None:
        """Records `job`, unless there is work here already."""
        if not self.work():
            write_text(self.path / JOB_FILE, to_json(asdict(job), indent=2))


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise TrainingError(f"{path} is damaged: {error}. Train into another folder.") from error


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        elif isinstance(value, float) and not isfinite(value):  # a wrong setting, which JSON cannot hold
            yield f"{prefix}{key}", str(value)
        else:
            yield f"{prefix}{key}", value


def _differences(earlier: Job, job: Job) -> Iterator[str]:
    # Only the recorded keys count, so that a setting from a later release does not make it another job.
    for key, value in earlier.settings.items():
        if key not in INCIDENTAL_SETTINGS | _PATHS and value != job.settings.get(key):
            yield f"{key} was {to_json(value)}, and is now {to_json(job.settings.get(key))}"
    if earlier.data != job.data:
        yield "the examples or the pretrained vectors have changed"
