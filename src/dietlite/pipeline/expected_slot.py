"""`expect`: the bot has just asked for some entity types, so a short message is probably a value of one of them.

The network is told what is expected, and readily finds it. So one component first rules out what the message cannot be.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from dietlite.pipeline.component import Component, TrainingData
from dietlite.pipeline.doc import Doc
from dietlite.pipeline.linear_classifier import LinearClassifier
from dietlite.pipeline.tokenizer import MARKS
from dietlite.schema import Entity, Example
from dietlite.text.language import get_language
from dietlite.text.spelling import letters_of, written_words
from dietlite.values.options import REGIONS, read_locale

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

MOST_ANSWER_WORDS = 3  # of an answer that is taken whole
GUESS_CONFIDENCE = 0.5  # of an entity that the network did not find
_FEWEST_VALUES = 3  # of a type, to tell what its values look like
_NAMES_FROM = 0.7  # the share of a type's values that begin with a capital
_INTENT_FROM = 0.6  # the linear classifier's score at which a word is a message of its own, as "Hello" is
_QUANTITIES = ("time", "duration", "number", "ordinal")
_QUANTITIES_FROM = 0.2  # the share of a type's values; one May among many names makes no dates of them
_VALUES_READ = 50


@dataclass(eq=False)
class AnswerCheck(Component):
    """Moves a type from `doc.expect` to `doc.ruled_out`: "7:30" is no city, and "dunno" is nothing at all."""

    name = "answer_check"

    wordy_types: list[str] = field(default_factory=list)  # those whose values are never numbers
    odd_values: list[str] = field(default_factory=list)  # the language's `non_answers` that are values here

    def fit(self, data: TrainingData, previous: Self | None) -> None:
        language = get_language(data.pipeline.tokenizer.language)
        odd_values: set[str] = set()
        for entity, values in _values_by_type(data.examples).items():
            values.update(data.lists.get(entity, ()))
            odd_values |= language.non_answers.intersection(map(letters_of, values))
            if _are_wordy(values, language.code):
                self.wordy_types.append(entity)
        self.odd_values = sorted(odd_values)

    def initialize(self, pipeline: "Pipeline") -> None:
        language = get_language(pipeline.tokenizer.language)
        self._non_answers = language.non_answers.difference(self.odd_values)
        contractions = map(letters_of, language.get("expansions", ()))
        self._empty_words = self._non_answers.union(language.stop_words, language.courtesy, contractions)

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            if doc.expect and doc.tokens and len(doc.text.split()) <= MOST_ANSWER_WORDS:
                doc.ruled_out = doc.expect if self._is_non_answer(doc) else self._not_numbers(doc)
                doc.expect = tuple(name for name in doc.expect if name not in doc.ruled_out)

    def _is_non_answer(self, doc: Doc) -> bool:
        written = ("".join(part.text for part in parts) for parts in written_words(doc.tokens))
        words = {letters_of(word) for word in written if word[0].isalnum()}
        return not words.isdisjoint(self._non_answers) and words <= self._empty_words

    def _not_numbers(self, doc: Doc) -> tuple[str, ...]:
        """The expected types that never have numbers as values, if the message begins with a number."""
        first = next((token.text for token in doc.tokens if letters_of(token.text) not in self._empty_words), "")
        return tuple(name for name in doc.expect if name in self.wordy_types and first.isdigit())


@dataclass(eq=False)
class ExpectedSlot(Component):
    """Takes all of a short message for the expected value, if the network has found none."""

    name = "expected_slot"

    name_types: list[str] = field(default_factory=list)  # those whose values begin with a capital

    def fit(self, data: TrainingData, previous: Self | None) -> None:
        for entity, values in _values_by_type(data.examples).items():
            if sum(value[:1].isupper() for value in values) >= _NAMES_FROM * len(values):
                self.name_types.append(entity)

    def initialize(self, pipeline: "Pipeline") -> None:
        self._tokenizer = pipeline.tokenizer
        self._types = set(pipeline.entity_types)
        self._components = pipeline.components  # which gains the linear classifier later

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            if doc.ruled_out:
                doc.entities = [entity for entity in doc.entities if entity.entity not in doc.ruled_out]
            expected = [name for name in doc.expect if name in self._types]
            is_answered = any(entity.entity in expected for entity in doc.entities)
            if expected and not is_answered and self._is_only_a_value(doc, expected[0]):
                start = doc.tokens[0].start
                end = max(token.end for token in doc.tokens if token.text not in MARKS)
                doc.entities = [Entity(start, end, expected[0], doc.text[start:end], confidence=GUESS_CONFIDENCE)]

    def _is_only_a_value(self, doc: Doc, entity_type: str) -> bool:
        """Whether a short message is just a value. One with a known word, as "no idea", is not, unless it is a name."""
        words = [token.text for token in doc.tokens if token.text.isalnum()]
        if not words or len(doc.text.split()) > MOST_ANSWER_WORDS:
            return False
        if not any(word.isalpha() and self._tokenizer.knows(word) for word in words):
            return True
        classifier = self._components.get(LinearClassifier.name)
        is_name = entity_type in self.name_types and all(word.istitle() for word in words)
        return is_name and isinstance(classifier, LinearClassifier) and classifier.score(doc).max() < _INTENT_FROM


def _values_by_type(examples: Sequence[Example]) -> dict[str, set[str]]:
    values = defaultdict(set)
    for example in examples:
        for span in example.entities:
            values[span.entity].add(example.text[span.start : span.end])
    return values


def _are_wordy(values: Collection[str], language: str) -> bool:
    """Whether a type's values are words: none has a digit, and few are a number or a time, like `two` or `Friday`."""
    if len(values) < _FEWEST_VALUES or any(character.isdigit() for value in values for character in value):
        return False
    if language not in REGIONS:
        return not any(value.islower() for value in values)  # which a number in words would be
    from dietlite.values.extractor import Extractor  # its libraries take a while to load

    extractor = Extractor(read_locale(language), None)
    sample = sorted(values)[:: len(values) // _VALUES_READ + 1]
    quantities = sum(bool(extractor.parse(value, None).values(_QUANTITIES, [])) for value in sample)
    return quantities < _QUANTITIES_FROM * len(sample)
