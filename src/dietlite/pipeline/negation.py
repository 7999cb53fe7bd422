"""Keeps "don't block my card" from being taken for the request to block it.

Classifiers mostly overlook a negation. So the linear classifier scores three texts: the refusal as written, the same
without its negation, and the rest of the message. The best intent counts as refused unless the negation raises its
score, or the rest of the message asks for it too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from dietlite.labels import Floats
from dietlite.pipeline.component import Component
from dietlite.pipeline.doc import Doc
from dietlite.pipeline.linear_classifier import TELLING_FROM, LinearClassifier
from dietlite.text.language import Language
from dietlite.text.refusals import Refusal, find_refusals
from dietlite.text.spelling import letters_of
from dietlite.text.tokenizer import tokenize

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

# Scores of the linear classifier, which gives a training example about 1.
_ASKS_FROM = 0.45  # at which some words ask for an intent
_LEAST_SHARE_OF_REFUSED = 0.8  # at which the rest asks for an intent although the refusal names it too
_LEAST_SHARE_OF_UNWANTED = 0.5  # the same where it is a thing that is refused, which a request may well name
_LEAST_GAIN = 1.15  # from the negation, at which an intent is one that people express by refusing
_LEAST_GAIN_FOR_ACTION = 1.4
_LEAST_SHARE_OF_BEST = 0.8  # at which the refusal itself is an intent, beside the one that it names
_CERTAIN_LOGIT = 10.0


@dataclass(eq=False)
class Negation(Component):
    """Lowers `doc.in_scope` of a refusal, or gives it the intent that the rest of the message asks for."""

    name = "negation"

    def initialize(self, pipeline: "Pipeline") -> None:
        self._classifier = pipeline.find(LinearClassifier)
        self._language = pipeline.tokenizer.language
        self._intents = pipeline.labels.intents

    def __call__(self, docs: Sequence[Doc]) -> None:
        if self._classifier is None:  # it is disabled
            return
        for doc in docs:
            refusals, language = find_refusals(doc.text, doc.tokens, self._language)
            if refusals:
                self._heed(doc, refusals, language, self._classifier)

    def _heed(self, doc: Doc, refusals: Sequence[Refusal], language: Language, classifier: LinearClassifier) -> None:
        refusing = ", ".join(doc.text[refusal.start : refusal.end] for refusal in refusals)
        affirming = ", ".join(refusal.affirmed for refusal in refusals)
        contents = ", ".join(refusal.content for refusal in refusals)
        texts = [refusing, affirming, contents, _rest_of(doc.text, refusals, language)]
        as_said, of_affirming, of_contents, rest = classifier.score_texts(texts)
        affirmed = np.maximum(of_affirming, of_contents)

        best = int(doc.logits.argmax())
        yes, no = self._yes_and_no(language, classifier)
        share = _LEAST_SHARE_OF_UNWANTED if refusals[0].kind == "thing" else _LEAST_SHARE_OF_REFUSED
        is_asked_for = rest[best] >= share * affirmed[best] and rest[best] >= rest.max() / 2 > 0
        if is_asked_for or (best == no and rest.max() < _ASKS_FROM):
            return
        gain = _LEAST_GAIN_FOR_ACTION if refusals[0].kind == "action" else _LEAST_GAIN
        if as_said[best] >= max(gain * affirmed[best], _LEAST_SHARE_OF_BEST * affirmed.max()):
            return  # its examples say such things
        if refusals[0].kind == "denial" and no is None and best not in (yes, affirmed.argmax()):
            return  # "certainly not" already has another intent than "certainly"
        if refusals[0].kind == "thing" and _undoes(best, contents, language, classifier):
            return

        doc.note(f'the message says "{refusing}"')
        is_plain_no = refusals[0].kind == "denial" and (
            best == yes or letters_of(refusing).startswith(f"{language.no} ")
        )
        if rest.max() >= _ASKS_FROM and rest.argmax() != best:
            self._go_by_the_rest(doc, rest, refusals, classifier)
        elif is_plain_no and no is not None and language.doubt.isdisjoint(affirming.split()):
            doc.logits = _CERTAIN_LOGIT * np.eye(len(doc.logits))[no]
            doc.in_scope = 1.0
        else:
            doc.reject("negated")

    def _go_by_the_rest(
        self, doc: Doc, rest: Floats, refusals: Sequence[Refusal], classifier: LinearClassifier
    ) -> None:
        doc.logits = classifier.vote(np.zeros_like(doc.logits), rest, share=1.0)
        doc.in_scope = classifier.in_scope(rest)
        doc.entities = [one for one in doc.entities if not any(start <= one.start < end for start, end, *_ in refusals)]

    def _yes_and_no(self, language: Language, classifier: LinearClassifier) -> tuple[int | None, int | None]:
        """The columns of the intents of a bare yes and a bare no, where the model has such."""
        if not language.yes:
            return None, None
        scores = classifier.score_texts([language.yes, language.no])
        yes, no = (int(row.argmax()) if row.max() >= _ASKS_FROM else None for row in scores)
        return yes, no


def _undoes(intent: int, unwanted: str, language: Language, classifier: LinearClassifier) -> bool:
    """Whether the intent does away with the thing that is unwanted, as `cancel_booking` does with "my booking"."""
    if any(word.startswith(tuple(language.undoing)) for word in unwanted.split()):  # "I don't want a cancellation"
        return False
    return any(classifier.word_weight(word, intent) >= TELLING_FROM for word in language.undoing)


def _rest_of(text: str, refusals: Sequence[Refusal], language: Language) -> str:
    """What the message says outside its refusals. It is empty if that is only courtesy."""
    edges = [0, *(edge for refusal in refusals for edge in (refusal.start, refusal.end)), len(text)]
    rest = " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    words = {letters_of(token.text) for token in tokenize(rest) if token.text[0].isalnum()}
    return "" if words <= language.courtesy else rest.strip(" ,.;:!?")
