"""One model for several workers. A swap is a two-phase commit: all load the new model, and only then all use it."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from filelock import Timeout

from dietlite.errors import DietliteError, ModelError
from dietlite.serving.settings import Settings
from dietlite.serving.shared_folder import Choice, SharedFolder, Version
from dietlite.serving.slot import Loaded, Slot, open_model

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_VOTE_SECONDS = 300


class SharedSlot(Slot):
    """One worker's part in the two-phase commit. Making it raises if the worker cannot load the model in use."""

    def __init__(self, settings: Settings, folder: SharedFolder) -> None:
        super().__init__(settings, None)
        self.before_restoring: Callable[[], None] = lambda: None  # called when files have gone from the folder
        self._folder = folder
        self._worker = uuid4().hex
        self._sign_of_life = folder.worker_lock(self._worker)
        self._prepared: dict[Version, Loaded | None] = {}  # the proposed version, once it is loaded
        self._acted_on: Choice | None = None  # the last one for which this worker tried to load a model
        self._switching = threading.Lock()
        self._join()
        self._closing = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def current(self) -> Loaded:
        if self._settings.model_folder:
            with suppress(OSError):  # `_watch` reports it, and the model in memory still answers
                self._follow_choice()
        return super().current()

    def swap(self, path: Path | None) -> None:
        self._folder.wait_until_whole()
        with self._folder.swap_lock():
            chosen = self._follow_choice().current
            try:
                proposed = self._folder.add_version(
                    chosen.number + 1, path, with_examples=self._settings.needs_examples
                )
                voters = self._folder.living_workers()
                self._folder.write_choice(Choice(chosen, proposed))
                self._require_consent(proposed, voters)
                chosen = proposed
            finally:
                self._folder.write_choice(Choice(chosen))
                self._follow_choice()
                self._folder.remove_versions(but=chosen)

    def close(self) -> None:
        """Leaves the agreement, after this worker's last request."""
        self._closing.set()
        self._watcher.join()
        self._sign_of_life.release()
        self._folder.let_go(self._folder.path)

    def _join(self) -> None:
        """Loads the version in use. If a swap replaces it meanwhile, without this worker's vote, it starts over."""
        while True:
            version = self._version_to_join()
            try:
                loaded = self._open(version)
            except (DietliteError, OSError):
                if self._version_to_join() == version:
                    raise
                continue
            with self._folder.swap_lock():
                if self._version_to_join() == version:
                    self._switch_to(version, loaded)
                    self._sign_of_life.acquire()
                    return

    def _version_to_join(self) -> Version:
        """If the folder is gone and no worker restores it, the server begins anew with its first model."""
        self._folder.wait_until_whole()
        if choice := self._folder.read_choice():
            return choice.current
        self._folder.make()
        return choose_first_model(self._settings, self._folder)

    def _open(self, version: Version) -> Loaded | None:
        if version.source is None:
            return None
        copy = self._folder.copy_of(version)
        try:
            loaded = open_model(copy, self._settings, version.encoder)
        except DietliteError as error:
            raise ModelError(str(error).replace(str(copy), version.source)) from error  # the user knows of no copy
        return replace(loaded, name=Path(version.source).name)

    def _switch_to(self, version: Version, loaded: Loaded | None) -> None:
        self._version = version
        self._loaded = loaded
        copy = self._folder.copy_of(version)
        self._folder.let_go(copy.parent)
        self._folder.hold(copy.rglob("*"))

    def _follow_choice(self) -> Choice:
        """Switches to a version that has been chosen, and lets go of one that has been turned down."""
        with self._switching:
            choice = self._folder.read_choice()
            if choice is None or choice.current.number < self._version.number:  # it is yet to be restored
                return Choice(self._version)
            if choice.current in self._prepared:
                self._switch_to(choice.current, self._prepared[choice.current])
            if choice.proposed not in self._prepared:
                self._prepared.clear()
            return choice

    def _watch(self) -> None:
        while not self._closing.wait(_POLL_SECONDS):
            try:
                self._load_what_is_new()
                if self._has_lost_files():
                    self._closing.wait(2 * _POLL_SECONDS)  # for whatever removes them to finish
                    self._restore()
            except OSError as error:
                log.error("This worker cannot use the folder that it shares with the others: %s", error)

    def _load_what_is_new(self) -> None:
        """Loads a proposed version and votes on it; or a chosen one that it missed while the folder was gone."""
        choice = self._follow_choice()
        version = choice.proposed or choice.current
        if version != self._version and choice != self._acted_on:
            self._folder.vote(version, self._worker, self._prepare(version))
            self._acted_on = choice

    def _prepare(self, version: Version) -> str:
        """Loads a version without using it yet. Returns what went wrong, if anything did."""
        try:
            loaded = self._open(version)
        except BaseException as error:  # whatever it is, such as a lack of memory, the swap must hear of it
            return str(error) or type(error).__name__
        with self._switching:
            self._prepared = {version: loaded}
        return ""

    def _require_consent(self, version: Version, voters: list[str]) -> None:
        deadline = time.monotonic() + _VOTE_SECONDS
        for worker in voters:
            while (objection := self._folder.read_vote(version, worker)) is None:
                if not self._folder.is_alive(worker):
                    raise ModelError("A worker ended while it loaded the new one.")
                if time.monotonic() > deadline:
                    raise ModelError(f"A worker did not load the new one within {_VOTE_SECONDS} s.")
                time.sleep(_POLL_SECONDS)
            if objection:
                raise ModelError(objection)

    def _has_lost_files(self) -> bool:
        return not (self._folder.is_whole() and Path(self._sign_of_life.lock_file).exists())

    def _restore(self) -> None:
        """Restores the folder after a removal.

        It never waits for the lock, whose holder may be waiting for this worker.
        """
        self._folder.make()
        with suppress(Timeout), self._folder.swap_lock().acquire(timeout=0):
            latest = self._follow_choice().current
            if not self._has_lost_files():  # they were those of a version that a swap has just replaced
                return
            self._sign_of_life.release()
            self._sign_of_life.acquire()
            self.before_restoring()
            self._folder.restore_held()
            self._folder.write_choice(Choice(latest))
            log.warning("Files were removed from %s, which the workers share. They are restored.", self._folder.path)


def choose_first_model(settings: Settings, folder: SharedFolder) -> Version:
    """Copies the model of the command line into the folder, as the one in use."""
    version = folder.add_version(0, Path(settings.model).expanduser(), settings.encoder, settings.needs_examples)
    folder.write_choice(Choice(version))
    return version
