"""A short answer, such as `Oslo` or `250`, is a familiar kind of message however new its words are."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from dietlite.features.featurizer import Sentence
from dietlite.inference.answers import GUESS_CONFIDENCE, MOST_ANSWER_WORDS
from dietlite.inference.policy import Policy
from dietlite.inference.ridge import Floats32
from dietlite.schema import Entity
from dietlite.text.tokenizer import Token

Form = Literal["number", "name", "word"]
IsKnown = Callable[[str], bool]

_MOST_OTHER_WORDS = 1  # beside an expected entity, as in "Oslo please"


def form_of(text: str, tokens: Sequence[Token], is_known: IsKnown) -> Form | None:
    """What is new in a short message: a number, a capitalized name, or other words. None for any other message."""
    if len(text.split()) > MOST_ANSWER_WORDS:
        return None
    new_words = _new_words(tokens, is_known)
    if any(token.text.isdigit() for token in tokens) and len(new_words) <= 1:  # that word may be a unit
        return "number"
    if not new_words:
        return None
    return "name" if all(token.text.istitle() for token in new_words) else "word"


def is_bare(tokens: Sequence[Token], is_known: IsKnown) -> bool:
    """Whether a message has no known word."""
    return not any(token.text[0].isalpha() and is_known(token.text) for token in tokens)


class ShortAnswers:
    """Applies the policy's `answer_intents`, `bare_intents` and `bare_name_type`."""

    def __init__(self, intents: Sequence[str], policy: Policy, is_known: IsKnown) -> None:
        self._columns = {intent: column for column, intent in enumerate(intents)}
        self._policy = policy
        self._is_known = is_known

    def raise_scores(self, sentence: Sentence, entities: Sequence[Entity], scores: Floats32) -> None:
        """Raises, in place, the ridge score of the intent that such an answer has."""
        if intent := self._policy.answer_intents.get(_answered_type(sentence, entities) or ""):
            scores[self._columns[intent]] = 1
            return
        form = form_of(sentence.text, sentence.tokens, self._is_known)
        for intent, share in self._policy.bare_intents.get(form or "", {}).items():
            column = self._columns[intent]
            if not is_bare(sentence.tokens, self._is_known):
                if form == "word":
                    continue
                # "Oleg please" is still an answer. In "pay Oleg", the known word asks for another intent.
                share *= 1 - np.delete(scores, column).max(initial=0)
            scores[column] = max(scores[column], share)

    def with_name(self, sentence: Sentence, entities: tuple[Entity, ...], intent: str | None) -> tuple[Entity, ...]:
        """Marks the name in a message that was taken for an answer, if the network found nothing there."""
        entity_type = self._policy.bare_name_type
        if entities or not entity_type or intent not in self._policy.bare_intents.get("name", {}):
            return entities
        if form_of(sentence.text, sentence.tokens, self._is_known) != "name":
            return entities
        words = _new_words(sentence.tokens, self._is_known)
        start = words[0].start
        end = words[-1].end
        return (Entity(start, end, entity_type, sentence.text[start:end], confidence=GUESS_CONFIDENCE),)


def _new_words(tokens: Sequence[Token], is_known: IsKnown) -> list[Token]:
    return [token for token in tokens if token.text[0].isalpha() and not is_known(token.text)]


def _answered_type(sentence: Sentence, entities: Sequence[Entity]) -> str | None:
    """The expected type that the message gives, if it gives little else."""
    expected = [entity for entity in entities if entity.entity in sentence.expect]
    if not expected:
        return None
    other_words = 0
    for token in sentence.tokens:
        is_inside = any(entity.start <= token.start < entity.end for entity in expected)
        other_words += token.text.isalnum() and not is_inside
    return expected[0].entity if other_words <= _MOST_OTHER_WORDS else None
