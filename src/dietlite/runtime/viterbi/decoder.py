"""The CRF's best tags and their marginal probabilities, for equally long sentences."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dietlite.labels import Floats
from dietlite.runtime.viterbi.structured import MaxStep, SumStep
from dietlite.text.tags import TagSet

# With more entity types, a step that uses the structure of the transitions is faster. benchmarks/crf.py times them.
_MOST_DENSE_TYPES = 100
_MOST_DENSE_TYPES_IN_VITERBI = 25
_SLACK = 1.01  # by which marginals may be off, without any harm to the best path
_FLOOR = -200.0  # under a token's best score; keeps some valid path above zero
_ROWS_AT_ONCE = 16

Tags = NDArray[np.int64]


class Decoder:
    """Runs forward-backward, and then Viterbi only where the marginals leave the best path in doubt.

    `transitions` is `[from, to]`. Only the sequences that are valid for `tags` count.
    """

    def __init__(self, transitions: Floats, tags: TagSet) -> None:
        allowed = tags.allowed()
        self._cannot_start = np.flatnonzero(~allowed[0])  # a sentence's edges behave as O
        self._cannot_end = np.flatnonzero(~allowed[:, 0])
        self._types = len(tags.entities)
        self._scores = np.where(allowed, transitions, -np.inf)
        self._forward = self._sum_step(self._scores)
        self._backward = self._sum_step(self._scores.T)

    def __call__(self, emissions: Floats) -> tuple[Tags, Floats]:
        """`[sentences, length, tags]` to the tags and their probabilities, each `[sentences, length]`."""
        scores = emissions - emissions.max(axis=2, keepdims=True)
        np.maximum(scores, _FLOOR, out=scores)
        scores[:, 0, self._cannot_start] = -np.inf
        scores[:, -1, self._cannot_end] = -np.inf
        marginals = self._marginals(np.exp(scores, dtype=float))
        tags = marginals.argmax(axis=2)
        probabilities = marginals.max(axis=2)
        # A path whose tags together miss less than half of the probability has over half of it, and is the best.
        for row in np.flatnonzero((1 - probabilities).sum(axis=1) * _SLACK >= 0.5):
            tags[row] = self._viterbi(scores[row])
            probabilities[row] = marginals[row, np.arange(tags.shape[1]), tags[row]]
        return tags, probabilities

    def _marginals(self, weights: Floats) -> Floats:
        """Forward-backward on `[sentences, length, tags]`, in probability space and rescaled at each token."""
        sentences, length, _ = weights.shape
        forward = weights.copy()
        totals = np.empty((sentences, length, 1))
        for at in range(length):
            step = forward[:, at]
            if at:
                step *= self._forward(forward[:, at - 1])
            totals[:, at] = step.sum(axis=1, keepdims=True)
            step /= totals[:, at]
        backward = np.ones_like(weights[:, 0])
        for at in range(length - 1, 0, -1):
            backward = self._backward(backward * weights[:, at] / totals[:, at])
            forward[:, at - 1] *= backward
        forward /= forward.sum(axis=2, keepdims=True)  # inexact steps would add up over a long text
        return forward

    def _sum_step(self, scores: Floats) -> Callable[[Floats], Floats]:
        return SumStep(scores, self._types) if self._types > _MOST_DENSE_TYPES else _DenseStep(scores)

    def _viterbi(self, emissions: Floats) -> Tags:
        """`[length, tags]` to the `[length]` tags with the highest total score."""
        best = emissions.astype(float)  # becomes the score of the best path up to each tag
        for at in range(1, len(best)):
            best[at] += self._max_step(best[at - 1])
        # Finding each predecessor again on the way back is far cheaper than keeping one for every tag.
        path = [best[-1].argmax()]
        for earlier in best[-2::-1]:
            path.append((earlier + self._scores[:, path[-1]]).argmax())
        return np.array(path[::-1])

    @cached_property
    def _max_step(self) -> Callable[[Floats], Floats]:
        """From the best score at each tag to the best with which a path arrives at each, both `[tags]`."""
        if self._types > _MOST_DENSE_TYPES_IN_VITERBI:
            return MaxStep(self._scores, self._types)
        scores = self._scores.astype(float)
        return lambda best: (best[:, None] + scores).max(axis=0)


class _DenseStep:
    """Multiplies `[rows, tags]` by the exponentials of the transitions' `scores`, up to a constant factor."""

    def __init__(self, scores: Floats) -> None:
        self._weights = np.exp(scores.astype(float, order="C") - scores.max())

    def __call__(self, rows: Floats) -> Floats:
        if len(rows) <= _ROWS_AT_ONCE:
            return rows @ self._weights
        # For a larger product BLAS starts threads, which then spin on the cores that the network needs.
        return np.concatenate([self(rows[at : at + _ROWS_AT_ONCE]) for at in range(0, len(rows), _ROWS_AT_ONCE)])
