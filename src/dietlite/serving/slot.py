"""The model in use. Workers agree on it through a file that names it."""

import json
import logging
import threading
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from dietlite.errors import DietliteError
from dietlite.inference.model import Model, load
from dietlite.inference.saved import model_folder
from dietlite.serving.refusals import Refusal
from dietlite.serving.settings import Settings
from dietlite.storage import sha256_of, to_json, write_text

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Loaded:
    model: Model
    name: str
    id: str  # a hash of its files


def open_model(path: Path, encoder: str | None, threshold: float | None) -> Loaded:
    model = load(path, encoder=encoder, threshold=threshold)
    return Loaded(model, path.resolve().name, sha256_of(model_folder(path) / "manifest.json")[:32])


class Slot:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._notice = Path(settings.state) / "model.json"
        self._heeded = b""
        self._lock = threading.Lock()
        self._loaded: Loaded | None = None
        if not self._notice.exists():  # it does for a worker that is started in place of another
            self._loaded = open_model(Path(settings.model).expanduser(), settings.encoder, settings.threshold)

    def current(self) -> Loaded:
        """Loads the model that another worker has announced, if any, so it may take a while."""
        if self._settings.model_folder:
            with self._lock:
                self._follow()
        if self._loaded is None:
            raise Refusal(409, "No model is loaded. Load one with PUT /model.")
        return self._loaded

    def swap(self, written: str | None) -> None:
        """None unloads. Until the new model is ready, and if it is bad, the old one answers."""
        path = None if written is None else self._inside_folder(written)
        try:
            loaded = open_model(path, None, self._settings.threshold) if path else None
        except (DietliteError, OSError) as error:
            raise Refusal(400, f"The model in use is kept. {error}") from error
        with self._lock:
            notice = to_json({"path": path and str(path), "id": uuid4().hex})
            write_text(self._notice, notice)
            self._loaded, self._heeded = loaded, notice.encode()
        log.info("The model is now %s.", loaded.id if loaded else "unloaded")

    def _follow(self) -> None:
        notice = self._notice.read_bytes() if self._notice.exists() else self._heeded
        if notice != self._heeded:
            self._heeded, path = notice, json.loads(notice)["path"]
            try:
                self._loaded = open_model(Path(path), None, self._settings.threshold) if path else None
            except (DietliteError, OSError) as error:
                log.error("This worker keeps its model. %s", error)

    def _inside_folder(self, written: str) -> Path:
        """From the folder, or as Rasa's clients write it, from the working directory. Links count as their targets."""
        folder = Path(self._settings.model_folder or "").resolve()
        try:
            choices = [path.resolve() for path in (folder / written, Path(written))]
            inside = [path for path in choices if path.is_relative_to(folder)]
            path = next((path for path in inside if path.exists()), None)
            if not inside or (path and not (path / "model").resolve().is_relative_to(folder)):
                raise Refusal(403, "That model is outside the folder that --model-dir names.")
        except (OSError, ValueError, RuntimeError):
            path = None
        if path is None:
            raise Refusal(400, "The model in use is kept: there is no such model in the folder that --model-dir names.")
        return path
