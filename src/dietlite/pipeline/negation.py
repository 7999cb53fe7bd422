"""Keeps "don't block my card" from being taken for the request to block it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np

from dietlite.features.terms import find_terms
from dietlite.pipeline.component import Component, TrainingData
from dietlite.pipeline.doc import Doc
from dietlite.pipeline.linear_classifier import LinearClassifier
from dietlite.schema import FALLBACK
from dietlite.text.negation import refused
from dietlite.text.spelling import fold
from dietlite.text.tokenizer import tokenize

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

_REFUSING_FROM = 0.02  # the share of an intent's examples
_SUPPORTED_FROM = 0.25  # the ridge score from which the rest of a message speaks for an intent
_LEAST_FACTOR = 1e-4


@dataclass(eq=False)
class Negation(Component):
    """An intent whose examples refuse nothing must be asked for by the words outside a refusal."""

    name = "negation"

    refusing_intents: list[str] = field(default_factory=list)

    def fit(self, data: TrainingData, previous: Self | None) -> None:
        sizes = Counter(example.intent for example in data.examples)
        refusals: Counter[str] = Counter()
        for example in data.examples:
            if example.intent and any(refused([fold(token.text) for token in tokenize(example.text)])):
                refusals[example.intent] += 1
        refusing = [intent for intent, count in refusals.items() if count >= _REFUSING_FROM * sizes[intent]]
        self.refusing_intents = sorted({FALLBACK, *refusing})

    def initialize(self, pipeline: "Pipeline") -> None:
        self._is_plain = np.array([intent not in self.refusing_intents for intent in pipeline.labels.intents])
        self._classifier = pipeline.find(LinearClassifier)

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            is_refused = refused([fold(word) for word in doc.features.words])
            if self._classifier and any(is_refused):
                rest = [token for token, flag in zip(doc.tokens, is_refused, strict=True) if not flag]
                support = self._classifier.score_terms(find_terms(rest, doc.entities))
                factors = np.maximum(np.clip(support / _SUPPORTED_FROM, 0, 1) ** 3, _LEAST_FACTOR)
                factors[~self._is_plain] = 1
                doc.logits = doc.logits + np.log(factors)
                doc.ridge_scores *= factors
