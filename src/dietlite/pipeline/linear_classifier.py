"""A second classifier of intents, whose scores also detect what is out of scope.

A network's softmax must share out all its belief, even for a message about something else. Ridge regression on one-hot
intents need not: its scores fall towards 0 as a message has less in common with the examples.
"""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dietlite.arithmetic import unit_length
from dietlite.features.terms import Terms, find_terms
from dietlite.labels import Floats, Floats32
from dietlite.pipeline import ridge
from dietlite.pipeline.component import Component, TrainingData
from dietlite.pipeline.doc import Doc
from dietlite.schema import FALLBACK, Example

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from dietlite.pipeline.pipeline import Pipeline

log = logging.getLogger(__name__)

# Fitting takes time and memory that do not grow beyond these.
_MOST_EXAMPLES = 20_000
_MOST_WEIGHTS = 2**24  # terms times intents; beyond that, the rarest terms count as unknown
_MOST_LANDMARKS = 2_000
_TERM_PENALTY = 0.6
_VECTOR_PENALTY = 0.2

# In a long story, the request is a few words. Such a message is also scored by its best run of words.
_LONG_FROM = 13
_RUN_LENGTH = 6
_RUN_DISCOUNT = 0.9


class _WeightedTerms(NamedTuple):
    """A message's terms by TF-IDF. An unknown term has no value, but adds to the length as the rarest one would."""

    rows: NDArray[np.intp]
    values: Floats32
    squares: Floats32


def _empty() -> Floats32:
    return np.empty((0, 0), np.float32)


@dataclass(eq=False)
class LinearClassifier(Component):
    """One regression on a message's terms and, with an encoder, one on its sentence vector."""

    name = "linear_classifier"

    hashes: NDArray[np.uint32] = field(default_factory=lambda: np.empty(0, np.uint32))  # [terms], in order
    idf: Floats32 = field(default_factory=_empty)  # [terms + 1]; the last is that of an unknown term
    term_weights: Floats = field(default_factory=_empty)  # [terms, intents], in half precision
    landmarks: Floats32 = field(default_factory=_empty)  # [landmarks, encoder width]: the vectors of some examples
    landmark_weights: Floats32 = field(default_factory=_empty)  # [landmarks, intents]
    kernel_sharpness: float = 3.0

    def fit(self, data: TrainingData, previous: Self | None) -> None:
        intents = data.labels.intents
        examples = _even_sample([example for example in data.pieces if example.intent in intents], _MOST_EXAMPLES)
        if not examples or {*intents} - {FALLBACK, *(example.intent for example in examples)}:
            log.warning(  # as after `init_from`; all messages of such an intent would seem out of scope
                "inference.ridge is left out, as it needs examples of every intent. This model will seldom fall back "
                "on off-topic text. Train on the old examples too."
            )
            return
        gold = np.array([intents.index(str(example.intent)) for example in examples])
        targets = np.eye(len(intents), dtype=np.float32)[gold]
        # An example of a rare intent weighs more, by the root of how much rarer than usual that intent is.
        sizes = np.bincount(gold)
        importance = np.sqrt(np.median(sizes[sizes > 0]) / sizes[gold]).astype(np.float32)

        docs = data.docs(examples)
        terms = [find_terms(doc.tokens, example.entities) for doc, example in zip(docs, examples, strict=True)]
        self._choose_terms(terms, most=max(_MOST_WEIGHTS // len(intents), 1))
        weights = ridge.solve_sparse(self._to_matrix(terms), targets, _TERM_PENALTY / importance)
        self.term_weights = weights.astype(np.float16)  # which moves a score by less than 0.001

        if data.encoder:
            width = data.encoder.width
            self.landmarks = _sentence_vectors(data.docs(_even_sample(examples, _MOST_LANDMARKS)), width)
            vectors = _sentence_vectors(docs, width)
            self.landmark_weights = ridge.solve_kernel(self._kernel, vectors, self.landmarks, targets, _VECTOR_PENALTY)

    def has_work(self) -> bool:
        return bool(self.hashes.size)

    def initialize(self, pipeline: "Pipeline") -> None:
        shapes = (self.idf.shape, self.term_weights.shape, len(self.landmark_weights))
        if shapes != ((len(self.hashes) + 1,), (len(self.hashes), len(pipeline.labels.intents)), len(self.landmarks)):
            raise ValueError("its manifest does not describe its weights for the ridge regression")
        self._term_weights = self.term_weights.astype(np.float32)

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            doc.ridge_scores = self.score(doc)

    def score(self, doc: Doc) -> Floats:
        """A score for each intent: about 1 for that of a training example, and about 0 for the others."""
        scores = self.score_terms(find_terms(doc.tokens, doc.entities))
        if not self.landmarks.size:
            return scores
        [vector] = _sentence_vectors([doc], self.landmarks.shape[1])
        return (scores + self._kernel(vector, self.landmarks) @ self.landmark_weights) / 2

    def score_terms(self, terms: Terms) -> Floats32:
        """The scores of the regression on terms alone."""
        rows, values, squares = self._weigh(terms)
        weights = self._term_weights.take(rows, axis=0)
        whole = values @ weights / np.sqrt(squares.sum())
        if len(terms.starts) < _LONG_FROM:
            return whole
        run_scores = _sum_runs(weights * values[:, None], terms.starts)
        run_lengths = np.sqrt(_sum_runs(squares[:, None], terms.starts))
        return np.maximum(whole, _RUN_DISCOUNT * (run_scores / run_lengths).max(axis=0))

    def _kernel(self, vectors: Floats32, landmarks: Floats32) -> Floats32:
        """The Gaussian similarity of unit vectors: 1 for equal ones, and near 0 for unrelated ones."""
        return np.exp(self.kernel_sharpness * (vectors @ landmarks.T - 1))

    def _weigh(self, terms: Terms) -> _WeightedTerms:
        rows = np.minimum(self.hashes.searchsorted(terms.hashes), len(self.hashes) - 1)
        is_known = self.hashes[rows] == terms.hashes
        values = terms.weights * np.where(is_known, self.idf[rows], self.idf[-1])
        return _WeightedTerms(rows, values * is_known, values * values)

    def _choose_terms(self, terms: Sequence[Terms], most: int) -> None:
        """Keeps the commonest terms, with their inverse document frequencies."""
        hashes, counts = np.unique(np.concatenate([np.unique(one.hashes) for one in terms]), return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[:most])
        self.hashes = hashes[kept]
        self.idf = (np.log((len(terms) + 1) / (np.append(counts[kept], 0) + 1)) + 1).astype(np.float32)

    def _to_matrix(self, terms: Sequence[Terms]) -> "csr_array":
        """`[examples, terms]`, with rows of unit length."""
        from scipy.sparse import csr_array  # prediction need not wait for it

        weighted = [self._weigh(one) for one in terms]
        values = np.concatenate([one.values / np.sqrt(one.squares.sum()) for one in weighted])
        columns = np.concatenate([one.rows for one in weighted])
        row_starts = np.cumsum([0, *(len(one.rows) for one in weighted)])
        matrix = csr_array((values, columns, row_starts), shape=(len(terms), len(self.hashes)))
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix


def _sentence_vectors(docs: Sequence[Doc], encoder_width: int) -> Floats32:
    """The encoder's part of each doc's sentence vector, at unit length."""
    return unit_length(np.array([doc.features.sentence_vector[-encoder_width:] for doc in docs]))


def _even_sample(examples: Sequence[Example], most: int) -> Sequence[Example]:
    """At most `most` examples. The intents take turns, so that a rare one keeps all of its own."""
    if len(examples) <= most:
        return examples
    taken: Counter[str | None] = Counter()
    turns = []
    for index in Random(0).sample(range(len(examples)), len(examples)):
        taken[examples[index].intent] += 1
        turns.append((taken[examples[index].intent], index))
    return [examples[index] for _, index in sorted(turns)[:most]]


def _sum_runs(of_terms: Floats32, starts: Sequence[int]) -> Floats32:
    """`[terms, width]` to `[runs, width]`: the sum over each run of words."""
    of_words = np.add.reduceat(of_terms, starts)
    runs = len(of_words) - _RUN_LENGTH + 1
    return np.sum([of_words[offset : offset + runs] for offset in range(_RUN_LENGTH)], axis=0)
