"""A trained model, ready to answer."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from os import PathLike
from pathlib import Path

from dietlite.errors import ConfigError
from dietlite.features.featurizer import Sentence
from dietlite.inference.encoders import GivenEncoder
from dietlite.inference.replies import Replier
from dietlite.inference.runtime import load_runtime
from dietlite.inference.saved import SavedModel, read_model
from dietlite.schema import Prediction

_TEXTS_AT_ONCE = 2048  # bounds the memory for features
_BATCH_TOKENS = 1024
_BATCH_SENTENCES = 64


class Model:
    """Made by `dietlite.load`."""

    def __init__(self, saved: SavedModel, threshold: float | None = None) -> None:
        if threshold is not None and not 0 <= threshold <= 1:
            raise ConfigError(f"The threshold must be from 0 to 1, but is {threshold}.")
        policy = saved.policy if threshold is None else replace(saved.policy, threshold=float(threshold))
        self._featurizer = saved.featurizer
        self._reply = Replier(saved.labels, policy, saved.featurizer.hints)
        self._runtime = load_runtime(saved)

    def parse(self, text: str) -> Prediction:
        return self.parse_batch([text])[0]

    def parse_batch(self, texts: Iterable[str]) -> list[Prediction]:
        """One prediction for each text, in order. A blank text has no intent and no entities."""
        if isinstance(texts, str):
            raise TypeError("parse_batch takes several texts. For one, use parse.")
        remaining, predictions = iter(texts), []
        while chunk := list(islice(remaining, _TEXTS_AT_ONCE)):
            predictions += self._parse_chunk(chunk)
        return predictions

    def _parse_chunk(self, texts: Sequence[str]) -> list[Prediction]:
        if wrong := [type(text).__name__ for text in texts if not isinstance(text, str)]:
            raise TypeError(f"A text must be a str, not {wrong[0]}.")
        sentences = self._featurizer(texts)
        predictions = [Prediction(sentence.text) for sentence in sentences]
        for indices in batches_by_length(sentences):
            batch = [sentences[index] for index in indices]
            for index, prediction in zip(indices, self._reply(batch, self._runtime.run(batch)), strict=True):
                predictions[index] = prediction
        return predictions


def load(path: str | PathLike[str], *, encoder: GivenEncoder = None, threshold: float | None = None) -> Model:
    """Opens a saved model. `path` is its folder, or the folder of the run that trained it.

    `encoder` is needed only if the model's own has moved to that path, or was this object in Python.
    `threshold` replaces the confidence below which the model answers `nlu_fallback`; with 0 it never does.
    """
    return Model(read_model(Path(path).expanduser(), encoder), threshold)


def batches_by_length(sentences: Sequence[Sentence]) -> Iterator[list[int]]:
    """The indices of the sentences that have tokens, in batches of like length and bounded size."""
    batch: list[int] = []
    for length, index in sorted((len(sentence.tokens), index) for index, sentence in enumerate(sentences)):
        if batch and (len(batch) == _BATCH_SENTENCES or (len(batch) + 1) * length > _BATCH_TOKENS):
            yield batch
            batch = []
        if length:
            batch.append(index)
    if batch:
        yield batch
