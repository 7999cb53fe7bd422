"""`expect`: the bot has just asked for some entity types, so a short message is probably one of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dietlite.pipeline.component import Component
from dietlite.pipeline.doc import Doc
from dietlite.schema import Entity

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

MOST_ANSWER_WORDS = 3  # of an answer that is taken whole
GUESS_CONFIDENCE = 0.5  # of an entity that the network did not find
_CLOSING_MARKS = set(".,!?…。，！？")


@dataclass(eq=False)
class ExpectedSlot(Component):
    """If nothing expected was found in a short message of numbers and unknown words, all of it is the answer.

    A known word, as in "no idea", shows that the message means something else.
    """

    name = "expected_slot"

    def initialize(self, pipeline: "Pipeline") -> None:
        self._tokenizer = pipeline.tokenizer
        self._types = set(pipeline.entity_types)

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            expected = [name for name in doc.expect if name in self._types]
            if expected and self._is_unread_answer(doc):
                start = doc.tokens[0].start
                end = max(token.end for token in doc.tokens if token.text not in _CLOSING_MARKS)
                doc.entities = [Entity(start, end, expected[0], doc.text[start:end], confidence=GUESS_CONFIDENCE)]

    def _is_unread_answer(self, doc: Doc) -> bool:
        if any(entity.entity in doc.expect for entity in doc.entities):
            return False
        words = doc.features.words
        if len(doc.text.split()) > MOST_ANSWER_WORDS or not any(word.isalnum() for word in words):
            return False
        return not any(word.isalpha() and self._tokenizer.knows(word) for word in words)
