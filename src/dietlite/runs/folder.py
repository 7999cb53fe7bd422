"""A run's folder: where things go, and which job it belongs to."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import reduce
from math import isfinite
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dietlite.errors import TrainingError, listed
from dietlite.schema import Entity, Example, Intent, Prediction, Span
from dietlite.storage import remove_drafts, to_json, write_text

JOB_FILE = "job.json"
_LOCK = ".lock"
JOB_VERSION = 3  # rises with each release that adds a setting or changes a default
# These do not make it another job.
INCIDENTAL_SETTINGS = {"trainer.accelerator", "trainer.devices", "trainer.graph", "features.cache_gigabytes"}
# What these name is hashed as data.
_PATHS = {"dataset.train", "dataset.valid", "dataset.test", "features.vectors", "features.convert", "init_from"}
_CHANGED_DEFAULTS = {"dataset.hold_out": 2, "model.training.min_steps": 2}  # and the version that last changed each
_SECONDS_TO_LEAVE = 5  # for a process that has just been told to stop


@dataclass(frozen=True)
class Job:
    settings: dict[str, Any]  # by dotted key
    choices: dict[str, str | None]  # the config files, such as {"model": "diet"}
    data: str | None = None  # a hash; None until the data has been read
    version: int = JOB_VERSION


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
    def search(self) -> Path:
        return self.path / "search.json"

    @property
    def error(self) -> Path:
        """Why the latest attempt failed."""
        return self.path / "error.txt"

    def work(self) -> list[str]:
        """The names of what another job would overwrite."""
        paths = (self.model, self.metrics, self.predictions, self.checkpoint, self.search)
        return [path.name for path in paths if path.exists()]

    def read_predictions(self) -> tuple[list[Example], list[Prediction]]:
        """The test examples, and as much of the replies as scores need. Empty if they cannot be read."""
        try:
            rows = [json.loads(line) for line in self.predictions.read_bytes().splitlines()]
            gold = [row["gold"] for row in rows]
            examples = [
                Example(one["text"], one["intent"], tuple(Span(**span) for span in one["entities"])) for one in gold
            ]
            return examples, list(map(_to_prediction, rows))
        except (OSError, ValueError, LookupError, TypeError):
            return [], []

    def read_job(self) -> Job:
        record = read_json(self.path / JOB_FILE)
        try:
            return Job(dict(record["settings"]), dict(record["choices"]), record["data"], record.get("version", 1))
        except (KeyError, TypeError, ValueError) as error:
            raise TrainingError(f"{self.path / JOB_FILE} is damaged. Train into another folder.") from error

    def as_begun(self, job: Job, overridden: Collection[str]) -> Job:
        """`job` as the release that began the work here knew it: without the settings that came later."""
        if not (self.work() and (self.path / JOB_FILE).exists()):
            return job
        earlier = self.read_job()
        if earlier.version == JOB_VERSION:
            return job
        recorded = earlier.settings
        settings = {key: value for key, value in job.settings.items() if key in recorded or key in overridden}
        changed = {key for key, version in _CHANGED_DEFAULTS.items() if version > earlier.version}
        former = {key: recorded[key] for key in changed if key in recorded and key not in overridden}
        return replace(job, settings=settings | former)

    def check(self, job: Job) -> None:
        """Refuses a folder that holds the work of another job."""
        if work := self.work():
            known = (self.path / JOB_FILE).exists()
            if reasons := list(_differences(self.read_job(), job)) if known else [f"it has {', '.join(work)}"]:
                heading = f"{self.path} holds other work, which is kept. Choose another folder, or delete it"
                raise TrainingError(listed(heading, reasons))

    def plan(self, job: Job) -> None:
        """Claims the folder for later, unless a process is at work in it."""
        if not self.work():
            with suppress(Timeout), FileLock(self.path / _LOCK).acquire(timeout=0):
                self._claim(job)

    def _claim(self, job: Job) -> None:
        """Records `job`, unless there is work here already."""
        if not self.work():
            write_text(self.path / JOB_FILE, to_json(asdict(job), indent=2))

    @contextmanager
    def occupied(self, job: Job) -> Iterator[None]:
        """Claims the folder, and keeps other processes from training in it. A killed one's lock ends with it."""
        with ExitStack() as held:
            try:
                held.enter_context(FileLock(self.path / _LOCK).acquire(timeout=_SECONDS_TO_LEAVE))
            except Timeout:
                raise TrainingError(f"Another process is training in {self.path}. Wait for it, or stop it.") from None
            self.check(job)  # it may have been taken meanwhile
            self._claim(job)
            self.error.unlink(missing_ok=True)
            for written in (self.model, self.checkpoint):
                remove_drafts(written)
            yield


def _to_prediction(reply: Mapping[str, Any]) -> Prediction:
    intent = reply["intent"]
    guess = Intent(intent.get("full_retrieval_intent_name", intent["name"]), intent["confidence"])
    entities = (
        Entity(one["start"], one["end"], one["entity"], confidence=one["confidence_entity"])
        for one in reply["entities"]
    )
    return Prediction(reply["text"], entities=tuple(entities), guess=guess)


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


def unflatten(settings: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        *path, last = key.split(".")
        reduce(lambda node, name: node.setdefault(name, {}), path, nested)[last] = value
    return nested


def _differences(earlier: Job, job: Job) -> Iterator[str]:
    for key in earlier.settings | job.settings:
        before, now = earlier.settings.get(key), job.settings.get(key)
        if key not in INCIDENTAL_SETTINGS | _PATHS and before != now:
            yield f"{key} was {to_json(before)}, and is now {to_json(now)}"
    if earlier.data != job.data:
        yield "the examples or the pretrained vectors have changed"
