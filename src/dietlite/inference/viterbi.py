"""The CRF's best tags and their marginals in NumPy, for equally long sentences."""

import numpy as np
from numpy.typing import NDArray

from dietlite.labels import Floats
from dietlite.text.tags import TagSet

_UNLIKELY = 1e-3
_ROWS_AT_ONCE = 16
_FLOOR = -200.0  # under a token's best score; keeps some valid path above zero


class Decoder:
    def __init__(self, transitions: Floats, tags: TagSet) -> None:
        allowed = tags.allowed()
        self._scores = np.where(allowed, transitions.astype(float) - transitions.max(), -np.inf)
        self._weights = np.exp(self._scores)
        self._reversed = self._weights.T.copy()
        self._may_start, self._may_end = allowed[0], allowed[:, 0]  # a sentence's edges behave as O

    def __call__(self, emissions: Floats) -> tuple[NDArray[np.int64], Floats]:
        """`[sentences, length, tags]` to the tags and their probabilities, each `[sentences, length]`."""
        weights = np.exp(np.maximum(emissions - emissions.max(axis=2, keepdims=True), _FLOOR, dtype=float))
        weights[:, 0] *= self._may_start
        weights[:, -1] *= self._may_end
        marginals, log_totals = self._marginals(weights)
        tags, sure = marginals.argmax(axis=2), marginals.max(axis=2)
        for row in self._in_doubt(weights, marginals, log_totals, tags, sure):
            likely = np.flatnonzero(marginals[row].max(axis=0) >= _UNLIKELY)
            tags[row], score = self._best_path(weights[row], likely)
            if score - log_totals[row] < np.log(_UNLIKELY):  # else a better path would have only likely tags too
                tags[row], _ = self._best_path(weights[row], np.arange(len(self._scores)))
            sure[row] = marginals[row, np.arange(len(tags[row])), tags[row]]
        return tags, sure

    def _in_doubt(
        self, weights: Floats, marginals: Floats, log_totals: Floats, tags: NDArray[np.int64], sure: Floats
    ) -> NDArray[np.int64]:
        """The sentences in which each token's likeliest tag may not make the best path."""
        rows = np.flatnonzero((1 - sure).sum(axis=1) >= 0.5)  # elsewhere that path has over half of the probability
        if not len(rows):
            return rows
        # Any other path has a runner-up somewhere, and is no likelier than that tag.
        path, runners_up = tags[rows], np.partition(marginals[rows], -2, axis=2)[:, :, -2].max(axis=1)
        emitted = np.log(np.take_along_axis(weights[rows], path[:, :, None], axis=2)).sum(axis=(1, 2))
        score = emitted + self._scores[path[:, :-1], path[:, 1:]].sum(axis=1)
        return rows[np.exp(score - log_totals[rows]) <= runners_up]

    def _marginals(self, weights: Floats) -> tuple[Floats, Floats]:
        """Forward and backward in probability space, rescaled at each token. Also the log of each normalizer."""
        length, forward, totals = weights.shape[1], weights.copy(), np.empty((*weights.shape[:2], 1))
        for at in range(length):
            step = forward[:, at]
            if at:
                step *= _product(forward[:, at - 1], self._weights)
            totals[:, at] = step.sum(axis=1, keepdims=True)
            step /= totals[:, at]
        backward, scaled = np.ones_like(weights[:, 0]), weights / totals
        for at in range(length - 1, 0, -1):
            backward = _product(backward * scaled[:, at], self._reversed)
            forward[:, at - 1] *= backward
        return forward, np.log(totals).sum(axis=(1, 2))

    def _best_path(self, weights: Floats, among: NDArray[np.int64]) -> tuple[NDArray[np.int64], float]:
        with np.errstate(divide="ignore"):
            emissions, transitions = np.log(weights[:, among]), self._scores[np.ix_(among, among)]
        best, came_from = emissions[0], []
        for scores in emissions[1:]:
            options = best[:, None] + transitions
            came_from.append(options.argmax(axis=0))
            best = options.max(axis=0) + scores
        path = [best.argmax()]
        for pointers in reversed(came_from):
            path.append(pointers[path[-1]])
        return among[path[::-1]], best.max()


def _product(rows: Floats, matrix: Floats) -> Floats:
    """In small pieces. For a larger one BLAS starts threads, which then spin on the cores that the network needs."""
    if len(rows) <= _ROWS_AT_ONCE:
        return rows @ matrix
    return np.concatenate([rows[at : at + _ROWS_AT_ONCE] @ matrix for at in range(0, len(rows), _ROWS_AT_ONCE)])
