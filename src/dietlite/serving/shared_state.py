"""The folder through which a server's workers agree on one model.

choice.json       the version in use, and the one that is proposed
models/VERSION/   a copy of each, since the user's own files may change or go
votes/VERSION/    a file from each worker that has tried it: empty, or with what went wrong
workers/          a lock for each worker, which the system frees when that worker dies
swap.lock         held for the whole of a swap, and while a worker joins
"""

import json
import os
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from uuid import uuid4

from filelock import BaseFileLock, FileLock, Timeout

from dietlite.files import to_json, write_text
from dietlite.inference.saved import model_folder
from dietlite.storage.examples import EXAMPLES_FILE, find_examples


@dataclass(frozen=True)
class Version:
    """What workers can be told to answer with: one copy of a model, or no model."""

    key: str
    source: str | None  # where the model was copied from
    encoder: str | None = None


@dataclass(frozen=True)
class Choice:
    """The contents of choice.json."""

    current: Version
    proposed: Version | None = None


class SharedState:
    """Reads and writes the folder. `SharedSlot` decides when."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read_choice(self) -> Choice:
        """Returns the version in use, and any that is proposed."""
        written = json.loads((self.folder / "choice.json").read_bytes())
        return Choice(**{role: Version(**version) for role, version in written.items() if version})

    def write_choice(self, choice: Choice) -> None:
        """Replaces the choice in one step, so that no worker reads half of it."""
        write_text(self.folder / "choice.json", to_json(asdict(choice)))

    def add_version(self, source: Path | None, encoder: str | None = None, with_examples: bool = False) -> Version:
        """Copies the model at `source`, and on request its training examples if it has them."""
        key = uuid4().hex
        if source is None:
            return Version(key, None)
        version = Version(key, str(source.resolve()), encoder)
        shutil.copytree(model_folder(source), self.copy_of(version), copy_function=shutil.copyfile)
        for folder, _, _ in os.walk(self.copy_of(version)):
            Path(folder).chmod(0o700)  # the copy of a read-only folder could not be removed
        if with_examples and (examples := find_examples(source)):
            shutil.copyfile(examples, self.copy_of(version) / EXAMPLES_FILE)
        return version

    def copy_of(self, version: Version) -> Path:
        """Returns the folder from which workers load this version."""
        return self.folder / "models" / version.key

    def remove_versions(self, but: Version) -> None:
        """Removes all other versions, also those of a worker that died during a swap."""
        for folder in [*self.folder.glob("models/*"), *self.folder.glob("votes/*")]:
            if folder.name != but.key:
                shutil.rmtree(folder, ignore_errors=True)

    def vote(self, version: Version, worker: str, objection: str) -> None:
        """Records that a worker has tried a version. An empty objection means that it loaded."""
        write_text(self.folder / "votes" / version.key / worker, to_json(objection))

    def read_vote(self, version: Version, worker: str) -> str | None:
        """The worker's objection, which is empty if it has none, or None if it has not voted yet."""
        path = self.folder / "votes" / version.key / worker
        return json.loads(path.read_bytes()) if path.exists() else None

    def swap_lock(self) -> BaseFileLock:
        """Returns the lock that lets one swap, or one joining worker, go on at a time."""
        return FileLock(self.folder / "swap.lock")

    def worker_lock(self, worker: str) -> BaseFileLock:
        """Returns the lock that a worker holds for as long as it lives."""
        (self.folder / "workers").mkdir(exist_ok=True)
        return FileLock(self.folder / "workers" / worker, thread_local=False)

    def is_alive(self, worker: str) -> bool:
        """Tells whether a worker still holds its lock."""
        try:
            with self.worker_lock(worker).acquire(timeout=0):
                return False
        except Timeout:
            return True

    def living_workers(self) -> list[str]:
        """Returns the names of the workers that have joined and not died."""
        return [path.name for path in self.folder.glob("workers/*") if self.is_alive(path.name)]
