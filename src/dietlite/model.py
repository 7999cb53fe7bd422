"""A trained model, ready to answer."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dietlite.errors import ConfigError, DataError, ModelError
from dietlite.pipeline import messages
from dietlite.pipeline.allowed_intents import AllowedIntents
from dietlite.pipeline.builtin_entities import BuiltinEntities
from dietlite.pipeline.doc import Doc
from dietlite.pipeline.fallback import Fallback
from dietlite.pipeline.intent_ranker import IntentRanker
from dietlite.pipeline.messages import BatchNames, BatchNow, BatchSetting, Names, Now
from dietlite.pipeline.network import Network
from dietlite.pipeline.pipeline import Pipeline
from dietlite.pipeline.second_opinion import DEFAULT_TIMEOUT, SecondOpinion
from dietlite.pipeline.splitter import Splitter
from dietlite.schema import FALLBACK, Prediction
from dietlite.storage.encoders import GivenEncoder
from dietlite.storage.examples import read_examples
from dietlite.storage.saved_model import initialize, read_model
from dietlite.values.options import read_settings

log = logging.getLogger(__name__)

_TEXTS_AT_ONCE = 2048  # bounds the memory for features
_LONGEST_TIMEOUT = 3600  # seconds


class Model:
    """Finds the intent and the entities of a text. `dietlite.load` makes one. Several threads may share it."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.labels = pipeline.labels
        self.second_opinion = pipeline.find(SecondOpinion)
        remote = [SecondOpinion.name] if self.second_opinion else []
        self._remote = pipeline.only(remote)
        self._local = pipeline.without(remote)
        self._learnt = pipeline.learnt()
        self._allowed_intents = pipeline.find(AllowedIntents)
        self._builtin = pipeline.find(BuiltinEntities)
        self._learnt_types = set(pipeline.entity_types)
        self._expectable = {*self._learnt_types, *(self._builtin.builtin if self._builtin else ())}

    @property
    def intents(self) -> list[str]:
        """The intents that the model has learnt, in alphabetical order."""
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
        allow: Names = None,
        expect: Names = None,
        now: Now = None,
        locale: str | None = None,
        timezone: str | None = None,
    ) -> Prediction:
        """Finds the intent and the entities of a text. A blank text has neither.

        Args:
            text: The message, of 2,048 tokens at most.
            allow: The intents that make sense now, such as `["yes", "no"]`. The answer is one of them, or the
                fallback. By default all do.
            expect: The entity types that the bot has just asked for, such as `["city"]`.
            now: What "tomorrow" counts from, as a `datetime` or in ISO 8601. By default it is the clock's time.
            locale: How this message writes dates and amounts, such as `de_DE`. By default it is the model's.
            timezone: The time zone of its dates, such as `Europe/Berlin`. By default it is the model's.

        Raises:
            DataError: If the text is too long, or an argument names what the model does not have.
        """
        return self.parse_batch(
            [text], allow=[allow], expect=[expect], now=[now], locale=[locale], timezone=[timezone]
        )[0]

    def parse_batch(
        self,
        texts: Iterable[str],
        *,
        allow: BatchNames = None,
        expect: BatchNames = None,
        now: BatchNow = None,
        locale: BatchSetting = None,
        timezone: BatchSetting = None,
    ) -> list[Prediction]:
        """Parses several texts, which is faster than one at a time and gives the same answers.

        Args:
            texts: The messages, such as a list or a column of a table.
            allow: As in `parse`, for all texts; or a list that has one such list, or None, for each text.
            expect: As in `parse`, for all texts or for each, like `allow`.
            now: As in `parse`, for all texts; or a list that has one for each text.
            locale: As in `parse`, for all texts or for each, like `now`.
            timezone: As in `parse`, for all texts or for each, like `now`.

        Returns:
            A prediction for each text, in their order.
        """
        docs = self.make_docs(texts, allow=allow, expect=expect, now=now, locale=locale, timezone=timezone)
        return _predict(self.pipeline, docs)

    def embed(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """Gives the vector from which the network reads each text's intent.

        Args:
            texts: The messages, such as a list or a column of a table.

        Returns:
            An array with a row for each text. A blank text gets zeros.
        """
        network = self.pipeline.find(Network)
        if network is None:
            raise ModelError("embed gives the vectors of a network, and this model has none.")
        parts = [network.embed([])]
        for docs in _chunks([Doc(text) for text in messages.read_texts(texts, "embed")]):
            self.pipeline.featurize(docs, self.pipeline.featurizer.encoder)
            parts.append(network.embed(docs))
        return np.concatenate(parts)

    def parse_learnt(
        self,
        texts: Sequence[str],
        expects: Sequence[Sequence[str]] = (),
        allow: frozenset[str] | None = None,
        with_llm: bool = False,
    ) -> list[Prediction]:
        """Predictions to compare with labels: without built-in values and parts. Unknown types are not expected."""
        known = [tuple(name for name in types if name in self._learnt_types) for types in expects] or [()] * len(texts)
        docs = [Doc(text, expect, allow=allow) for text, expect in zip(texts, known, strict=True)]
        remote = self._remote.components.values() if with_llm else ()
        return _predict(self._learnt.with_components(*remote) if remote else self._learnt, docs)

    def make_docs(self, texts: Iterable[str], **about: Any) -> list[Doc]:
        """Checks the arguments of `parse_batch`, and makes a doc of each text that has not been parsed yet."""
        texts = messages.read_texts(texts, "parse_batch")
        count = len(texts)
        allows = messages.read_allows(about.get("allow"), count, self._allowed_intents)
        expects = messages.read_expects(about.get("expect"), count, self._expectable)
        nows = messages.read_nows(about.get("now"), count)
        locales = messages.read_locales(about.get("locale"), count)
        timezones = messages.read_timezones(about.get("timezone"), count)
        if not self._builtin and any([*locales, *timezones]):
            raise DataError("A locale and a time zone are for built-in values, and the model was asked for none.")
        return list(map(Doc, texts, expects, nows, locales, timezones, allows))

    def parse_locally(self, texts: Iterable[str], trace: bool = False, **about: Any) -> list[Doc]:
        """The first half of `parse_batch`, for a caller that must not wait for an LLM. `ask_llm` is the second."""
        docs = self.make_docs(texts, **about)
        for doc in docs if trace else ():
            doc.trace = []
        self._local(docs)
        return docs

    def ask_llm(self, docs: Sequence[Doc]) -> None:
        """Gets a second opinion on those of the docs that fell back, if the model was loaded with an LLM."""
        if self.second_opinion:
            self._remote([doc for doc in docs if self.second_opinion.wants(doc)])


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
    llm_url: str | None = None,
    llm_model: str | None = None,
    llm_timeout: float | None = None,
    mask: bool = True,
) -> Model:
    """Opens a saved model.

    Args:
        path: The model's folder, or the folder of the run that trained it.
        encoder: Where the model's encoder is now, if it has moved; or the object, if it was one of your own.
        threshold: The confidence below which the answer is `nlu_fallback`. With 0 it never is.
        trust_code: Lets a model with a transformer or a component of its own import and run that code.
        builtin: The built-in values to find, such as `["time", "number"]`.
        locale: How messages write dates and amounts, such as `fr_FR`.
        timezone: The time zone of their dates, such as `Europe/Paris`.
        split: Whether to divide a message into its requests.
        disable: The names of components to leave out, such as `["negation"]`.
        llm_url: A server that speaks OpenAI's chat protocol, such as `http://127.0.0.1:8080/v1`. Messages that would
            fall back are sent there for a second opinion, with any key in `DIETLITE_LLM_KEY`.
        llm_model: The name of that server's model.
        llm_timeout: The seconds to wait for its answer. The default is 10.
        mask: Whether cards, IBANs, e-mail addresses and phone numbers are hidden from the LLM.

    Where `threshold`, `builtin`, `locale` or `timezone` is None, the model keeps what it was saved with.

    Raises:
        ModelError: If the model is missing or damaged, or names code that is not trusted.
        ConfigError: If an argument is out of range, or could have no effect.
    """
    disabled = [disable] if isinstance(disable, str) else list(disable or ())
    folder = Path(path).expanduser()
    saved_disabled = [name for name in disabled if name != AllowedIntents.name]
    pipeline = read_model(folder, encoder, trust_code=trust_code, disable=saved_disabled)
    if pipeline.labels.intents and AllowedIntents.name not in disabled:  # it learns nothing, so no model holds it
        pipeline = pipeline.with_components(AllowedIntents())
    pipeline = _with_builtin_values(pipeline, read_settings(builtin, None, locale, timezone), disabled)
    if split:
        pipeline = pipeline.with_components(Splitter())
    if fallback := pipeline.find(Fallback):
        if threshold is not None:
            fallback.set_threshold(threshold)
    elif threshold:
        raise ConfigError("A threshold is for the fallback, and this model has no intents or has it disabled.")
    if llm_url is not None or llm_model is not None:
        pipeline = _with_second_opinion(pipeline, folder, llm_url, llm_model, llm_timeout, mask)
    elif llm_timeout is not None or not mask:
        raise ConfigError("--llm-timeout and --no-mask are for an LLM. Name one with --llm-url and --llm-model.")
    return Model(initialize(pipeline, path))


def _with_second_opinion(
    pipeline: Pipeline, folder: Path, url: str | None, model: str | None, timeout: float | None, mask: bool
) -> Pipeline:
    if not (url and model):
        raise ConfigError("A second opinion needs both the server and its model's name: --llm-url and --llm-model.")
    if timeout is not None and not 0 < timeout <= _LONGEST_TIMEOUT:
        raise ConfigError(f"The LLM's timeout must be above 0 and at most {_LONGEST_TIMEOUT} s, but is {timeout}.")
    fallback = pipeline.find(Fallback)
    if fallback is None:
        raise ConfigError(
            "An LLM is asked about fallbacks, and this model has no intents or has the fallback disabled."
        )
    if fallback.never_falls_back:
        log.warning(
            "With a threshold of 0, the LLM gets only what `allow` rules out. Set one, such as --threshold 0.4."
        )

    from dietlite.pipeline.llm import Llm  # its HTTP client takes a while to load

    examples = [record.example for record in read_examples(folder) or []]
    return pipeline.with_components(SecondOpinion(Llm(url, model, timeout or DEFAULT_TIMEOUT), examples, mask))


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
