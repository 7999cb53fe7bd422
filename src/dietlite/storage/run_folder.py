"""A run's folder: where things go, and which job may write there."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dietlite.errors import TrainingError, listed
from dietlite.files import remove_drafts, to_json, write_text
from dietlite.schema import FALLBACK, INTENT_JOINER, Entity, Example, Intent, Prediction, Span
from dietlite.storage.job import Job

JOB_FILE = "job.json"
_LOCK = ".lock"
_SECONDS_TO_LEAVE = 5  # for a process that has just been told to stop


@dataclass(frozen=True)
class RunFolder:
    """The paths of a run's files. docs/formats.md describes them."""

    path: Path

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def metrics(self) -> Path:
        """It is written last, so it marks a finished run."""
        return self.path / "metrics.json"

    @property
    def predictions(self) -> Path:
        return self.path / "predictions.jsonl"

    @property
    def tensorboard(self) -> Path:
        return self.path / "tensorboard"

    @property
    def checkpoint(self) -> Path:
        """The one from which the run resumes."""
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
        """The test examples, and as much of the replies as scores need. Both are empty if they cannot be read."""
        try:
            rows = [json.loads(line) for line in self.predictions.read_bytes().splitlines()]
            return [_to_example(row["gold"]) for row in rows], [_to_prediction(row) for row in rows]
        except (OSError, ValueError, LookupError, TypeError):
            return [], []

    def read_job(self) -> Job:
        """The job that the folder belongs to."""
        record = read_json(self.path / JOB_FILE)
        try:
            return Job(dict(record["settings"]), dict(record["choices"]), record["data"], record.get("version", 1))
        except (KeyError, TypeError, ValueError) as error:
            raise TrainingError(f"{self.path / JOB_FILE} is damaged. Train into another folder.") from error

    def as_begun(self, job: Job, overridden: Collection[str]) -> Job:
        """`job` as the release that began the work here knew it. Without such work, it is `job` itself."""
        if self.work() and (self.path / JOB_FILE).exists():
            return job.as_known_to(self.read_job(), overridden)
        return job

    def check(self, job: Job) -> None:
        """Refuses a folder that holds the work of another job."""
        work = self.work()
        if not work:
            return
        if (self.path / JOB_FILE).exists():
            reasons = list(job.differences_from(self.read_job()))
        else:
            reasons = [f"it has {', '.join(work)}"]
        if reasons:
            heading = f"{self.path} holds other work, which is kept. Choose another folder, or delete it"
            raise TrainingError(listed(heading, reasons))

    def plan(self, job: Job) -> None:
        """Claims the folder for later, unless a process is at work in it."""
        if not self.work():
            with suppress(Timeout), FileLock(self.path / _LOCK).acquire(timeout=0):
                self._claim(job)

    @contextmanager
    def occupied(self, job: Job, records: Mapping[str, str]) -> Iterator[None]:
        """Claims the folder and writes `records` into it, by name. Other processes are kept out during the block."""
        with ExitStack() as held:
            try:  # the lock of a killed process ends with it
                held.enter_context(FileLock(self.path / _LOCK).acquire(timeout=_SECONDS_TO_LEAVE))
            except Timeout:
                raise TrainingError(f"Another process is training in {self.path}. Wait for it, or stop it.") from None
            self.check(job)  # it may have been taken meanwhile
            self._claim(job)
            self.error.unlink(missing_ok=True)
            for written in (self.model, self.checkpoint):
                remove_drafts(written)
            if not self.work():  # else they describe how the work began
                for name, text in records.items():
                    write_text(self.path / name, text)
            yield

    def _claim(self, job: Job) -> None:
        """Records `job`, unless there is work here already."""
        if not self.work():
            write_text(self.path / JOB_FILE, to_json(asdict(job), indent=2))


def read_json(path: Path) -> dict[str, Any]:
    """Reads one of a run's JSON files."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise TrainingError(f"{path} is damaged: {error}. Train into another folder.") from error


def _to_example(gold: Mapping[str, Any]) -> Example:
    spans = tuple(Span(**span) for span in gold["entities"])
    return Example(gold["text"], gold["intent"], spans, tuple(gold.get("expect", ())))


def _to_prediction(reply: Mapping[str, Any]) -> Prediction:
    intent = reply["intent"]
    guess = Intent(intent.get("full_retrieval_intent_name", intent["name"]), intent["confidence"])
    entities = []
    for entity in reply["entities"]:
        confidence = entity["confidence_entity"]
        entities.append(Entity(entity["start"], entity["end"], entity["entity"], confidence=confidence))
    intents = None
    if "intents" in reply:
        intents = tuple(Intent(one["name"], one["confidence"]) for one in reply["intents"])
        guess = Intent(INTENT_JOINER.join(one["name"] for one in reply["intents"]) or FALLBACK, guess.confidence)
    return Prediction(reply["text"], entities=tuple(entities), guess=guess, intents=intents)
