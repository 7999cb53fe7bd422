"""The model that a worker answers with."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from dietlite.evaluation.review.explanation import Explainer
from dietlite.files import sha256_of
from dietlite.model import Model, load
from dietlite.serving.http_errors import HttpError
from dietlite.serving.settings import Settings
from dietlite.serving.shortcuts import read_shortcut
from dietlite.storage.examples import read_examples
from dietlite.storage.saved_model import model_folder


@dataclass(frozen=True)
class Loaded:
    """A model, what `/status` says of it, and what the server adds to it."""

    model: Model
    name: str
    id: str  # a hash of its files
    explainer: Explainer
    read_shortcut: Callable[[str], dict[str, Any] | None]


def open_model(path: Path, settings: Settings, encoder: str | None = None) -> Loaded:
    """Loads a model as the settings say. Their `encoder` is for the first model alone, so it is passed apart."""
    model = load(
        path,
        encoder=encoder,
        threshold=settings.threshold,
        trust_code=settings.trust_code,
        builtin="none" if settings.duckling_url else settings.builtin,
        locale=settings.locale,
        timezone=settings.timezone,
        split=settings.split,
        disable=settings.disable,
        llm_url=settings.llm_url,
        llm_model=settings.llm_model,
        llm_timeout=settings.llm_timeout,
        mask=settings.mask or not settings.llm_url,  # --no-mask may be for the log alone
    )
    model.parse("", allow=settings.allow)  # refuses a name that this model lacks
    manifest = model_folder(path) / "manifest.json"
    examples = read_examples(path) if settings.show_examples else None
    domain = model.domain_intents or ()
    return Loaded(
        model,
        name=path.resolve().name,
        id=sha256_of(manifest)[:32],
        explainer=Explainer(model, examples),
        read_shortcut=partial(read_shortcut, learnt=set(model.intents), domain=set(domain)),
    )


class Slot:
    """The model of a server with one worker. `SharedSlot` is for several."""

    def __init__(self, settings: Settings, loaded: Loaded | None) -> None:
        self._settings = settings
        self._loaded = loaded

    def current(self) -> Loaded:
        """The model in use. It never waits for one to load."""
        if self._loaded is None:
            raise HttpError(409, "No model is loaded. Load one with PUT /model.")
        return self._loaded

    def swap(self, path: Path | None) -> None:
        """Loads another model, or none. Until it is ready, and if this raises, the old one answers."""
        self._loaded = open_model(path, self._settings) if path else None


def find_model(folder: Path, written: str) -> Path:
    """The model that a client names, which must lie in `folder`. Links count as their targets.

    The path counts from that folder or, as Rasa's clients write it, from the working directory.
    """
    outside = HttpError(403, "That model is outside the folder that --model-dir names.")
    missing = HttpError(400, "The model in use is kept: there is no such model in the folder that --model-dir names.")
    try:
        folder = folder.resolve()
        readings = [(folder / written).resolve(), Path(written).resolve()]
        inside = [path for path in readings if path.is_relative_to(folder)]
        if not inside:
            raise outside
        existing = [path for path in inside if path.exists()]
        if not existing:
            raise missing
        if not (existing[0] / "model").resolve().is_relative_to(folder):
            raise outside
    except (OSError, ValueError, RuntimeError):  # a name that no file can have, or links in a circle
        raise missing from None
    return existing[0]
