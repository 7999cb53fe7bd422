"""One model for several workers. A swap is a two-phase commit: all load the new model, and only then all use it."""

import logging
import threading
import time
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from dietlite.errors import DietliteError, ModelError
from dietlite.serving.settings import Settings
from dietlite.serving.shared_state import Choice, SharedState, Version
from dietlite.serving.slot import Loaded, Slot, open_model

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_VOTE_SECONDS = 300


class SharedSlot(Slot):
    """One worker's side of the agreement. Making it raises if the worker cannot load the model in use."""

    def __init__(self, settings: Settings, state: SharedState) -> None:
        super().__init__(settings, None)
        self._state = state
        self._worker = uuid4().hex
        self._sign_of_life = state.worker_lock(self._worker)
        self._prepared: dict[Version, Loaded | None] = {}  # the proposed version, once it is loaded
        self._switching = threading.Lock()
        self._join()
        self._closing = threading.Event()
        self._voter = threading.Thread(target=self._vote_on_proposals, daemon=True)
        if settings.model_folder:
            self._voter.start()

    def current(self) -> Loaded:
        if self._settings.model_folder:
            self._follow_choice()
        return super().current()

    def swap(self, path: Path | None) -> None:
        with self._state.swap_lock():
            chosen = self._state.read_choice().current
            try:
                proposed = self._state.add_version(path, with_examples=self._settings.show_examples)
                voters = self._state.living_workers()
                self._state.write_choice(Choice(chosen, proposed))
                self._require_consent(proposed, voters)
                chosen = proposed
            finally:
                self._state.write_choice(Choice(chosen))
                self._state.remove_versions(but=chosen)

    def close(self) -> None:
        """Leaves the agreement, after this worker's last request."""
        self._closing.set()
        if self._voter.is_alive():
            self._voter.join()
        self._sign_of_life.release()

    def _join(self) -> None:
        """Loads the version in use. If a swap replaces it meanwhile, without this worker's vote, it starts over."""
        while True:
            self._version = self._state.read_choice().current
            try:
                self._loaded = self._open(self._version)
            except (DietliteError, OSError):
                if self._state.read_choice().current == self._version:
                    raise
                continue
            with self._state.swap_lock():
                if self._state.read_choice().current == self._version:
                    self._sign_of_life.acquire()
                    return

    def _open(self, version: Version) -> Loaded | None:
        if version.source is None:
            return None
        copy = self._state.copy_of(version)
        try:
            loaded = open_model(copy, self._settings, version.encoder)
        except DietliteError as error:
            raise ModelError(str(error).replace(str(copy), version.source)) from error  # the user knows of no copy
        return replace(loaded, name=Path(version.source).name)

    def _follow_choice(self) -> Choice:
        """Switches to a version that has been chosen, and lets go of one that has been turned down."""
        with self._switching:
            choice = self._state.read_choice()
            if choice.current != self._version:
                self._loaded = self._prepared[choice.current]  # nothing is chosen without this worker's consent
                self._version = choice.current
            if choice.proposed not in self._prepared:
                self._prepared.clear()
            return choice

    def _vote_on_proposals(self) -> None:
        voted_on = None
        while not self._closing.wait(_POLL_SECONDS):
            try:
                proposed = self._follow_choice().proposed
                if proposed is not None and proposed != voted_on:
                    self._state.vote(proposed, self._worker, self._prepare(proposed))
                    voted_on = proposed
            except OSError as error:
                log.error("This worker cannot take part in swapping the model: %s", error)

    def _prepare(self, version: Version) -> str:
        """Loads a version without using it yet. Returns what went wrong, if anything did."""
        try:
            loaded = self._open(version)
        except Exception as error:  # whatever it is, such as a lack of memory, the swap must hear of it
            return str(error) or type(error).__name__
        with self._switching:
            self._prepared = {version: loaded}
        return ""

    def _require_consent(self, version: Version, voters: list[str]) -> None:
        deadline = time.monotonic() + _VOTE_SECONDS
        for worker in voters:
            while (objection := self._state.read_vote(version, worker)) is None:
                if not self._state.is_alive(worker):
                    raise ModelError("A worker ended while it loaded the new one.")
                if time.monotonic() > deadline:
                    raise ModelError(f"A worker did not load the new one within {_VOTE_SECONDS} s.")
                time.sleep(_POLL_SECONDS)
            if objection:
                raise ModelError(objection)
