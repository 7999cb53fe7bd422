"""A second classifier of intents, whose scores also detect what is out of scope.

A network's softmax must share out all its belief, even for a message about something else. Ridge regression on one-hot
intents need not: its scores fall towards 0 as a message has less in common with the examples.
"""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dietlite.arithmetic import unit_length
from dietlite.data.privacy import Privacy
from dietlite.features.encoders.convert import Precomputed
from dietlite.features.tfidf import PAIR_WEIGHT, Terms, TfIdf, find_terms, spelling_hashes, word_hash
from dietlite.labels import Floats, Floats32
from dietlite.pipeline import ridge
from dietlite.pipeline.calibrator import best_temperature, with_gold_intents
from dietlite.pipeline.component import Component, TrainingData
from dietlite.pipeline.doc import Doc
from dietlite.schema import FALLBACK, Entity, Example

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

log = logging.getLogger(__name__)

# Fitting takes time and memory that do not grow beyond these.
_MOST_EXAMPLES = 20_000  # beside a network; without one, all examples count
_MOST_WEIGHTS = 2**24  # terms times intents; beyond that, the rarest terms count as unknown
_MOST_LANDMARKS = 2_000
_TERM_PENALTY = 0.6
_VECTOR_PENALTY = 0.2
_PRIOR_VECTORS = 10  # imagined vectors of zeros, so that the mean of a few examples is not taken too seriously
_PLENTY = 16  # examples an intent
_LEAST_TERM_SHARE = 0.15
_SHARES = (0.15, 0.2, 0.3, 0.45)
TELLING_FROM = 0.25  # the `word_weight` at which a word tells an intent
# With several intents a text: the share of the vote, and the scores from which it speaks for an intent.
_SHARE_IF_SEVERAL = 0.25
_APPLIES_FROM = (0.2, 0.3)  # with the counts of examples an intent in the next line, and in proportion between them
_APPLIES_AT_SIZES = (10, 64)
_APPLIES_ALONE_FROM = 0.27  # where there is no network
_LEAST_IN_SCOPE = 0.001  # keeps the order of the ranking


# Self-training: how many unlabelled messages each intent has taken after each round, and which ones.
_TAKEN_BY_ROUND = (2, 4, 8, 14, 20)
_GUESS_WEIGHT = 0.15  # against an example
_LEAST_LENGTH = (0.38, 0.7)  # of the scores; with plenty of examples, a doubtful message can only do harm
_LEAST_LENGTH_AT_SIZES = (8, _PLENTY)  # examples an intent
_LEAST_MARGIN = 0.1

# In a long story, the request is a few words. Such a message is also scored by its best run of words.
_LONG_FROM = 13
_USUAL_LENGTHS = 0.99  # the share of the examples that are no long stories
_RUN_LENGTH = 6
_RUN_DISCOUNT = 0.9


class _Setting(NamedTuple):
    scale_power: float  # by which the scores of new messages grow with the count of examples
    share_if_few: float  # of the vote
    share_if_plenty: float


_WITH_VECTORS = _Setting(0.3, 0.5, 0.3)
_WITH_TERMS_ALONE = _Setting(0.17, 0.65, 0.45)


def _empty() -> Floats32:
    return np.empty((0, 0), np.float32)


@dataclass(eq=False)
class LinearClassifier(Component):
    """Adds its vote to `doc.logits`, and sets `doc.in_scope`.

    It is a weighted mean of two regressions: on a message's terms and, with an encoder, on its sentence vector.
    """

    name = "linear_classifier"

    share: float | None = None  # of the vote, beside the network; None leaves it to the size of the data

    hashes: NDArray[np.uint32] = field(default_factory=lambda: np.empty(0, np.uint32))  # [terms], in order
    idf: Floats32 = field(default_factory=_empty)  # [terms + 1]; the last is that of an unknown term
    term_weights: Floats = field(default_factory=_empty)  # [terms, intents], in half precision
    landmarks: Floats32 = field(default_factory=_empty)  # [landmarks, encoder width]: the vectors of some examples
    landmark_weights: Floats32 = field(default_factory=_empty)  # [landmarks, intents]
    vector_mean: Floats32 | float = 0.0  # which is taken off each sentence vector
    term_share: float = 0.5  # of the two regressions
    applies_from: float = _APPLIES_ALONE_FROM  # with several intents a text
    score_scale: float = 1.0  # from few examples all scores are lower, and are divided by this
    long_from: int = _LONG_FROM  # words

    # Chosen together on validation data.
    kernel_sharpness: float = 3.0
    network_scale: float = 1 / 0.7  # at a share of 0.3, the network's logits count as they are
    logit_scale: float = 5.5 / 0.3  # and a score of 1 adds 5.5 to them
    in_scope_from: float = 0.47  # the length of the scores at which a message is surely in scope
    in_scope_power: float = 1.5

    # Training

    def fit(self, data: TrainingData, previous: Self | None) -> None:
        labels = self._labels = data.labels
        examples = [example for example in data.pieces if example.intent or labels.multi_intent]
        if not self._is_alone:  # the network learns from the others
            examples = [examples[row] for row in ridge.even_sample([one.intent for one in examples], _MOST_EXAMPLES)]
        targets = labels.to_targets(examples)
        taught = {labels.intents[column] for column in np.flatnonzero(targets.any(axis=0))}
        if {*labels.intents} - {FALLBACK, *taught}:
            log.warning(  # as after `init_from`; all messages of such an intent would seem out of scope
                "inference.ridge is left out, as it needs examples of every intent. This model will seldom fall back "
                "on off-topic text. Train on the old examples too."
            )
            return
        self._suit_to_size(targets.sum() / len(taught), data)
        docs = list(map(_with_marked_entities, data.docs(examples), examples))
        if self._is_alone:  # a message is a long story only if it is longer than nearly all examples
            self.long_from = max(_LONG_FROM, round(np.quantile([len(doc.tokens) for doc in docs], _USUAL_LENGTHS)))
        self._regress(docs, targets, ridge.balancing_weights(targets), data)
        if data.unlabelled:
            self._self_train(docs, targets, data)

    @property
    def _is_alone(self) -> bool:
        """Without a network, it must tell similar intents apart by itself."""
        return self.share == 1

    def _suit_to_size(self, examples_an_intent: float, data: TrainingData) -> None:
        """Adapts the scales and shares to the number of examples, so that one threshold suits data of any size.

        With few examples, a new message shares few words with them, and the network only learns them by heart. So the
        scores are scaled up, the encoder counts for more than the terms, and the regression for more than the network.
        """
        plenty = min(float(examples_an_intent) / _PLENTY, 1)
        setting = _WITH_VECTORS if data.pipeline.featurizer.sizes.dense_width else _WITH_TERMS_ALONE
        self.score_scale = round(plenty ** (_WITH_VECTORS if data.encoder else _WITH_TERMS_ALONE).scale_power, 3)
        self.network_scale /= self.score_scale
        self.logit_scale /= self.score_scale
        self.term_share = round(max(plenty / 2, _LEAST_TERM_SHARE), 3)
        if self.share is None and data.labels.multi_intent:
            self.share = _SHARE_IF_SEVERAL
            self.applies_from = round(float(np.interp(examples_an_intent, _APPLIES_AT_SIZES, _APPLIES_FROM)), 3)
        elif self.share is None:
            self.share = round(plenty * setting.share_if_plenty + (1 - plenty) * setting.share_if_few, 3)

    def _regress(self, docs: Sequence[Doc], targets: Floats32, weights: Floats32, data: TrainingData) -> None:
        terms = [find_terms(doc.tokens, doc.entities) for doc in docs]
        tfidf = TfIdf.fit(terms, max(_MOST_WEIGHTS // targets.shape[1], 1))
        matrix = tfidf.to_matrix(terms)
        solve = ridge.solve_hinged if self._is_alone else ridge.solve_sparse
        term_weights = solve(matrix, targets, _TERM_PENALTY / weights)
        # Private terms go only now. Left out of the regression, they would pass their weight on to commoner ones.
        is_shared = np.bincount(matrix.indices, minlength=len(tfidf.hashes)) > 1
        kept = np.flatnonzero(is_shared | ~np.isin(tfidf.hashes, _telltale_terms(terms, data.privacy)))
        self.hashes, self.idf = tfidf.only(kept)
        self.term_weights = term_weights[kept].astype(np.float16)  # which moves a score by less than 0.001
        self._term_weights = self.term_weights.astype(np.float32)
        if not data.encoder:
            return
        vectors = _sentence_vectors(docs, data.encoder.width)
        self.vector_mean = vectors.sum(axis=0) / (len(vectors) + _PRIOR_VECTORS)
        vectors = unit_length(vectors - self.vector_mean)
        self.landmarks = vectors[ridge.even_sample(targets.argmax(axis=1).tolist(), _MOST_LANDMARKS)]
        penalties = _VECTOR_PENALTY / weights
        self.landmark_weights = ridge.solve_kernel(self._kernel, vectors, self.landmarks, targets, penalties)

    def _self_train(self, docs: Sequence[Doc], targets: Floats32, data: TrainingData) -> None:
        """Self-training: refits with the clearest pseudo-labelled messages added, at a lower weight."""
        unlabelled = [doc for doc in data.docs([Example(text) for text in data.unlabelled]) if doc.tokens]
        importance = ridge.balancing_weights(targets)
        scores = np.array([self.score(doc) for doc in unlabelled])
        first_lengths = _lengths(scores)
        least_length = float(np.interp(len(docs) / targets.shape[1], _LEAST_LENGTH_AT_SIZES, _LEAST_LENGTH))
        for most in _TAKEN_BY_ROUND:
            chosen = _clearest(scores, most, least_length)
            guesses = np.eye(targets.shape[1], dtype=np.float32)[scores[chosen].argmax(axis=1)]
            weights = np.concatenate([importance, np.full(len(chosen), _GUESS_WEIGHT, np.float32)])
            self._regress([*docs, *(unlabelled[row] for row in chosen)], np.vstack([targets, guesses]), weights, data)
            # More examples raise all scores. The messages that were not taken must not come into scope by that.
            scores = np.array([self.score(doc) for doc in unlabelled])
            others = np.delete(np.arange(len(scores)), chosen)
            if len(others):
                growths = _lengths(scores[others]) / np.maximum(first_lengths[others], 1e-6)
                growth = max(float(np.median(growths)), 1)
                self.score_scale = round(self.score_scale * growth, 4)
                scores /= growth
        log.info("Learnt from %s of %s unlabelled messages.", f"{len(chosen):,}", f"{len(unlabelled):,}")

    def calibrate(self, docs: Sequence[Doc], examples: Sequence[Example]) -> None:
        """Chooses the `share` of the vote that gives the best validation log-likelihood, at its best temperature."""
        labelled, targets = with_gold_intents(docs, examples, self._labels)
        logits = np.array([doc.logits for doc in labelled])
        if logits.any():  # there are enough rows, and a network
            scores = np.array([self.score(doc) for doc in labelled])
            votes = {share: self.vote(logits, scores, share) for share in _SHARES}
            is_multi = self._labels.multi_intent
            self.share = max(votes, key=lambda share: best_temperature(votes[share], targets, is_multi)[1])

    def has_work(self) -> bool:
        return bool(self.hashes.size)

    # Prediction

    def initialize(self, pipeline: "Pipeline") -> None:
        shapes = (self.idf.shape, self.term_weights.shape, len(self.landmark_weights))
        if shapes != ((len(self.hashes) + 1,), (len(self.hashes), len(pipeline.labels.intents)), len(self.landmarks)):
            raise ValueError("its manifest does not describe its weights for the ridge regression")
        self._term_weights = self.term_weights.astype(np.float32)
        self._labels = pipeline.labels
        self._preprocessing = pipeline.preprocessing()

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            scores = self.score(doc)
            doc.logits = self.vote(doc.logits, scores, self.share or 0.0)
            if not self._labels.multi_intent:  # there, each intent's own probability tells that
                doc.in_scope = self.in_scope(scores)

    def vote(self, logits: Floats, scores: Floats, share: float) -> Floats:
        """The weighted mean of the network's logits and these scores."""
        if self._labels.multi_intent:
            return (1 - share) * logits + share * self.logit_scale * (scores - self.applies_from)
        return (1 - share) * self.network_scale * logits + share * self.logit_scale * scores

    def in_scope(self, scores: Floats) -> float:
        """Out-of-scope detection: from 0 to 1, by the L2 norm of the positive scores."""
        positive = np.maximum(scores, 0)
        length = math.sqrt(positive @ positive)
        return min(max((length / self.in_scope_from) ** self.in_scope_power, _LEAST_IN_SCOPE), 1.0)

    def score(self, doc: Doc) -> Floats:
        """A score for each intent: near 1 for that of a typical example, and near 0 for the others."""
        scores: Floats = self._score_terms(find_terms(doc.tokens, doc.entities))
        if self.landmarks.size and doc.features.sentence_vector.size >= self.landmarks.shape[1]:
            [vector] = unit_length(_sentence_vectors([doc], self.landmarks.shape[1]) - self.vector_mean)
            of_vector = self._kernel(vector, self.landmarks) @ self.landmark_weights
            scores = self.term_share * scores + (1 - self.term_share) * of_vector
        return scores / self.score_scale

    def score_texts(self, texts: Sequence[str]) -> Floats:
        """`[texts, intents]`, for texts that are not the message itself. A blank one has zeros."""
        docs = [Doc(text) for text in texts]
        encoder = self._preprocessing.featurizer.encoder if self.landmarks.size else None
        self._preprocessing.featurize(docs, None if isinstance(encoder, Precomputed) else encoder)
        return np.array([self.score(doc) if doc.tokens else np.zeros(len(self._labels.intents)) for doc in docs])

    def word_weight(self, word: str, intent: int) -> float:
        """How much a folded word speaks for an intent, where its strongest term has 1. An unknown word has 0."""
        row = TfIdf(self.hashes, self.idf).row_of(word_hash(word))
        return 0.0 if row is None else float(self._term_weights[row, intent] / self._strongest[intent])

    @cached_property
    def _strongest(self) -> Floats32:
        return np.maximum(self._term_weights.max(axis=0), 1e-6)

    def _score_terms(self, terms: Terms) -> Floats32:
        rows, values, squares = TfIdf(self.hashes, self.idf).weigh(terms)
        weights = self._term_weights.take(rows, axis=0)
        whole = values @ weights / np.sqrt(squares.sum())
        if len(terms.starts) < self.long_from:
            return whole
        run_scores = _sum_runs(weights * values[:, None], terms.starts)
        run_lengths = np.sqrt(_sum_runs(squares[:, None], terms.starts))
        return np.maximum(whole, _RUN_DISCOUNT * (run_scores / run_lengths).max(axis=0))

    def _kernel(self, vectors: Floats32, landmarks: Floats32) -> Floats32:
        """The Gaussian (RBF) kernel of unit vectors: 1 for equal ones, and near 0 for unrelated ones."""
        return np.exp(self.kernel_sharpness * (vectors @ landmarks.T - 1))


def _sentence_vectors(docs: Sequence[Doc], encoder_width: int) -> Floats32:
    """The encoder's part of each doc's sentence vector, at unit length."""
    return unit_length(np.array([doc.features.sentence_vector[-encoder_width:] for doc in docs]))


def _telltale_terms(messages: Sequence[Terms], privacy: Privacy) -> NDArray[np.uint32]:
    """The hashes of the terms that could spell a secret word, or give away the order of an example's words."""
    hashes = [np.array([one for word in privacy.secret for one in spelling_hashes(word)], np.uint32)]
    if privacy.hides_word_order:
        hashes += [terms.hashes[terms.weights == PAIR_WEIGHT] for terms in messages]
    return np.concatenate(hashes)


def _with_marked_entities(doc: Doc, example: Example) -> Doc:
    return replace(doc, entities=[Entity(one.start, one.end, one.entity, confidence=1.0) for one in example.entities])


def _lengths(scores: Floats) -> Floats:
    """The L2 norm of each row's positive scores, which tells how far a message is in scope."""
    return np.linalg.norm(np.maximum(scores, 0), axis=-1)


def _clearest(scores: Floats, most: int, least_length: float) -> list[int]:
    """The rows in scope with the widest margin between their best two intents, up to `most` for each intent."""
    ordered = np.sort(scores, axis=1)
    margins = ordered[:, -1] - (ordered[:, -2] if scores.shape[1] > 1 else 0)
    is_in_scope = _lengths(scores) >= least_length
    taken: Counter[int] = Counter()
    chosen = []
    for row in np.argsort(-margins, kind="stable"):
        intent = int(scores[row].argmax())
        if is_in_scope[row] and margins[row] >= _LEAST_MARGIN and taken[intent] < most:
            taken[intent] += 1
            chosen.append(int(row))
    return chosen


def _sum_runs(of_terms: Floats32, starts: Sequence[int]) -> Floats32:
    """`[terms, width]` to `[runs, width]`: the sum over each run of words."""
    of_words = np.add.reduceat(of_terms, starts)
    runs = len(of_words) - _RUN_LENGTH + 1
    return np.sum([of_words[offset : offset + runs] for offset in range(_RUN_LENGTH)], axis=0)
