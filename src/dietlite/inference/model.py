"""A trained model, ready to answer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from os import PathLike
from pathlib import Path

from dietlite.errors import ConfigError
from dietlite.features.featurizer import Sentence
from dietlite.inference.answers import BatchExpect, Expect, pair_with_expect
from dietlite.inference.encoders import GivenEncoder
from dietlite.inference.replies import Replier
from dietlite.inference.saved import SavedModel, read_model
from dietlite.inference.threads import count_threads
from dietlite.labels import Output
from dietlite.schema import Prediction

_TEXTS_AT_ONCE = 2048  # bounds the memory for features
_BATCH_TOKENS = 512
_WORTH_THREADS = 128  # texts


class Model:
    """Made by `dietlite.load`."""

    def __init__(self, saved: SavedModel, threshold: float | None = None) -> None:
        if threshold is not None and not 0 <= threshold <= 1:
            raise ConfigError(f"The threshold must be from 0 to 1, but is {threshold}.")
        policy = saved.policy if threshold is None else replace(saved.policy, threshold=float(threshold))
        self._featurizer = saved.featurizer
        self._reply = Replier(saved.labels, policy, saved.featurizer)
        self._expectable = {*saved.labels.tags.entities, *policy.extracted_regexes, *policy.extracted_lookups}

        from dietlite.inference.onnx.runtime import load_runtime  # `import dietlite` need not wait for onnxruntime

        self._runtime = load_runtime(saved)

    def parse(self, text: str, *, expect: Expect = None) -> Prediction:
        """The intent and entities of a text. `expect` names the entity types that the bot has just asked for."""
        return self.parse_batch([text], expect=[expect])[0]

    def parse_batch(self, texts: Iterable[str], *, expect: BatchExpect = None) -> list[Prediction]:
        """One prediction for each text, in order. A blank text has no intent and no entities.

        `expect` is a list of entity types for all texts, or has such a list for each text.
        """
        if isinstance(texts, str):
            raise TypeError("parse_batch takes several texts. For one, use parse.")
        remaining = pair_with_expect(texts, expect, self._expectable)
        predictions = []
        while chunk := list(islice(remaining, _TEXTS_AT_ONCE)):
            predictions += self._parse_chunk(chunk)
        return predictions

    def _parse_chunk(self, messages: Sequence[tuple[str, tuple[str, ...]]]) -> list[Prediction]:
        texts = [text for text, _ in messages]
        if wrong := [type(text).__name__ for text in texts if not isinstance(text, str)]:
            raise TypeError(f"A text must be a str, not {wrong[0]}.")
        sentences = self._featurizer(texts, [expect for _, expect in messages])
        predictions: dict[int, Prediction] = {}
        groups = list(_equally_long(sentences))
        batches = [[sentences[index] for index in indices] for indices in groups]
        for indices, batch, output in zip(groups, batches, self._outputs(batches), strict=True):
            predictions |= zip(indices, self._reply(batch, output), strict=True)
        return [predictions.get(index) or Prediction(text) for index, text in enumerate(texts)]

    def _outputs(self, batches: Sequence[Sequence[Sentence]]) -> Iterator[Output]:
        """With many texts, threads run the network while this one writes the replies."""
        if sum(map(len, batches)) < _WORTH_THREADS or count_threads() == 1:
            yield from map(self._runtime.run, batches)
            return
        with ThreadPoolExecutor(count_threads()) as threads:
            yield from threads.map(self._runtime.run, batches)


def load(path: str | PathLike[str], *, encoder: GivenEncoder = None, threshold: float | None = None) -> Model:
    """Opens a saved model. `path` is its folder, or the folder of the run that trained it.

    `encoder` is needed only if the model's own has moved to that path, or was this object in Python.
    `threshold` replaces the confidence below which the model answers `nlu_fallback`; with 0 it never does.
    """
    return Model(read_model(Path(path).expanduser(), encoder), threshold)


def _equally_long(sentences: Sequence[Sentence]) -> Iterator[list[int]]:
    """Batches of the sentences that have tokens. Without padding, a text's arithmetic is the same in any batch."""
    by_length = defaultdict(list)
    for index, sentence in enumerate(sentences):
        by_length[len(sentence.tokens)].append(index)
    for length, indices in by_length.items():
        size = max(_BATCH_TOKENS // max(length, 1), 1)
        yield from (indices[start : start + size] for start in range(0, len(indices), size) if length)
