"""A trained model, ready to answer."""

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dietlite.errors import ConfigError, DataError, ModelError
from dietlite.pipeline import messages
from dietlite.pipeline.builtin_entities import BuiltinEntities
from dietlite.pipeline.doc import Doc
from dietlite.pipeline.fallback import Fallback
from dietlite.pipeline.intent_ranker import IntentRanker
from dietlite.pipeline.messages import BatchNames, BatchNow, BatchSetting, Names, Now
from dietlite.pipeline.network import Network
from dietlite.pipeline.pipeline import Pipeline
from dietlite.pipeline.splitter import Splitter
from dietlite.schema import FALLBACK, Prediction
from dietlite.storage.encoders import GivenEncoder
from dietlite.storage.saved_model import initialize, read_model
from dietlite.values.options import read_settings

_TEXTS_AT_ONCE = 2048  # bounds the memory for features


class Model:
    """Finds the intent and the entities of a text. `dietlite.load` makes one. Several threads may share it."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.labels = pipeline.labels
        self._learnt = pipeline.learnt()
        self._builtin = pipeline.find(BuiltinEntities)
        self._learnt_types = set(pipeline.entity_types)
        self._expectable = {*self._learnt_types, *(self._builtin.builtin if self._builtin else ())}

    @property
    def intents(self) -> list[str]:
        """The intents of the examples that the model learnt from, in alphabetical order."""
        ranker = self.pipeline.find(IntentRanker)
        return sorted(set(self.labels.intents) - ({FALLBACK} if ranker and ranker.hides_fallback else set()))

    @property
    def entity_types(self) -> list[str]:
        """The entity types that the model has learnt to find, in alphabetical order."""
        return self.pipeline.entity_types

    @property
    def domain_intents(self) -> list[str] | None:
        """The intents of the Rasa domain that came with the examples, or None if there was none."""
        return self.pipeline.domain_intents

    @property
    def components(self) -> list[str]:
        """The names of the pipeline's components, in the order in which they run."""
        return list(self.pipeline.components)

    @property
    def threshold(self) -> float:
        """The confidence below which the model answers `nlu_fallback`."""
        fallback = self.pipeline.find(Fallback)
        return fallback.threshold if fallback else 0.0

    @property
    def ambiguity_threshold(self) -> float:
        """The least lead that the best intent needs over the next."""
        fallback = self.pipeline.find(Fallback)
        return fallback.ambiguity_threshold if fallback else 0.0

    def parse(
        self,
        text: str,
        *,
        expect: Names = None,
        now: Now = None,
        locale: str | None = None,
        timezone: str | None = None,
    ) -> Prediction:
        """Finds the intent and the entities of a text. A blank text has neither.

        Args:
            text: The message, of 2,048 tokens at most.
            expect: The entity types that the bot has just asked for, such as `["city"]`.
            now: What "tomorrow" counts from, as a `datetime` or in ISO 8601. By default it is the clock's time.
            locale: How this message writes dates and amounts, such as `de_DE`. By default it is the model's.
            timezone: Where its writer is, such as `Europe/Berlin`. By default it is the model's.

        Raises:
            DataError: If the text is too long, or an argument names what the model does not have.
        """
        return self.parse_batch([text], expect=[expect], now=[now], locale=[locale], timezone=[timezone])[0]

    def parse_batch(
        self,
        texts: Iterable[str],
        *,
        expect: BatchNames = None,
        now: BatchNow = None,
        locale: BatchSetting = None,
        timezone: BatchSetting = None,
    ) -> list[Prediction]:
        """Parses several texts, which is faster than one at a time and gives the same answers.

        Args:
            texts: The messages, such as a list or a column of a table.
            expect: As in `parse`, for all texts; or a list that has one such list for each text.
            now: As in `parse`, for all texts; or a list that has one for each text.
            locale: The same.
            timezone: The same.

        Returns:
            A prediction for each text, in their order.
        """
        return _predict(self.pipeline, self.make_docs(texts, expect=expect, now=now, locale=locale, timezone=timezone))

    def embed(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """Gives the vector from which the network reads each text's intent.

        Args:
            texts: The messages, such as a list or a column of a table.

        Returns:
            An array with a row for each text. That of a blank text has zeros.
        """
        network = self.pipeline.find(Network)
        if network is None:
            raise ModelError("embed gives the vectors of a network, and this model has none.")
        parts = [network.embed([])]
        for docs in _chunks([Doc(text) for text in messages.read_texts(texts, "embed")]):
            self.pipeline.featurize(docs, self.pipeline.featurizer.encoder)
            parts.append(network.embed(docs))
        return np.concatenate(parts)

    def parse_learnt(self, texts: Sequence[str], expects: Sequence[Sequence[str]] = ()) -> list[Prediction]:
        """Predictions to compare with labels: without built-in values and parts. Unknown types are not expected."""
        known = [tuple(name for name in types if name in self._learnt_types) for types in expects]
        return _predict(self._learnt, list(map(Doc, texts, known or [()] * len(texts))))

    def make_docs(self, texts: Iterable[str], **about: Any) -> list[Doc]:
        """Checks the arguments of `parse_batch`, and makes a doc of each text that has not been parsed yet."""
        texts = messages.read_texts(texts, "parse_batch")
        count = len(texts)
        expects = messages.read_expects(about.get("expect"), count, self._expectable)
        nows = messages.read_nows(about.get("now"), count)
        locales = messages.read_locales(about.get("locale"), count)
        timezones = messages.read_timezones(about.get("timezone"), count)
        if not self._builtin and any([*locales, *timezones]):
            raise DataError("A locale and a time zone are for built-in values, and the model was asked for none.")
        return list(map(Doc, texts, expects, nows, locales, timezones))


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
    disable: str | Iterable[str] | None = None,
) -> Model:
    """Opens a saved model.

    Args:
        path: The model's folder, or the folder of the run that trained it.
        encoder: Where the model's encoder is now, if it has moved; or the object, if it was one of your own.
        threshold: The confidence below which the answer is `nlu_fallback`. With 0 it never is.
        trust_code: Lets a model with a transformer or a component of its own import and run that code.
        builtin: The built-in values to find, such as `["time", "number"]`.
        locale: How messages write those, such as `fr_FR`.
        timezone: Where their writers are, such as `Europe/Paris`.
        split: Whether to divide a message into its requests.
        disable: The names of components to leave out, such as `["negation"]`.

    Where `threshold`, `builtin`, `locale` or `timezone` is None, the model keeps what it was saved with.

    Raises:
        ModelError: If the model is missing or damaged, or names code that is not trusted.
        ConfigError: If an argument is out of range, or could have no effect.
    """
    disabled = [disable] if isinstance(disable, str) else list(disable or ())
    pipeline = read_model(Path(path).expanduser(), encoder, trust_code=trust_code, disable=disabled)
    pipeline = _with_builtin_values(pipeline, read_settings(builtin, None, locale, timezone), disabled)
    if split:
        pipeline = pipeline.with_components(Splitter())
    if fallback := pipeline.find(Fallback):
        if threshold is not None:
            fallback.set_threshold(threshold)
    elif threshold:
        raise ConfigError("A threshold is for the fallback, and this model has no intents or has it disabled.")
    return Model(initialize(pipeline, path))


def _with_builtin_values(pipeline: Pipeline, settings: dict[str, Any], disabled: Sequence[str]) -> Pipeline:
    if not settings:
        return pipeline
    if BuiltinEntities.name in disabled:
        raise ConfigError(f"{BuiltinEntities.name} is disabled, so it takes no settings. Leave one out.")
    component = pipeline.find(BuiltinEntities) or BuiltinEntities()
    component.update(settings)
    if not component.has_work() and "builtin" not in settings:
        raise ConfigError("A locale and a time zone are for built-in values. Ask for some, as in --builtin time.")
    pipeline = pipeline.with_components(component)
    return pipeline if component.has_work() else pipeline.without([component.name])


def _predict(pipeline: Pipeline, docs: list[Doc]) -> list[Prediction]:
    predictions = []
    for chunk in _chunks(docs):
        pipeline(chunk)
        predictions += [doc.to_prediction() for doc in chunk]
    return predictions


def _chunks(docs: list[Doc]) -> Iterator[list[Doc]]:
    """Takes the docs out of the list, so that their features are freed as it goes."""
    while docs:
        chunk = docs[:_TEXTS_AT_ONCE]
        del docs[:_TEXTS_AT_ONCE]
        yield chunk
