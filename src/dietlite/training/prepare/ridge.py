"""Fits the ridge regressions of `inference/ridge.py`, in time and memory that do not grow beyond a fixed sample."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dietlite.features.terms import Terms, find_terms
from dietlite.inference.ridge import Floats32, Ridge, kernel, unit_length, weigh
from dietlite.labels import Labels
from dietlite.models.batching.batch import NO_LABEL
from dietlite.schema import FALLBACK
from dietlite.training.prepare.rows import Row

log = logging.getLogger(__name__)

_MOST_EXAMPLES = 20_000
_MOST_WEIGHTS = 2**24  # terms times intents; beyond that, the rarest terms count as unknown
_MOST_LANDMARKS = 2_000
_TERM_PENALTY = 0.6
_VECTOR_PENALTY = 0.2
_ITERATIONS = 20  # of conjugate gradients; more change no answer on validation data
_ROWS_AT_ONCE = 2_000


def fit_ridge(rows: Sequence[Row], known: Labels, encoder_width: int) -> Ridge | None:
    """`encoder_width` is 0 if the rows have no encoder's vectors.

    Returns None if an intent has no example, as after `init_from`: all its messages would then seem unfamiliar.
    """
    rows = _even_sample([row for row in rows if row.intent != NO_LABEL], _MOST_EXAMPLES)
    if not rows or {*known.intents} - {FALLBACK, *(row.example.intent for row in rows)}:
        log.warning(
            "inference.ridge is left out, as it needs examples of every intent. This model will seldom fall back on "
            "off-topic text. Train on the old examples too."
        )
        return None
    intents = len(known.intents)
    labels = np.array([row.intent for row in rows])
    targets = np.zeros((len(rows), intents), np.float32)
    targets[np.arange(len(rows)), labels] = 1
    # An example of a rare intent weighs more, by the root of how much rarer than usual that intent is.
    sizes = np.bincount(labels)
    importance = np.sqrt(np.median(sizes[sizes > 0]) / sizes[labels]).astype(np.float32)

    terms = [find_terms(row.sentence.tokens, row.example.entities) for row in rows]
    hashes, rarities = _count_terms(terms, most=max(_MOST_WEIGHTS // intents, 1))
    term_weights = _regress_on_terms(_to_matrix(terms, hashes, rarities), targets, importance)

    landmarks = np.empty((0, 0), np.float32)
    landmark_weights = np.empty((0, intents), np.float32)
    if encoder_width:
        landmarks = _vectors_of(_even_sample(rows, _MOST_LANDMARKS), encoder_width)
        landmark_weights = _regress_on_vectors(_vectors_of(rows, encoder_width), landmarks, targets)
    return Ridge(hashes, rarities, term_weights, landmarks, landmark_weights)


def _even_sample(rows: Sequence[Row], most: int) -> Sequence[Row]:
    """At most `most` rows. The intents take turns, so that a rare one keeps all of its examples."""
    if len(rows) <= most:
        return rows
    taken: Counter[int] = Counter()
    turns = []
    for index in Random(0).sample(range(len(rows)), len(rows)):
        taken[rows[index].intent] += 1
        turns.append((taken[rows[index].intent], index))
    return [rows[index] for _, index in sorted(turns)[:most]]


def _count_terms(terms: Sequence[Terms], most: int) -> tuple[NDArray[np.uint32], Floats32]:
    """The hashes of the commonest terms in order, and their rarities followed by that of an unknown term."""
    hashes, counts = np.unique(np.concatenate([np.unique(one.hashes) for one in terms]), return_counts=True)
    kept = np.sort(np.argsort(-counts, kind="stable")[:most])
    rarities = np.log((len(terms) + 1) / (np.append(counts[kept], 0) + 1)) + 1
    return hashes[kept], rarities.astype(np.float32)


def _to_matrix(terms: Sequence[Terms], hashes: NDArray[np.uint32], rarities: Floats32) -> csr_array:
    """`[examples, terms]`."""
    weighted = [weigh(one, hashes, rarities) for one in terms]
    values = np.concatenate([one.values / np.sqrt(one.squares.sum()) for one in weighted])
    columns = np.concatenate([one.rows for one in weighted])
    row_starts = np.cumsum([0, *(len(one.rows) for one in weighted)])
    matrix = csr_array((values, columns, row_starts), shape=(len(terms), len(hashes)))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _regress_on_terms(matrix: csr_array, targets: Floats32, importance: Floats32) -> Floats32:
    """`[terms, intents]`. It solves the dual problem, without ever forming its matrix of examples by examples."""
    transposed = matrix.T.tocsr()
    penalties = _TERM_PENALTY / importance[:, None]
    dual = _conjugate_gradients(lambda columns: matrix @ (transposed @ columns) + penalties * columns, targets)
    weights = transposed @ dual
    return weights.astype(np.float16).astype(np.float32)  # as they will be saved


def _conjugate_gradients(multiply: Callable[[Floats32], Floats32], targets: Floats32) -> Floats32:
    """Solves `multiply(solution) = targets` for all columns at once. SciPy's solver takes one column at a time."""
    solution = np.zeros_like(targets)
    residual = targets.copy()
    direction = targets.copy()
    error = np.square(residual).sum(axis=0)
    for _ in range(_ITERATIONS):
        product = multiply(direction)
        step = error / np.maximum((direction * product).sum(axis=0), 1e-20)
        solution += step * direction
        residual -= step * product
        new_error = np.square(residual).sum(axis=0)
        direction = residual + new_error / np.maximum(error, 1e-20) * direction
        error = new_error
    return solution


def _vectors_of(rows: Sequence[Row], encoder_width: int) -> Floats32:
    return unit_length(np.array([row.sentence.sentence_vector[-encoder_width:] for row in rows]))


def _regress_on_vectors(vectors: Floats32, landmarks: Floats32, targets: Floats32) -> Floats32:
    """`[landmarks, intents]`: kernel ridge regression by Nyström's method, which is exact if all rows are landmarks."""
    among_landmarks = kernel(landmarks, landmarks).astype(float)
    identity = np.eye(len(landmarks))
    if len(vectors) == len(landmarks):
        return np.linalg.solve(among_landmarks + _VECTOR_PENALTY * identity, targets).astype(np.float32)
    left = _VECTOR_PENALTY * among_landmarks + 1e-4 * identity  # equal landmarks would make it singular
    right = np.zeros((len(landmarks), targets.shape[1]))
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        similarities = kernel(vectors[start : start + _ROWS_AT_ONCE], landmarks).astype(float)
        left += similarities.T @ similarities
        right += similarities.T @ targets[start : start + _ROWS_AT_ONCE]
    return np.linalg.solve(left, right).astype(np.float32)
