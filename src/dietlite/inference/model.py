"""A trained model, ready to answer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from itertools import islice
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dietlite.errors import ConfigError, ModelError
from dietlite.features.featurizer import Sentence
from dietlite.inference.answers import BatchExpect, Expect, pair_with_expect
from dietlite.inference.builtin_entities import BatchNow, BuiltinEntities, Now, read_nows, with_builtin_settings
from dietlite.inference.encoders import GivenEncoder
from dietlite.inference.replies import Replier
from dietlite.inference.runtime import load_runtime
from dietlite.inference.saved import SavedModel, read_model
from dietlite.inference.splitting import as_part, find_parts
from dietlite.inference.threads import count_threads
from dietlite.labels import Output
from dietlite.schema import FALLBACK, Prediction

_TEXTS_AT_ONCE = 2048  # bounds the memory for features
_BATCH_TOKENS = 512
_WORTH_THREADS = 128  # texts

_Message = tuple[str, tuple[str, ...]]  # a text, and the entity types that are expected in it


class Model:
    """Made by `dietlite.load`. Its public names are `parse`, `parse_batch`, `embed`, `intents` and `entity_types`."""

    def __init__(
        self, saved: SavedModel, threshold: float | None = None, trust_code: bool = False, split: bool = False
    ) -> None:
        if threshold is not None and not 0 <= threshold <= 1:
            raise ConfigError(f"The threshold must be from 0 to 1, but is {threshold}.")
        if split and not saved.labels.intents:
            raise ConfigError("Splitting tells requests apart by their intents, and this model has learnt none.")
        self.labels = saved.labels
        self.policy = saved.policy if threshold is None else saved.policy.with_threshold(threshold)
        self.featurizer = saved.featurizer
        self._reply = Replier(saved.labels, self.policy, saved.featurizer, saved.ridge)
        self._learnt_types = set(self.entity_types)
        self._builtin = BuiltinEntities(self.policy) if self.policy.builtin or self.policy.types else None
        self._splits = split
        self._runtime = load_runtime(saved, trust_code)

    @property
    def intents(self) -> list[str]:
        """The intents of the examples that the model learnt from, in alphabetical order."""
        made_up = {FALLBACK} if self.policy.knows_gibberish else set()
        return sorted(set(self.labels.intents) - made_up)

    @property
    def entity_types(self) -> list[str]:
        """The entity types that the model can find, in alphabetical order."""
        return sorted({*self.labels.tags.entities, *self.policy.extracted_regexes, *self.policy.extracted_lookups})

    def parse(self, text: str, *, expect: Expect = None, now: Now = None) -> Prediction:
        """The intent and entities of a text.

        `expect` names the entity types that the bot has just asked for. `now` is what "tomorrow" counts from.
        """
        return self.parse_batch([text], expect=[expect], now=[now])[0]

    def parse_batch(
        self, texts: Iterable[str], *, expect: BatchExpect = None, now: BatchNow = None
    ) -> list[Prediction]:
        """One prediction for each text, in order. A blank text has no intent and no entities.

        `expect` is a list of entity types for all texts, or has such a list for each text. So too with `now`.
        """
        if isinstance(texts, str):
            raise TypeError("parse_batch takes several texts. For one, use parse.")
        messages = list(pair_with_expect(texts, expect, {*self._learnt_types, *self.policy.builtin}))
        nows = read_nows(now, len(messages))
        predictions = self.parse_learnt([text for text, _ in messages], [types for _, types in messages])
        if self._builtin or self._splits:
            return list(map(self._complete, predictions, nows, (types for _, types in messages)))
        return predictions

    def parse_learnt(self, texts: Sequence[str], expects: Sequence[Sequence[str]] = ()) -> list[Prediction]:
        """Predictions to compare with labels: without built-in values and parts. It expects only learnt types."""
        known = [tuple(name for name in types if name in self._learnt_types) for types in expects]
        predictions = []
        for chunk in _chunks(zip(texts, known or [()] * len(texts), strict=True)):
            sentences = self._featurize(chunk)
            by_index: dict[int, Prediction] = {}
            for indices, output in self._run(sentences):
                replies = self._reply([sentences[index] for index in indices], output)
                by_index.update(zip(indices, replies, strict=True))
            predictions += [by_index.get(index) or self._reply.blank(text) for index, (text, _) in enumerate(chunk)]
        return predictions

    def embed(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """`[texts, width]`: the vector from which the network reads each text's intent. A blank text has zeros."""
        if isinstance(texts, str):
            raise TypeError("embed takes several texts. For one, pass a list.")
        width = self._runtime.embedding_width
        if width is None:
            raise ModelError("This export has no sentence vectors, as an earlier release made it. Export it again.")
        parts = [np.zeros((0, width), np.float32)]
        for chunk in _chunks((text, ()) for text in texts):
            vectors = np.zeros((len(chunk), width), np.float32)
            for indices, output in self._run(self._featurize(chunk)):
                vectors[indices] = output.embeddings
            parts.append(vectors)
        return np.concatenate(parts)

    def _complete(self, learnt: Prediction, now: datetime | None, expect: Sequence[str]) -> Prediction:
        """Adds the built-in values and the parts."""
        whole = self._builtin.add_to(learnt, now, expect) if self._builtin else learnt
        if not self._splits:
            return whole
        parts = []
        for start, prediction in find_parts(whole, self.parse_learnt):
            if self._builtin:
                prediction = self._builtin.add_to(prediction, now)
            parts.append(as_part(prediction, start))
        return replace(whole, parts=tuple(parts))

    def _featurize(self, messages: Sequence[_Message]) -> list[Sentence]:
        for text, _ in messages:
            if not isinstance(text, str):
                raise TypeError(f"A text must be a str, not {type(text).__name__}.")
        return self.featurizer([text for text, _ in messages], [expect for _, expect in messages])

    def _run(self, sentences: Sequence[Sentence]) -> Iterator[tuple[list[int], Output]]:
        """The indices of each batch's sentences, and the network's output for them."""
        groups = list(_equally_long(sentences))
        batches = ([sentences[index] for index in indices] for indices in groups)
        if len(sentences) < _WORTH_THREADS or count_threads() == 1:
            yield from zip(groups, map(self._runtime.run, batches), strict=True)
            return
        with ThreadPoolExecutor(count_threads()) as threads:  # they run the network while the caller writes replies
            yield from zip(groups, threads.map(self._runtime.run, batches), strict=True)


def load(
    path: str | PathLike[str],
    *,
    encoder: GivenEncoder = None,
    threshold: float | None = None,
    trust_code: bool = False,
    builtin: str | Iterable[str] | None = None,
    locale: str | None = None,
    timezone: str | None = None,
    split: bool = False,
) -> Model:
    """Opens a saved model. `path` is its folder, or the folder of the run that trained it.

    `encoder` is needed only if the model's own has moved to that path, or was this object in Python.
    `threshold` replaces the confidence below which the model answers `nlu_fallback`; with 0 it never does.
    `trust_code` lets a model with a transformer of its own import and run the code that it names.
    `builtin` names the built-in values to find, such as `["time", "number"]`, in the `locale` and `timezone`.
    Each of these three replaces what the model was saved with.
    `split` divides a message into its requests.
    """
    saved = read_model(Path(path).expanduser(), encoder)
    policy = with_builtin_settings(saved.policy, builtin, locale, timezone)
    return Model(replace(saved, policy=policy), threshold, trust_code, split)


def _chunks(messages: Iterator[_Message]) -> Iterator[list[_Message]]:
    while chunk := list(islice(messages, _TEXTS_AT_ONCE)):
        yield chunk


def _equally_long(sentences: Sequence[Sentence]) -> Iterator[list[int]]:
    """Batches of the sentences that have tokens. Without padding, a text's arithmetic is the same in any batch."""
    by_length = defaultdict(list)
    for index, sentence in enumerate(sentences):
        if sentence.tokens:
            by_length[len(sentence.tokens)].append(index)
    for length, indices in by_length.items():
        size = max(_BATCH_TOKENS // length, 1)
        for start in range(0, len(indices), size):
            yield indices[start : start + size]
