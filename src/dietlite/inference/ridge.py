"""A second opinion on the intent, whose scores also tell how familiar a message is.

A network's softmax must share out all its belief, even for a message about something else. Ridge regression on one-hot
intents need not: its scores fall towards 0 as a message has less in common with the examples.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dietlite.features.featurizer import Sentence
from dietlite.features.terms import Terms, find_terms
from dietlite.schema import Span

Floats32 = NDArray[np.float32]

# In a long story, the request is a few words. Such a message is also scored by its best run of words.
_LONG_FROM = 13
_RUN_LENGTH = 6
_RUN_DISCOUNT = 0.9
_KERNEL_SHARPNESS = 3.0


class WeightedTerms(NamedTuple):
    """A message's terms by TF-IDF. An unknown term has no value, but adds to the length as the rarest one would."""

    rows: NDArray[np.intp]
    values: Floats32
    squares: Floats32


def weigh(terms: Terms, hashes: NDArray[np.uint32], rarities: Floats32) -> WeightedTerms:
    """`hashes` are the known terms in order. `rarities` has their IDFs, and then that of any other term."""
    rows = np.minimum(hashes.searchsorted(terms.hashes), len(hashes) - 1)
    is_known = hashes[rows] == terms.hashes
    values = terms.weights * np.where(is_known, rarities[rows], rarities[-1])
    return WeightedTerms(rows, values * is_known, values * values)


def unit_length(vectors: Floats32) -> Floats32:
    """Each vector divided by its length. A vector of zeros stays as it is."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def kernel(vectors: Floats32, landmarks: Floats32) -> Floats32:
    """The Gaussian similarity of unit vectors: 1 for equal ones, and near 0 for unrelated ones."""
    return np.exp(_KERNEL_SHARPNESS * (vectors @ landmarks.T - 1))


@dataclass(frozen=True)
class Ridge:
    """One regression on a message's terms and, with an encoder, one on its sentence vector. It holds no text."""

    hashes: NDArray[np.uint32]  # [terms]
    rarities: Floats32  # [terms + 1]
    term_weights: Floats32  # [terms, intents]
    landmarks: Floats32  # [landmarks, encoder width]: the vectors of some examples; empty without an encoder
    landmark_weights: Floats32  # [landmarks, intents]

    def __call__(self, sentence: Sentence, entities: Sequence[Span]) -> Floats32:
        """A score for each intent: about 1 for that of a training example, and about 0 for the others."""
        scores = self.score_terms(find_terms(sentence.tokens, entities))
        if not self.landmarks.size:
            return scores
        vector = unit_length(sentence.sentence_vector[-self.landmarks.shape[1] :])
        return np.mean([scores, kernel(vector, self.landmarks) @ self.landmark_weights], axis=0)

    def score_terms(self, terms: Terms) -> Floats32:
        """The scores of the regression on terms alone."""
        rows, values, squares = weigh(terms, self.hashes, self.rarities)
        weights = self.term_weights.take(rows, axis=0)
        whole = values @ weights / np.sqrt(squares.sum())
        if len(terms.starts) < _LONG_FROM:
            return whole
        run_scores = _sum_runs(weights * values[:, None], terms.starts)
        run_lengths = np.sqrt(_sum_runs(squares[:, None], terms.starts))
        return np.maximum(whole, _RUN_DISCOUNT * (run_scores / run_lengths).max(axis=0))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """For saving. Half precision halves the file, and moves a score by less than 0.001."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return arrays | {"term_weights": self.term_weights.astype(np.float16)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], intents: int) -> Self:
        """The reverse of `to_arrays`. Raises `ValueError` if the arrays do not fit each other or the intents."""
        ridge = cls(**{**arrays, "term_weights": arrays["term_weights"].astype(np.float32)})
        terms = len(ridge.hashes)
        shapes = (ridge.rarities.shape, ridge.term_weights.shape, ridge.landmark_weights.shape)
        if not terms or shapes != ((terms + 1,), (terms, intents), (len(ridge.landmarks), intents)):
            raise ValueError("its manifest does not describe its weights for the ridge regression")
        return ridge


def _sum_runs(of_terms: Floats32, starts: Sequence[int]) -> Floats32:
    """`[terms, width]` to `[runs, width]`: the sum over each run of words."""
    of_words = np.add.reduceat(of_terms, starts)
    runs = len(of_words) - _RUN_LENGTH + 1
    return np.sum([of_words[offset : offset + runs] for offset in range(_RUN_LENGTH)], axis=0)
