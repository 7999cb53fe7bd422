"""The temporary folder through which a server's workers agree on one model, and add up their counts.

choice.json       the version in use, and the one that is proposed
models/VERSION/   a copy of each, since the user's own files may change or go
votes/VERSION/    a file from each worker that has tried it: empty, or with what went wrong
workers/          a lock for each worker, which the system frees when that worker dies
swap.lock         held for the whole of a swap, and while a worker joins or restores the folder
*.db              each worker's counts

Systems clear out their temporary files. So each worker keeps open those that it needs, and can write them again.
"""

import json
import os
import shutil
import threading
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from filelock import BaseFileLock, FileLock, Timeout

from dietlite.files import staged, to_json, write_text
from dietlite.storage.examples import EXAMPLES_FILE, find_examples
from dietlite.storage.saved_model import model_folder

_RESTORING_SECONDS = 0.5  # within which every worker has noticed a loss, and restored its own files
_MOST_WAITS = 20


@dataclass(frozen=True)
class Version:
    """What workers can be told to answer with: one copy of a model, or no model."""

    key: str
    number: int  # of the swaps before it
    source: str | None  # where the model was copied from
    encoder: str | None = None


@dataclass(frozen=True)
class Choice:
    """The contents of choice.json."""

    current: Version
    proposed: Version | None = None


class SharedFolder:
    """One process's access to the folder. `SharedSlot` decides when it is read and written."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._choice_file = path / "choice.json"
        self._held: dict[Path, BinaryIO] = {}
        self._holding = threading.Lock()

    def read_choice(self) -> Choice | None:
        """The version in use, and any that is proposed. None if the file was removed."""
        try:
            self._require_own()
            written = json.loads(self._choice_file.read_bytes())
        except FileNotFoundError:
            return None
        return Choice(**{role: Version(**version) for role, version in written.items() if version})

    def write_choice(self, choice: Choice) -> None:
        """Replaces the choice in one step, so that no worker reads half of it."""
        write_text(self._choice_file, to_json(asdict(choice)))

    def add_version(
        self, number: int, source: Path | None, encoder: str | None = None, with_examples: bool = False
    ) -> Version:
        """Copies the model at `source`, and on request its training examples if it has them."""
        key = uuid4().hex
        if source is None:
            return Version(key, number, None)
        version = Version(key, number, str(source.resolve()), encoder)
        shutil.copytree(model_folder(source), self.copy_of(version), copy_function=shutil.copyfile)
        for folder, _, _ in os.walk(self.copy_of(version)):
            Path(folder).chmod(0o700)  # the copy of a read-only folder could not be removed
        if with_examples and (examples := find_examples(source)):
            shutil.copyfile(examples, self.copy_of(version) / EXAMPLES_FILE)
        return version

    def copy_of(self, version: Version) -> Path:
        """The folder from which workers load this version."""
        return self.path / "models" / version.key

    def remove_versions(self, but: Version) -> None:
        """Removes all other versions, also those of a worker that died during a swap."""
        for folder in [*self.path.glob("models/*"), *self.path.glob("votes/*")]:
            if folder.name != but.key:
                shutil.rmtree(folder, ignore_errors=True)

    def vote(self, version: Version, worker: str, objection: str) -> None:
        """Records that a worker has tried a version. An empty objection means that it loaded."""
        write_text(self.path / "votes" / version.key / worker, to_json(objection))

    def read_vote(self, version: Version, worker: str) -> str | None:
        """The worker's objection, which is empty if it has none, or None if it has not voted yet."""
        path = self.path / "votes" / version.key / worker
        return json.loads(path.read_bytes()) if path.exists() else None

    def swap_lock(self) -> BaseFileLock:
        """The lock that lets one worker at a time swap, join or restore."""
        return FileLock(self.path / "swap.lock")

    def worker_lock(self, worker: str) -> BaseFileLock:
        """The lock that a worker holds for as long as it lives."""
        return FileLock(self.path / "workers" / worker, thread_local=False)

    def is_alive(self, worker: str) -> bool:
        """Whether a worker still holds its lock."""
        try:
            with self.worker_lock(worker).acquire(timeout=0):
                return False
        except Timeout:
            return True

    def living_workers(self) -> list[str]:
        """The names of the workers that have joined and not died."""
        return [path.name for path in self.path.glob("workers/*") if self.is_alive(path.name)]

    def hold(self, files: Iterable[Path]) -> None:
        """Keeps these files open, so that their contents outlast their removal."""
        with self._holding:
            for path in files:
                if path.is_file() and path not in self._held:
                    self._held[path] = path.open("rb")

    def let_go(self, folder: Path) -> None:
        """Closes the held files below a folder."""
        with self._holding:
            for path in [path for path in self._held if path.is_relative_to(folder)]:
                self._held.pop(path).close()

    def is_whole(self) -> bool:
        """Whether choice.json and all files that this process holds still exist."""
        with self._holding:
            return all(path.exists() for path in (self._choice_file, *self._held))

    def wait_until_whole(self) -> None:
        """After a removal, gives the workers a few seconds to restore the folder."""
        for _ in range(_MOST_WAITS):
            if self.is_whole():
                return
            time.sleep(_RESTORING_SECONDS)

    def make(self) -> None:
        """Makes the folder again if it is gone."""
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        self._require_own()
        self.path.chmod(0o700)

    def restore_held(self) -> None:
        """Writes again those of the held files that are gone."""
        with self._holding:
            for path, content in self._held.items():
                if not path.exists():
                    content.seek(0)
                    with staged(path) as draft, draft.open("wb") as copy:
                        shutil.copyfileobj(content, copy)

    def _require_own(self) -> None:
        """Refuses a folder of another user.

        Anyone could make one of this name after a removal, with their own model.
        """
        if hasattr(os, "geteuid") and self.path.lstat().st_uid != os.geteuid():
            raise PermissionError(f"{self.path} now belongs to another user. Restart the server.")
