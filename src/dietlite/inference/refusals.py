"""Keeps "don't block my card" from being taken for the request to block it."""

from collections.abc import Collection, Sequence

import numpy as np

from dietlite.features.featurizer import Sentence
from dietlite.features.terms import find_terms
from dietlite.inference.ridge import Floats32, Ridge
from dietlite.labels import Floats
from dietlite.schema import Entity
from dietlite.text.negation import refused
from dietlite.text.spelling import fold

_SUPPORTED_FROM = 0.25  # the ridge score from which the rest of a message speaks for an intent
_LEAST_FACTOR = 1e-4


class RefusalCheck:
    """An intent whose examples refuse nothing must be asked for by the words outside a refusal."""

    def __init__(self, intents: Sequence[str], refusing_intents: Collection[str], ridge: Ridge) -> None:
        self._is_plain = np.array([intent not in refusing_intents for intent in intents])
        self._ridge = ridge

    def apply(self, sentence: Sentence, entities: Sequence[Entity], probabilities: Floats, scores: Floats32) -> None:
        """Lowers, in place, the network's probabilities and the ridge scores of the intents that the text refuses."""
        is_refused = refused([fold(word) for word in sentence.words])
        if not any(is_refused):
            return
        rest = [token for token, flag in zip(sentence.tokens, is_refused, strict=True) if not flag]
        support = self._ridge.score_terms(find_terms(rest, entities))
        factors = np.maximum(np.clip(support / _SUPPORTED_FROM, 0, 1) ** 3, _LEAST_FACTOR)
        factors[~self._is_plain] = 1
        probabilities *= factors
        scores *= factors
