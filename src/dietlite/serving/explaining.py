"""An explanation that can be stopped midway. It takes a few hundred parses, which nobody needs once its client left."""

import threading
from collections.abc import Sequence
from typing import Any, cast

from dietlite.evaluation.review.explanation import Explainer
from dietlite.formats.corpus import Record
from dietlite.model import Model
from dietlite.schema import Prediction
from dietlite.serving.http_errors import HttpError

_CHARACTERS_BETWEEN_STOPS = 8000


class StoppableExplainer:
    """Explains one text at a time."""

    def __init__(self, model: Model, examples: Sequence[Record] | None) -> None:
        self._model = _StoppableModel(model)
        self._explainer = Explainer(cast(Model, self._model), examples)

    def __call__(self, text: str, expect: Sequence[str] | None, stop: threading.Event) -> dict[str, Any]:
        """The explanation. Raises `HttpError` soon after `stop` is set."""
        self._model.stop = stop
        return self._explainer(text, expect=expect)


class _StoppableModel:
    """Passes everything on to the model, but a batch in slices, between which it looks at `stop`."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.stop = threading.Event()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def parse_learnt(self, texts: Sequence[str], expects: Sequence[Sequence[str]] = ()) -> list[Prediction]:
        step = max(_CHARACTERS_BETWEEN_STOPS // max([1, *map(len, texts)]), 1)
        predictions = []
        for start in range(0, len(texts), step):
            if self.stop.is_set():
                raise HttpError(499, "The client hung up.")
            predictions += self._model.parse_learnt(texts[start : start + step], expects[start : start + step])
        return predictions
