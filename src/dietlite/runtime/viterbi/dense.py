"""The CRF's transitions as one matrix, which is fastest while there are few tags."""

import numpy as np
from numpy.typing import NDArray

from dietlite.labels import Floats

_ROWS_AT_ONCE = 16


class DenseTransitions:
    """`scores` is `[from, to]`, with -inf where a transition is forbidden. Weights are their exponentials."""

    def __init__(self, scores: Floats) -> None:
        self._scores = scores
        self._weights = np.exp(scores, dtype=float)
        self._transposed = self._weights.T.copy()

    def forward(self, before: Floats) -> Floats:
        """`[rows, tags]`: the weight that arrives at each tag from the tags `before`."""
        return _product(before, self._weights)

    def backward(self, after: Floats) -> Floats:
        """`[rows, tags]`: the weight that each tag can pass on to the tags `after`."""
        return _product(after, self._transposed)

    def best_path(self, emissions: Floats) -> NDArray[np.int64]:
        """The tags with the highest score for one sentence's `[length, tags]`."""
        return viterbi(emissions, self._scores)[0]


def viterbi(emissions: Floats, transitions: Floats) -> tuple[NDArray[np.int64], float]:
    """The best path through `[length, tags]`, and its score."""
    best = emissions[0].astype(float)
    tags = np.arange(len(transitions))
    backpointers = []
    for scores in emissions[1:]:
        options = best[:, None] + transitions
        backpointers.append(options.argmax(axis=0))
        best = options[backpointers[-1], tags] + scores
    path = [best.argmax()]
    for pointers in reversed(backpointers):
        path.append(pointers[path[-1]])
    return np.array(path[::-1]), best.max()


def _product(rows: Floats, matrix: Floats) -> Floats:
    """In small pieces. For a larger one BLAS starts threads, which then spin on the cores that the network needs."""
    if len(rows) <= _ROWS_AT_ONCE:
        return rows @ matrix
    return np.concatenate([rows[at : at + _ROWS_AT_ONCE] @ matrix for at in range(0, len(rows), _ROWS_AT_ONCE)])
