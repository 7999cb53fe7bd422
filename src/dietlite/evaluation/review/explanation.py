"""Why a model answers as it does, as plain data. docs/improving.md describes the keys."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
from functools import partial
from operator import attrgetter
from threading import Event
from typing import Any

import numpy as np

from dietlite.arithmetic import unit_length
from dietlite.corpus import Record
from dietlite.evaluation.review.attribution import split_words, weigh_words
from dietlite.features.similarity import READ_CHARACTERS, TermIndex
from dietlite.labels import Floats
from dietlite.model import Model
from dietlite.pipeline.doc import Doc
from dietlite.pipeline.fallback import Fallback
from dietlite.pipeline.network import Network
from dietlite.schema import FALLBACK, Intent, Prediction, split_intents
from dietlite.text.tokenizer import Token

_INTENTS_EXPLAINED = 3
_LEAST_CONFIDENCE = 0.01  # for an intent after the first two to be explained
_CHARACTERS_BETWEEN_STOPS = 8000
_EXAMPLES_SHOWN = 5
_SHORTLIST = 40  # by wording, of all examples and again of the guessed intent's. The model reads only these


class Explainer:
    """Explains one model's answers. Without the `examples` that it was trained on, it names none."""

    def __init__(self, model: Model, examples: Sequence[Record] | None = None) -> None:
        self._model = model
        self._neighbours = Neighbours(model, examples) if examples else None

    def __call__(self, text: str, **about: Any) -> dict[str, Any]:
        """The reply to `text`, with the reasons for it. `about` has further arguments of `Model.parse`."""
        doc, explanation = self.explain_locally(text, about, Event())
        self._model.ask_llm([doc])
        return with_second_opinion(explanation, doc)

    def explain_locally(self, text: str, about: Mapping[str, Any], stop: Event) -> tuple[Doc, dict[str, Any]]:
        """The doc and its explanation before any LLM is asked.

        That takes a few hundred parses. Soon after `stop` is set, it raises `CancelledError`.
        """
        [doc] = self._model.parse_locally([text], trace=True, **{name: [value] for name, value in about.items()})
        prediction = doc.to_prediction()
        examples = None
        if self._neighbours:
            examples = self._neighbours.of(text, prediction.guess.name) if text.strip() else []
        return doc, {
            "text": text,
            "reply": prediction.to_dict(),
            "trace": doc.trace,
            "top_intents": self._explain_intents(prediction, doc, stop),
            "unknown_words": _unknown_words(doc, self._model),
            "fallback": {
                "fired": prediction.intent.name == FALLBACK,
                "reason": prediction.fallback_reason,
                "threshold": self._model.threshold,
                "why": _why_fallback(prediction, self._model.pipeline.find(Fallback)),
            },
            "nearest_examples": examples,
        }

    def _explain_intents(self, prediction: Prediction, doc: Doc, stop: Event) -> list[dict[str, Any]]:
        ranked = _real_intents(prediction)
        most = max(_INTENTS_EXPLAINED, len(prediction.intents or ()))
        top = ranked[:2] + [one for one in ranked[2:most] if one.confidence >= _LEAST_CONFIDENCE]
        if not top:
            return []
        words, weights = weigh_words(prediction.text, partial(self._confidences, top, doc, stop))
        explained = []
        for intent, own_weights in zip(top, weights.T.round(4).tolist(), strict=True):
            weighed = [
                {"word": word.text, "start": word.start, "end": word.end, "weight": weight}
                for word, weight in zip(words, own_weights, strict=True)
            ]
            explained.append({"name": intent.name, "confidence": intent.confidence, "words": weighed})
        return explained

    def _confidences(self, intents: Sequence[Intent], doc: Doc, stop: Event, texts: Sequence[str]) -> Floats:
        """`[texts, intents]`. An intent that is too unlikely to be ranked has 0."""
        rows = []
        step = max(_CHARACTERS_BETWEEN_STOPS // len(doc.text), 1)
        for start in range(0, len(texts), step):
            if stop.is_set():
                raise CancelledError
            some = texts[start : start + step]
            for prediction in self._model.parse_learnt(some, [doc.expect] * len(some), doc.allow):
                ranked = {intent.name: intent.confidence for intent in prediction.intent_ranking}
                rows.append([ranked.get(intent.name, 0.0) for intent in intents])
        return np.array(rows)


class Neighbours:
    """The training examples that are most like a message.

    Likeness is the mean of two cosines: of the wording, and of the network's sentence vectors if it has any.
    """

    def __init__(self, model: Model, records: Sequence[Record]) -> None:
        self._model = model
        self._records = records
        self._index = TermIndex([record.example.text for record in records])

    def of(self, text: str, guess: str | None) -> list[dict[str, Any]]:
        """The nearest examples, each with its place and its similarity from 0 to 1. The nearest comes first."""
        by_wording = self._index.similarities(text)
        ranked = np.argsort(-by_wording, kind="stable").tolist()
        of_guess = [index for index in ranked if self._records[index].example.intent == guess]
        shortlist = list(dict.fromkeys(ranked[:_SHORTLIST] + of_guess[:_SHORTLIST]))

        similarities = by_wording[shortlist]
        if self._model.pipeline.find(Network):
            texts = [text, *(self._records[index].example.text for index in shortlist)]
            vectors = unit_length(self._model.embed(one[:READ_CHARACTERS] for one in texts))
            similarities = (similarities + np.maximum(vectors[1:] @ vectors[0], 0)) / 2

        nearest = []
        for position in np.argsort(-similarities, kind="stable")[:_EXAMPLES_SHOWN]:
            example, place, *_ = self._records[shortlist[position]]
            nearest.append(
                {
                    "text": example.text,
                    "intent": example.intent,
                    "file": place.file,
                    "line": place.line,
                    "similarity": round(float(similarities[position]), 3),
                }
            )
        return nearest


def with_second_opinion(explanation: dict[str, Any], doc: Doc) -> dict[str, Any]:
    """The explanation of the model's own answer, with the reply as it is after an LLM may have been asked."""
    if doc.decided_by:
        explanation["fallback"]["why"] += " So the LLM decided."
    return explanation | {"reply": doc.to_prediction().to_dict()}


def _unknown_words(doc: Doc, model: Model) -> list[dict[str, Any]]:
    """The words that training never saw, with the known word that each was read as. Numbers do not count."""
    knows = model.pipeline.tokenizer.knows
    unknown = []
    for word in split_words(doc.text):
        typed = [token.text for token in _within(word, doc.typed)]
        if knows(word.text) or all(knows(part) for part in typed if part[0].isalpha()):
            continue
        read = "".join(token.text for token in _within(word, doc.tokens))
        read_as = None if read == word.text else read
        unknown.append({"word": word.text, "start": word.start, "end": word.end, "read_as": read_as})
    return unknown


def _within(word: Token, tokens: Sequence[Token]) -> Sequence[Token]:
    first, stop = (bisect_left(tokens, edge, key=attrgetter("start")) for edge in (word.start, word.end))
    return tokens[first:stop]


def _real_intents(prediction: Prediction) -> list[Intent]:
    """The ranking without the fallback, and without a name that joins several intents."""
    ranked = [intent for intent in prediction.intent_ranking if intent.name != FALLBACK]
    if prediction.intents is None:
        return ranked
    return [intent for intent in ranked if len(split_intents(intent.name)) == 1]


def _why_fallback(prediction: Prediction, fallback: Fallback | None) -> str:
    """A sentence on why the fallback fired, or why it did not."""
    if prediction.fallback_reason == "not_allowed":
        return "The fallback fired: the message asks for something that is not among the allowed intents."
    ranked = _real_intents(prediction)
    if not ranked and prediction.fallback_reason:
        return "The fallback fired: none of the model's intents is allowed."
    if not ranked:
        return "There is no intent to doubt: the text is blank, or the model knows no intents."
    if fallback is None:
        return "The fallback is disabled."
    best = ranked[0]
    threshold = f"the threshold of {fallback.threshold:g}"
    if prediction.intent.name != FALLBACK:
        if fallback.threshold == 0:
            return "The fallback did not fire, as the threshold is 0."
        return f"The fallback did not fire: {best.name} has {best.confidence:.3f}, which reaches {threshold}."
    if prediction.guess.name == FALLBACK and prediction.intents is None:
        return f"The fallback fired: the message is most like the examples of {FALLBACK}."
    if prediction.fallback_reason == "ambiguous":
        return (
            f"The fallback fired: {best.name} ({best.confidence:.3f}) and the next intent are closer than "
            f"the ambiguity threshold of {fallback.ambiguity_threshold:g}."
        )
    if prediction.fallback_reason == "unfamiliar":
        cause = "The message is unlike the examples of any intent."
    elif prediction.fallback_reason == "negated":
        cause = "The message refuses that intent, or asks for its opposite."
    else:
        cause = "The model is unsure which intent it has."
    return f"The fallback fired: the best intent, {best.name}, has {best.confidence:.3f}, below {threshold}. {cause}"
