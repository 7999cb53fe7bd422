"""The CRF's best tags and their marginals, for equally long sentences."""

import numpy as np
from numpy.typing import NDArray

from dietlite.labels import Floats
from dietlite.runtime.viterbi.dense import DenseTransitions, viterbi
from dietlite.runtime.viterbi.structured import StructuredTransitions
from dietlite.text.tags import TagSet

_MOST_DENSE_TYPES = 100
_UNLIKELY = 1e-3
_MOST_LIKELY_TAGS = 100  # with more, a search among them alone saves nothing
_SLACK = 1.01  # by which marginals may be off, without any harm to the best path
_FLOOR = -200.0  # under a token's best score; keeps some valid path above zero

Tags = NDArray[np.int64]


def has_many_types(tags: TagSet) -> bool:
    """Whether using the structure of the transitions is faster than using their matrix."""
    return len(tags.entities) > _MOST_DENSE_TYPES


class Decoder:
    """Runs forward-backward, and then Viterbi only where the marginals leave the best path in doubt."""

    def __init__(self, transitions: Floats, tags: TagSet) -> None:
        allowed = tags.allowed()
        self._cannot_start = np.flatnonzero(~allowed[0])  # a sentence's edges behave as O
        self._cannot_end = np.flatnonzero(~allowed[:, 0])
        self._transitions: DenseTransitions | StructuredTransitions
        if has_many_types(tags):
            self._scores = np.where(allowed, transitions, -np.inf)
            self._transitions = StructuredTransitions(self._scores, len(tags.entities))
        else:
            self._scores = np.where(allowed, transitions.astype(float) - transitions.max(), -np.inf)
            self._transitions = DenseTransitions(self._scores)

    def __call__(self, emissions: Floats) -> tuple[Tags, Floats]:
        """`[sentences, length, tags]` to the tags and their probabilities, each `[sentences, length]`."""
        scores = emissions - emissions.max(axis=2, keepdims=True)
        np.maximum(scores, _FLOOR, out=scores)
        scores[:, 0, self._cannot_start] = -np.inf
        scores[:, -1, self._cannot_end] = -np.inf
        marginals, log_totals = self._marginals(np.exp(scores, dtype=float))
        tags = marginals.argmax(axis=2)
        probabilities = marginals.max(axis=2)
        # A path whose tags together miss less than half of the probability has over half of it, and is the best.
        for row in np.flatnonzero((1 - probabilities).sum(axis=1) * _SLACK >= 0.5):
            if not self._beats_all_others(tags[row], scores[row], marginals[row], log_totals[row]):
                tags[row] = self._best_path(scores[row], marginals[row], log_totals[row])
                probabilities[row] = marginals[row, np.arange(tags.shape[1]), tags[row]]
        return tags, probabilities

    def _marginals(self, weights: Floats) -> tuple[Floats, Floats]:
        """Forward and backward in probability space, rescaled at each token. Also the log of each normalizer."""
        sentences, length, _ = weights.shape
        forward = weights.copy()
        totals = np.empty((sentences, length, 1))
        for at in range(length):
            step = forward[:, at]
            if at:
                step *= self._transitions.forward(forward[:, at - 1])
            totals[:, at] = step.sum(axis=1, keepdims=True)
            step /= totals[:, at]
        backward = np.ones_like(weights[:, 0])
        for at in range(length - 1, 0, -1):
            backward = self._transitions.backward(backward * weights[:, at] / totals[:, at])
            forward[:, at - 1] *= backward
        forward /= forward.sum(axis=2, keepdims=True)  # inexact steps would add up over a long text
        return forward, np.log(totals).sum(axis=(1, 2))

    def _beats_all_others(self, path: Tags, scores: Floats, marginals: Floats, log_total: float) -> bool:
        """Any other path has a runner-up somewhere, and is no likelier than that tag."""
        positions = np.arange(len(path))
        score = scores[positions, path].sum(dtype=float) + self._scores[path[:-1], path[1:]].sum(dtype=float)
        is_off_path = np.ones(marginals.shape, bool)
        is_off_path[positions, path] = False
        return bool(np.exp(score - log_total) > marginals.max(where=is_off_path, initial=0) * _SLACK)

    def _best_path(self, scores: Floats, marginals: Floats, log_total: float) -> Tags:
        likely = np.flatnonzero(marginals.max(axis=0) * _SLACK >= _UNLIKELY)
        if 0 < len(likely) <= _MOST_LIKELY_TAGS:
            path, score = viterbi(scores[:, likely], self._scores[np.ix_(likely, likely)])
            if score - log_total >= np.log(_UNLIKELY):  # so a better path would have only likely tags too
                return likely[path]
        return self._transitions.best_path(scores)
