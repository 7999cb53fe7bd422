"""Ridge regression with several targets, on sparse features and with a kernel."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from dietlite.labels import Floats32

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_ITERATIONS = 20  # of conjugate gradients; more change no answer on validation data
_ROWS_AT_ONCE = 2_000


def solve_sparse(features: "csr_array", targets: Floats32, penalties: Floats32) -> Floats32:
    """`[features, targets]`, given a penalty for each example.

    It solves the dual problem, without ever forming its matrix of examples by examples.
    """
    transposed = features.T.tocsr()
    dual = _conjugate_gradients(
        lambda columns: features @ (transposed @ columns) + penalties[:, None] * columns, targets
    )
    return transposed @ dual


def solve_kernel(
    kernel: Callable[[Floats32, Floats32], Floats32],
    vectors: Floats32,
    landmarks: Floats32,
    targets: Floats32,
    penalty: float,
) -> Floats32:
    """`[landmarks, targets]`, by Nyström's method. That is exact if all `vectors` are landmarks."""
    among_landmarks = kernel(landmarks, landmarks).astype(float)
    identity = np.eye(len(landmarks))
    if len(vectors) == len(landmarks):
        return np.linalg.solve(among_landmarks + penalty * identity, targets).astype(np.float32)
    left = penalty * among_landmarks + 1e-4 * identity  # equal landmarks would make it singular
    right = np.zeros((len(landmarks), targets.shape[1]))
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        similarities = kernel(vectors[start : start + _ROWS_AT_ONCE], landmarks).astype(float)
        left += similarities.T @ similarities
        right += similarities.T @ targets[start : start + _ROWS_AT_ONCE]
    return np.linalg.solve(left, right).astype(np.float32)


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
