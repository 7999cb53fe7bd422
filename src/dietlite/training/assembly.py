"""Chooses the components that a run's settings ask for, and fits them. The network's weights come later."""

import logging
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import chain

from dietlite.data.privacy import Privacy, find_private_words
from dietlite.errors import ConfigError
from dietlite.models.architecture import Architecture, DietArchitecture
from dietlite.models.kinds import MODEL_KINDS
from dietlite.pipeline.builtin_entities import BuiltinEntities
from dietlite.pipeline.calibrator import Calibrator
from dietlite.pipeline.component import Component, TrainingData
from dietlite.pipeline.crf_tagger import CrfTagger
from dietlite.pipeline.entity_ruler import EntityRuler
from dietlite.pipeline.entity_synonyms import EntitySynonyms
from dietlite.pipeline.expected_slot import AnswerCheck, ExpectedSlot
from dietlite.pipeline.fallback import Fallback
from dietlite.pipeline.featurizer import Featurizer
from dietlite.pipeline.intent_ranker import IntentRanker
from dietlite.pipeline.intent_sets import IntentSets
from dietlite.pipeline.linear_classifier import LinearClassifier
from dietlite.pipeline.negation import Negation
from dietlite.pipeline.network import Network
from dietlite.pipeline.opposites import Opposites
from dietlite.pipeline.pipeline import COMPONENTS, Pipeline, named
from dietlite.pipeline.response_selector import ResponseSelector
from dietlite.pipeline.short_answers import ShortAnswers
from dietlite.pipeline.span_expander import SpanExpander
from dietlite.pipeline.speller import Speller
from dietlite.pipeline.tokenizer import Tokenizer
from dietlite.storage.saved_model import require_storable
from dietlite.targets import instantiate
from dietlite.training.augmentation import TrainingExamples
from dietlite.training.config import AnyConfig, Config
from dietlite.training.config.data import InferenceConfig
from dietlite.training.inputs import Inputs
from dietlite.values.options import read_settings

log = logging.getLogger(__name__)

_NO_INFERENCE_SETTINGS = InferenceConfig(threshold=0.0, extract=None, calibrate=False)


def fit_components(config: AnyConfig, inputs: Inputs, examples: TrainingExamples) -> TrainingData:
    """Returns the data with its `pipeline`, in which all but the network is fitted."""
    resources = inputs.splits.resources
    previous = inputs.previous
    pipeline = Pipeline(
        inputs.labels,
        domain_intents=resources.domain_intents or None,
        bundled=bool(previous and previous.bundled),
        descriptions=(previous.descriptions if previous else {}) | resources.descriptions,
    )
    data = TrainingData(
        inputs.splits.train,
        resources,
        pipeline,
        pieces=examples.train,
        known=examples.known,
        lists=inputs.lists,
        privacy=_privacy(inputs, examples) if config.dataset.private else Privacy(),
        unlabelled=inputs.unlabelled,
        encoder=inputs.encoder.frozen if inputs.encoder else None,
        augmented=examples.all[len(examples.train) :],
    )
    settings = config.inference or _NO_INFERENCE_SETTINGS
    own = _own_components(settings)
    pipeline.fit(named(_components(config, settings, inputs)) | own, data, previous)
    for name, component in own.items():
        require_storable(name, component)  # now, and not when the network has trained
    return data


def _privacy(inputs: Inputs, examples: TrainingExamples) -> Privacy:
    """The words to hide. Lists, synonyms, and the intents' names and descriptions are the user's own, and public."""
    synonyms = inputs.splits.resources.synonyms
    public = chain(*inputs.lists.values(), synonyms, *synonyms.values(), (one.text for one in examples.of_intents))
    return find_private_words(inputs.splits.train, public)


def _components(config: AnyConfig, settings: InferenceConfig, inputs: Inputs) -> Iterator[Component]:
    """Yields the components that the settings ask for, in any order. Those without work are left out later."""
    features = config.features
    labels = inputs.labels
    has_network = isinstance(config, Config)
    spelling = features.spelling or bool(inputs.previous and inputs.previous.find(Speller))
    spelling = spelling and inputs.takes_any_text

    yield Tokenizer(cuts_words=features.cut_words, cuts_compounds=spelling, hides_stray_marks=inputs.takes_any_text)
    if spelling:
        yield Speller()
    yield Featurizer(
        max_ngram=features.max_ngram if features.sparse and has_network else None,
        vectors=inputs.vectors,
        encoder=inputs.encoder.encoder if inputs.encoder else None,
        shows_shapes=features.shapes,
        shows_patterns=features.patterns,
        shows_expect=features.expect,
        forgives_spelling=spelling,
    )
    if isinstance(config, Config):
        yield Network(config.model.kind, asdict(_architecture(config, inputs)))
    elif labels.tags.entities:
        yield CrfTagger(config.model.training.epochs, config.seed)
    yield Calibrator(config.model.training.temperature, settings.entity_temperature)

    if settings.whole_words and labels.tags.entities:
        yield SpanExpander()
    yield EntityRuler(extract=settings.extract, trusts_lists=settings.lists)
    if labels.tags.entities or inputs.lists or inputs.splits.resources.regexes:
        yield from (AnswerCheck(), ExpectedSlot())
    if config.inference:
        yield EntitySynonyms(mends_values=settings.lists)
    given = read_settings(settings.builtin, settings.types, settings.locale, settings.timezone, prefix="inference.")
    yield BuiltinEntities(given)

    if settings.ridge and labels.intents:
        yield LinearClassifier(share=None if has_network else 1.0)
    if settings.ridge and labels.has_one_intent:
        yield from (ShortAnswers(), Negation(), Opposites())
    if labels.intents:
        yield from (IntentRanker(), ResponseSelector(), Fallback(given_threshold=settings.threshold))
    if labels.multi_intent:
        yield IntentSets()


def _own_components(settings: InferenceConfig) -> dict[str, Component]:
    taken = {*MODEL_KINDS, *(kind.name for kind in COMPONENTS)}
    components = {}
    for name, target in settings.components.items():
        if name in taken or not name.isidentifier():
            raise ConfigError(f"inference.components.{name}: that name is taken, or is no plain word. Choose another.")
        components[name] = instantiate(f"inference.components.{name}", target, Component)
    return components


def _architecture(config: Config, inputs: Inputs) -> Architecture:
    """The configured architecture, with a previous model's sizes, and without the probe where it would do harm."""
    architecture = config.model.architecture
    if inputs.previous:
        earlier = inputs.previous.require(Network).architecture
        sizes = {key: earlier[key] for key in architecture.INHERITED if key in earlier}
        if changed := [f"model.{key}={size}" for key, size in sizes.items() if size != getattr(architecture, key)]:
            log.info("The earlier model's weights need %s", ", ".join(changed))
        architecture = replace(architecture, **sizes)

    # From many examples, the network learns more than the probe can.
    intents = [example.intent for example in inputs.splits.train if example.intent]
    enough = config.model.training.probe_below
    if isinstance(architecture, DietArchitecture) and enough and len(intents) >= enough * len(set(intents)):
        architecture = replace(architecture, probe_share=0.0)
    return architecture
