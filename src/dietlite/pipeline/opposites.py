"""Keeps "unlock the door" from being taken for `lock_door` where only that side has examples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from dietlite.pipeline.component import Component
from dietlite.pipeline.doc import Doc
from dietlite.pipeline.linear_classifier import TELLING_FROM, LinearClassifier
from dietlite.text.language import get_language
from dietlite.text.spelling import letters_of

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

_SHORTEST_STEM = 3
_REACH = 5  # words to either side of a verb, among which its object stands


@dataclass(eq=False)
class Opposites(Component):
    """Lowers `doc.in_scope` if the message has the antonym of its intent's key word, and not that word itself.

    An antonym is one of the language's `opposites`, or has a reversing prefix such as `un`. A verb such as `cancel` is
    the antonym of any intent whose examples undo nothing.
    """

    name = "opposites"

    def initialize(self, pipeline: "Pipeline") -> None:
        self._classifier = pipeline.find(LinearClassifier)
        language = get_language(pipeline.tokenizer.language)
        self._undoing = language.undoing
        self._prefixes = tuple(sorted(language.words("reversing_prefixes")))
        self._not_reversed = tuple(language.words("not_reversed"))
        self._sides: dict[str, list[tuple[list[str], list[str]]]] = {}  # by word: its synonyms, and its antonyms
        for axis in language.get("opposites", ()):
            one, other = (side.split() for side in axis.split("/"))
            for own, opposite in ((one, other), (other, one)):
                for word in own:
                    self._sides.setdefault(word, []).append((own, opposite))

    def __call__(self, docs: Sequence[Doc]) -> None:
        if self._classifier is None:  # it is disabled
            return
        for doc in docs:
            in_entities = {offset for entity in doc.entities for offset in range(entity.start, entity.end)}
            words = [letters_of(token.text) for token in doc.tokens if token.start not in in_entities]
            best = int(doc.logits.argmax())
            if objection := next(self._objections(words, best, self._classifier), None):
                doc.note(objection)
                doc.reject("negated")

    def _objections(self, words: Sequence[str], intent: int, classifier: LinearClassifier) -> Iterator[str]:
        terms = [*words, *(f"{first}_{second}" for first, second in pairwise(words))]
        for term in terms:
            has_antonyms = term in self._sides or term.startswith(self._prefixes)
            if has_antonyms and (antonym := self._antonym_that_tells(term, terms, intent, classifier)):
                yield f'"{term}" is the opposite of "{antonym}", which its examples have'
        for index, word in enumerate(words):
            if word not in self._undoing or any(classifier.word_weight(one, intent) > 0 for one in self._undoing):
                continue
            if _object_tells(words, index, intent, classifier):
                yield f'none of its examples has a word like "{word}"'

    def _antonym_that_tells(
        self, word: str, words: Sequence[str], intent: int, classifier: LinearClassifier
    ) -> str | None:
        for synonyms, antonyms in self._axes_of(word):
            if any(antonym in words for antonym in antonyms):
                continue
            if any(classifier.word_weight(synonym, intent) > 0 for synonym in synonyms):
                continue  # the intent's examples have this side too
            antonym = max(antonyms, key=lambda antonym: classifier.word_weight(antonym, intent))
            if classifier.word_weight(antonym, intent) >= TELLING_FROM:
                return antonym
        return None

    def _axes_of(self, word: str) -> Iterator[tuple[list[str], list[str]]]:
        """Yields pairs of the word's synonyms and its antonyms."""
        yield from self._sides.get(word, ())
        for prefix in self._prefixes:
            stem = word.removeprefix(prefix)
            if (
                _SHORTEST_STEM <= len(stem) < len(word)
                and not word.startswith(self._not_reversed)
                and word.isalpha()
                and not word.endswith("ed")
            ):
                yield [word], [stem]


def _object_tells(words: Sequence[str], verb: int, intent: int, classifier: LinearClassifier) -> bool:
    """Whether the words around a verb tell the intent. In "if I cancel the order, when is my refund", they do not."""
    if len(words) <= 2 * _REACH:  # all of a short message is around it
        return True
    nearby = [*words[max(verb - _REACH, 0) : verb], *words[verb + 1 : verb + 1 + _REACH]]
    [scores] = classifier.score_texts([" ".join(nearby)])
    return int(scores.argmax()) == intent
