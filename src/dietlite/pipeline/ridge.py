"""Ridge regression with several targets, on sparse features and with a kernel, and the choice of its rows."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from random import Random
from typing import TYPE_CHECKING

import numpy as np

from dietlite.labels import Floats32

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ITERATIONS = 20  # of conjugate gradients; more change no answer on validation data
_ROUNDS = 8  # with the hinge
_ITERATIONS_A_ROUND = 6
_ROWS_AT_ONCE = 2_000


def solve_sparse(features: "csr_array", targets: Floats32, penalties: Floats32) -> Floats32:
    """Ridge regression on sparse features, with a penalty for each example. Returns `[features, targets]`.

    It solves the dual problem, without ever forming its Gram matrix.
    """
    transposed = features.T.tocsr()
    dual = _conjugate_gradients(
        lambda columns: features @ (transposed @ columns) + penalties[:, None] * columns, targets, _ITERATIONS
    )
    return transposed @ dual


def solve_hinged(features: "csr_array", targets: Floats32, penalties: Floats32) -> Floats32:
    """As `solve_sparse`, but a score above a target of 1, or below one of 0, costs nothing: the squared hinge loss.

    Each round is a ridge regression on the scores that fell short in the round before.
    """
    transposed = features.T.tocsr()
    falls_short = np.ones_like(targets, bool)
    dual = np.zeros_like(targets)

    def multiply(columns: Floats32) -> Floats32:
        return (features @ (transposed @ columns) + penalties[:, None] * columns) * falls_short

    for _ in range(_ROUNDS):
        dual = dual * falls_short
        dual += _conjugate_gradients(multiply, targets * falls_short - multiply(dual), _ITERATIONS_A_ROUND)
        scores = features @ (transposed @ dual)
        falls_short = np.where(targets > 0, scores < 1, scores > 0)
    return transposed @ dual


def solve_kernel(
    kernel: Callable[[Floats32, Floats32], Floats32],
    vectors: Floats32,
    landmarks: Floats32,
    targets: Floats32,
    penalties: Floats32,
) -> Floats32:
    """Kernel ridge regression by Nyström's method, which is exact if `landmarks` are all `vectors`.

    Returns `[landmarks, targets]`.
    """
    among_landmarks = kernel(landmarks, landmarks).astype(float)
    if len(vectors) == len(landmarks):
        return np.linalg.solve(among_landmarks + np.diag(penalties), targets).astype(np.float32)
    left = among_landmarks + 1e-3 * np.eye(len(landmarks))  # equal landmarks would make it singular
    right = np.zeros((len(landmarks), targets.shape[1]))
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        similarities = kernel(vectors[rows], landmarks).astype(float)
        weighted = similarities.T / penalties[rows]
        left += weighted @ similarities
        right += weighted @ targets[rows]
    return np.linalg.solve(left, right).astype(np.float32)


def _conjugate_gradients(multiply: Callable[[Floats32], Floats32], targets: Floats32, iterations: int) -> Floats32:
    """Solves `multiply(solution) = targets` for all columns at once. SciPy's solver takes one column at a time."""
    solution = np.zeros_like(targets)
    residual = targets.copy()
    direction = targets.copy()
    error = np.square(residual).sum(axis=0)
    for _ in range(iterations):
        product = multiply(direction)
        step = error / np.maximum((direction * product).sum(axis=0), 1e-20)
        solution += step * direction
        residual -= step * product
        new_error = np.square(residual).sum(axis=0)
        direction = residual + new_error / np.maximum(error, 1e-20) * direction
        error = new_error
    return solution


def balancing_weights(targets: Floats32) -> Floats32:
    """Class weights for each example: the square root of how much rarer than usual its intent is."""
    sizes = targets.sum(axis=0)
    of_example = np.maximum((targets * sizes).max(axis=1), 1)
    return np.sqrt(np.median(sizes[sizes > 0]) / of_example).astype(np.float32)


def even_sample(intents: Sequence[Hashable], most: int) -> list[int]:
    """Samples at most `most` rows. The intents take turns, so that a rare one keeps all of its rows."""
    if len(intents) <= most:
        return list(range(len(intents)))
    taken: Counter[Hashable] = Counter()
    turns = []
    for index in Random(0).sample(range(len(intents)), len(intents)):
        taken[intents[index]] += 1
        turns.append((taken[intents[index]], index))
    return [index for _, index in sorted(turns)[:most]]
