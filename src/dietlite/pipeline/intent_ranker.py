"""Turns the intents' logits into confidences, and ranks them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from dietlite.arithmetic import rounded, to_probabilities
from dietlite.pipeline.component import Component, TrainingData
from dietlite.pipeline.doc import Doc
from dietlite.schema import FALLBACK, Intent

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline


@dataclass(eq=False)
class IntentRanker(Component):
    """Sets `doc.confidences`, `doc.guess` and `doc.intent`. A confidence is P(in scope) * P(intent | in scope)."""

    name = "intent_ranker"

    hides_fallback: bool = False  # nlu_fallback was learnt from augmented texts alone, so it is never ranked

    def fit(self, data: TrainingData, previous: Self | None) -> None:
        is_own_intent = any(example.intent == FALLBACK for example in data.examples)
        self.hides_fallback = FALLBACK in data.labels.intents and not is_own_intent

    def initialize(self, pipeline: "Pipeline") -> None:
        intents = pipeline.labels.intents
        self._multi_intent = pipeline.labels.multi_intent
        self._columns = [column for column, name in enumerate(intents) if name != FALLBACK or not self.hides_fallback]
        self._names = np.array([intents[column] for column in self._columns], object)

    def __call__(self, docs: Sequence[Doc]) -> None:
        probabilities = to_probabilities(np.array([doc.logits for doc in docs]), self._multi_intent)
        for doc, of_doc in zip(docs, probabilities[:, self._columns], strict=True):
            order = np.argsort(-of_doc, kind="stable")
            doc.confidences = dict(zip(self._names[order], (of_doc[order] * doc.in_scope).tolist(), strict=True))
            doc.intent = doc.guess = likeliest(doc.confidences)


def likeliest(confidences: dict[str, float]) -> Intent:
    """The first of some ranked intents."""
    name, confidence = next(iter(confidences.items()))
    return Intent(name, rounded(confidence))
