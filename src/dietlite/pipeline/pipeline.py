"""The components of a model in their order: fitting them, calibrating them and running them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

import numpy as np

from dietlite.errors import ConfigError
from dietlite.features.encoders.protocol import Encoder
from dietlite.labels import Labels
from dietlite.pipeline.allowed_intents import AllowedIntents
from dietlite.pipeline.builtin_entities import BuiltinEntities
from dietlite.pipeline.calibrator import Calibrator
from dietlite.pipeline.component import Component, TrainingData
from dietlite.pipeline.crf_tagger import CrfTagger
from dietlite.pipeline.doc import Doc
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
from dietlite.pipeline.response_selector import ResponseSelector
from dietlite.pipeline.second_opinion import SecondOpinion
from dietlite.pipeline.short_answers import ShortAnswers
from dietlite.pipeline.span_expander import SpanExpander
from dietlite.pipeline.speller import Speller
from dietlite.pipeline.splitter import Splitter
from dietlite.pipeline.tokenizer import Tokenizer
from dietlite.pipeline.trace import describe_change, snapshot
from dietlite.schema import Example

Found = TypeVar("Found", bound=Component)

# dietlite's own components, in the order in which they run. docs/pipeline.md describes each.
COMPONENTS: tuple[type[Component], ...] = (
    Tokenizer,
    Speller,
    AnswerCheck,
    Featurizer,
    Network,
    # Entities
    CrfTagger,
    SpanExpander,
    EntityRuler,
    ExpectedSlot,
    # Intents
    LinearClassifier,
    ShortAnswers,
    Negation,
    Opposites,
    Calibrator,
    IntentRanker,
    AllowedIntents,
    ResponseSelector,
    Fallback,
    IntentSets,
    # Values
    EntitySynonyms,
    BuiltinEntities,
    Splitter,
    SecondOpinion,
)
_REQUIRED = (Tokenizer, Featurizer, IntentRanker)
_NOT_LEARNT = (BuiltinEntities, Splitter, SecondOpinion)  # what these find does not come from the examples


@dataclass(eq=False)
class Pipeline:
    """A model: what it can answer, and its components by name, in the order in which they run."""

    labels: Labels
    components: dict[str, Component] = field(default_factory=dict)
    domain_intents: list[str] | None = None  # those of the Rasa domain that came with the examples
    bundled: bool = False  # whether the folder that it was read from holds its encoder
    descriptions: dict[str, str] = field(default_factory=dict)  # by intent, where the data has one

    @property
    def tokenizer(self) -> Tokenizer:
        """The tokenizer, which every pipeline has."""
        return self.require(Tokenizer)

    @property
    def featurizer(self) -> Featurizer:
        """The featurizer, which every pipeline has."""
        return self.require(Featurizer)

    @property
    def entity_types(self) -> list[str]:
        """The learnt types that it can find, in alphabetical order."""
        ruler = self.find(EntityRuler) or EntityRuler()
        return sorted({*self.labels.tags.entities, *ruler.regexes, *ruler.lookups})

    def find(self, kind: type[Found]) -> Found | None:
        """Its component of this class, if it has one."""
        return next((component for component in self.components.values() if type(component) is kind), None)

    def require(self, kind: type[Found]) -> Found:
        """Its component of this class."""
        component = self.find(kind)
        if component is None:
            raise ValueError(f"it has no {kind.name}")
        return component

    # Training

    def fit(self, components: Mapping[str, Component], data: TrainingData, previous: Self | None) -> None:
        """Fits these components in their order, and takes on those that have work. `previous` is the warm start."""
        for name, component in in_order(components).items():
            earlier = previous.components.get(name) if previous else None
            component.fit(data, earlier if type(earlier) is type(component) else None)
            if component.has_work():
                self.components[name] = component
                component.initialize(self)

    def calibrate(self, docs: Sequence[Doc], examples: Sequence[Example]) -> None:
        """Runs the pipeline on validation examples, and lets each component tune itself before its turn."""
        for doc in docs:
            self._start(doc)
        for component in self.components.values() if docs else ():
            component.calibrate(docs, examples)
            component(docs)

    # Prediction

    def initialize(self) -> None:
        """Makes the components of a pipeline that was read ready to run."""
        for component in self.components.values():
            component.initialize(self)

    def __call__(self, docs: Sequence[Doc]) -> None:
        """Runs each component on the docs. A blank one goes no further than the tokenizer."""
        for doc in docs:
            self._start(doc)
        for name, component in self.components.items():
            if not docs:
                return
            if docs[0].trace is None:
                component(docs)
            else:
                self._run_with_trace(name, component, docs)
            if type(component) is Tokenizer:
                docs = [doc for doc in docs if doc.tokens]

    def featurize(self, docs: Sequence[Doc], encoder: Encoder | None) -> None:
        """Runs the components up to the featurizer, which takes its pretrained vectors from `encoder`."""
        for component in self.components.values():
            if isinstance(component, Featurizer):
                component.featurize(docs, encoder)
                return
            component(docs)

    def _start(self, doc: Doc) -> None:
        if not doc.logits.size:
            doc.logits = np.zeros(len(self.labels.intents))
        if self.labels.multi_intent:
            doc.intents = ()

    def _run_with_trace(self, name: str, component: Component, docs: Sequence[Doc]) -> None:
        for doc in docs:
            assert doc.trace is not None
            before = snapshot(doc, self.labels)
            doc.trace.append({"component": name})  # where `doc.note` writes
            component([doc])
            entry = doc.trace.pop()
            if change := describe_change(before, snapshot(doc, self.labels), entry.get("reason")):
                doc.trace.append(entry | change)

    # Other pipelines with the same components

    def preprocessing(self) -> Self:
        """A pipeline of the components up to the featurizer."""
        names = list(self.components)
        return self.only(names[: names.index(Featurizer.name) + 1])

    def without_preprocessing(self) -> Self:
        """A pipeline of the components after the featurizer."""
        done = self.preprocessing().components
        return self.only(name for name in self.components if name not in done)

    def learnt(self) -> Self:
        """A pipeline without the built-in values, the splitter and any LLM, whose answers compare with labels."""
        return self.only(name for name, one in self.components.items() if not isinstance(one, _NOT_LEARNT))

    def after_network(self) -> Self:
        """A pipeline of the components after the network."""
        names = list(self.learnt().components)
        return self.only(names[names.index(self.require(Network).kind) + 1 :])

    def with_components(self, *components: Component) -> Self:
        """A copy with these built-in components, each at its usual place and instead of any of the same name."""
        return replace(self, components=in_order(self.components | named(components)))

    def without(self, names: Collection[str]) -> Self:
        """A copy without these components. Raises `ConfigError` if one is unknown or required."""
        for name in names:
            if name not in self.components:
                raise ConfigError(f"There is no component {name!r} to disable. The model has: {self._optional()}.")
            if isinstance(self.components[name], _REQUIRED):
                raise ConfigError(f"The model cannot answer without its {name}. You can disable: {self._optional()}.")
        return self.only(name for name in self.components if name not in names)

    def only(self, names: Iterable[str]) -> Self:
        """A copy with only these components."""
        return replace(self, components={name: self.components[name] for name in names})

    def _optional(self) -> str:
        return ", ".join(name for name, one in self.components.items() if not isinstance(one, _REQUIRED))


def named(components: Iterable[Component]) -> dict[str, Component]:
    """Some of dietlite's own components by their names. The network's is its kind, such as `diet`."""
    return {one.kind if isinstance(one, Network) else one.name: one for one in components}


def in_order(components: Mapping[str, Component]) -> dict[str, Component]:
    """Sorts components: built-in ones as in `COMPONENTS`, and each of the user's where its `before` says."""
    places = {kind.name: place for place, kind in enumerate(COMPONENTS)}
    places |= {name: places[Network.name] for name, one in components.items() if isinstance(one, Network)}

    def place_of(name: str) -> float:
        component = components[name]
        if type(component) in COMPONENTS:
            return places[component.name]
        before = component.before or Splitter.name  # which runs the others on each part
        if not places.get(before):  # nothing comes before the tokenizer
            raise ConfigError(f"The component {name} cannot run before {before!r}. Choose from: {_after_first()}.")
        return places[before] - 0.5

    return {name: components[name] for name in sorted(components, key=place_of)}


def _after_first() -> str:
    return ", ".join(kind.name for kind in COMPONENTS[1:])
