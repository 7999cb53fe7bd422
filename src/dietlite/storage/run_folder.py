"""A run's folder: where things go, and which job may write there."""

import json
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from dietlite.errors import DataError, DietliteError, TrainingError, listed
from dietlite.files import remove_drafts, to_json
from dietlite.outputs import is_output, write_output
from dietlite.schema import FALLBACK, INTENT_JOINER, Entity, Example, Intent, Prediction, Span
from dietlite.storage.job import Job
from dietlite.storage.migrations import as_first_begun
from dietlite.storage.run_files import JOB_FILE, METRICS_FILE, RECORDS, remove, replace_run, require_room

__all__ = ["JOB_FILE", "RunFolder", "read_json"]

_LOCK = ".dietlite-lock"
_REPLACEMENT = ".dietlite-replacement"  # in a run's folder: where the run that is to replace it trains
_SECONDS_TO_LEAVE = 5  # for a process that has just been told to stop


@dataclass(frozen=True)
class RunFolder:
    """The paths of a run's files, which docs/results.md describes.

    A job that writes here calls `place_for`, and then works within `occupied` of the folder that it gets.
    """

    path: Path
    overwrite: bool = False  # whether a job may replace the run of another
    force: bool = False  # whether it may replace files that are not dietlite's
    inputs: tuple[Path, ...] = ()  # the files and folders that it reads, and never replaces

    @property
    def home(self) -> Path:
        """Where the finished run lies. That is `path`, unless the run is to replace another."""
        return self.path.parent if self.path.name == _REPLACEMENT else self.path

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def metrics(self) -> Path:
        """The path of metrics.json. It is written last, so it marks a finished run."""
        return self.path / METRICS_FILE

    @property
    def predictions(self) -> Path:
        return self.path / "predictions.jsonl"

    @property
    def tensorboard(self) -> Path:
        return self.path / "tensorboard"

    @property
    def checkpoint(self) -> Path:
        """The path of the checkpoint from which the run resumes."""
        return self.path / "checkpoints" / "last.ckpt"

    @property
    def search(self) -> Path:
        return self.path / "search.json"

    @property
    def error(self) -> Path:
        """The path of the file that says why the latest attempt failed."""
        return self.path / "error.txt"

    def work(self) -> list[str]:
        """The names of the results here that another job would overwrite."""
        paths = (self.model, self.metrics, self.predictions, self.checkpoint, self.search)
        return [path.name for path in paths if path.exists()]

    def read_predictions(self) -> tuple[list[Example], list[Prediction]]:
        """The test examples, and as much of the replies as scores need. Both are empty if they cannot be read."""
        try:
            return read_predictions(self.predictions)
        except (OSError, DataError):
            return [], []

    def read_job(self) -> Job:
        """The job that the folder belongs to."""
        record = read_json(self.path / JOB_FILE)
        try:
            return Job(dict(record["settings"]), dict(record["choices"]), record["data"], record.get("version", 1))
        except (KeyError, TypeError, ValueError) as error:
            raise TrainingError(f"{self.path / JOB_FILE} is damaged. Train into another folder.") from error

    def as_begun(self, job: Job, overridden: Collection[str]) -> Job:
        """`job` with the defaults of the release that began the run here. Without such a run, it is `job` itself."""
        if self.work() and not self.overwrite and (earlier := self.own_job()):
            return as_first_begun(job, earlier, overridden)
        return job

    def place_for(self, job: Job) -> Self:
        """The folder in which `job` works: this one, or a hidden one if the job is to replace what is here.

        Raises if the folder holds something that the job may not replace.
        """
        earlier = self.own_job()
        if earlier and self.metrics.exists() and not any(job.differences_from(earlier)):
            return self  # it has finished, so it writes nothing
        return replace(self, path=self.path / _REPLACEMENT) if self._would_replace(job) else self

    def plan(self, job: Job) -> None:
        """Claims the folder for later, unless something is in the way or a process is at work in it."""
        with suppress(DietliteError):
            if not self.work() and not self._would_replace(job):
                with self._locked(seconds=0):
                    self._claim(job, {})

    @contextmanager
    def occupied(self, job: Job, records: Mapping[str, str]) -> Iterator[None]:
        """Claims the folder and writes `records` into it, by name. Other processes are kept out during the block.

        A run that is to replace another does so when the block has succeeded.
        """
        home = replace(self, path=self.home)
        with self._locked():
            # The folder may have been taken meanwhile.
            if home._would_replace(job) and self == home and self._reasons_against(job):
                raise TrainingError(f"{self.path} has changed while this run was starting. Repeat the command.")
            if self != home and (self._reasons_against(job) or not self.own_job()):
                remove(self.path)  # what an earlier attempt with other settings has left
            if self.own_job():
                remove_drafts(self.model)
                remove_drafts(self.checkpoint)
            self._claim(job, records)
            self.error.unlink(missing_ok=True)
            yield
            home._take_replacement()

    def recover(self) -> None:
        """Finishes replacing the run, if a kill came when the new one was already whole."""
        if (self.path / _REPLACEMENT / METRICS_FILE).exists():
            with self._locked():
                self._take_replacement()

    def note_error(self, message: str) -> None:
        """Writes why the latest attempt failed, unless that would replace a file of the user's."""
        is_input = any(path.resolve() == self.error.resolve() for path in self.inputs)
        if not os.path.lexists(self.error) or (is_output(self.error) and not is_input):
            with suppress(OSError, DataError):
                write_output(self.error, message.encode("utf-8", "replace").decode())

    def own_job(self) -> Job | None:
        """As `read_job`, but None if there is no job.json, or one that is not a run's."""
        try:
            return self.read_job()
        except (OSError, TrainingError):
            return None

    def _reasons_against(self, job: Job) -> list[str]:
        """Why the work in this folder is not `job`'s. Empty if it is, or if there is none."""
        work = self.work()
        if not work:
            return []
        if earlier := self.own_job():
            return list(job.differences_from(earlier))
        finding = f", and its {JOB_FILE} is damaged or not a run's" if (self.path / JOB_FILE).exists() else ""
        return [f"it has {', '.join(work)}{finding}"]

    def _would_replace(self, job: Job) -> bool:
        """Whether `job` would replace other work or a file of the user's. Raises if it may not."""
        earlier = self.own_job()
        require_room(self.path, job, earlier, self.inputs, force=True)  # nothing allows replacing an input
        reasons = self._reasons_against(job)
        if reasons and not (self.overwrite if earlier else self.force):
            cure = "overwrite=true" if earlier else "--force"
            heading = f"{self.path} holds other work, which is kept. Choose another folder, or replace it with {cure}"
            raise TrainingError(listed(heading, reasons))
        try:
            require_room(self.path, job, earlier, self.inputs, force=False)
        except DataError:
            if not self.force:
                raise
            return True
        return bool(reasons)

    @contextmanager
    def _locked(self, seconds: float = _SECONDS_TO_LEAVE) -> Iterator[None]:
        """Holds the folder's lock. The system frees it if the process is killed."""
        with ExitStack() as held:
            try:
                held.enter_context(FileLock(self.home / _LOCK).acquire(timeout=seconds))
            except Timeout:
                raise TrainingError(f"Another process is training in {self.home}. Wait for it, or stop it.") from None
            yield

    def _claim(self, job: Job, records: Mapping[str, str]) -> None:
        """Writes `job` and its `records`, unless those of work that has begun are here already."""
        if not self.work():
            for name in RECORDS:
                (self.path / name).unlink(missing_ok=True)
            for name, text in {JOB_FILE: to_json(asdict(job), indent=2), **records}.items():
                write_output(self.path / name, text)

    def _take_replacement(self) -> None:
        new = RunFolder(self.path / _REPLACEMENT)
        if new.metrics.exists():
            replace_run(self.path, self.own_job(), new.path, new.read_job())


def read_json(path: Path) -> dict[str, Any]:
    """Reads one of a run's JSON files."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise TrainingError(f"{path} is damaged: {error}. Train into another folder.") from error


def read_predictions(path: Path) -> tuple[list[Example], list[Prediction]]:
    """Reads a predictions.jsonl: the examples, and as much of the replies as scores need."""
    examples = []
    predictions = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            row = json.loads(line)
            examples.append(_to_example(row["gold"]))
            predictions.append(_to_prediction(row))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise DataError(f"{path}, line {number}: expected a reply with its example under gold.") from error
    return examples, predictions


def _to_example(gold: Mapping[str, Any]) -> Example:
    spans = tuple(Span(**span) for span in gold["entities"])
    return Example(gold["text"], gold["intent"], spans, tuple(gold.get("expect", ())))


def _to_prediction(reply: Mapping[str, Any]) -> Prediction:
    intent = reply["intent"]
    guess = Intent(intent.get("full_retrieval_intent_name", intent["name"]), intent["confidence"])
    entities = []
    for entity in reply["entities"]:
        details = {"role": entity.get("role"), "group": entity.get("group"), "confidence": entity["confidence_entity"]}
        entities.append(Entity(entity["start"], entity["end"], entity["entity"], **details))
    intents = None
    if "intents" in reply:
        intents = tuple(Intent(one["name"], one["confidence"]) for one in reply["intents"])
        guess = Intent(INTENT_JOINER.join(one["name"] for one in reply["intents"]) or FALLBACK, guess.confidence)
    return Prediction(reply["text"], entities=tuple(entities), guess=guess, intents=intents)
