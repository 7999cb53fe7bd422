"""The steps of forward-backward and of Viterbi, in about linear time in the number of entity types.

The tags are O, followed by an equal group for each type. `scores` is `[from, to]`, with -inf for what is forbidden.

An allowed transition leaves or enters O, stays within one type, or *crosses* from the end of one type's entity to the
start of another's. There are few of the first two kinds, and they are always computed in full. The crossings are many,
but at a given token few of their rows matter, and in a model that ties them none does.
"""

import numpy as np
from numpy.typing import NDArray

from dietlite.labels import Floats

_TOLERANCE = 5e-4  # the most that a step's weights can be off by, as a share of them
_FLOAT32_RANGE = 100  # a correction in float32 may cancel all but one part in this many
_NEGLIGIBLE = 1e-6  # of a correction, which is then only the rounding of tied scores

Indices = NDArray[np.int64]


class _Parts:
    """A matrix of scores, divided into the three kinds of transition."""

    def __init__(self, scores: Floats, types: int) -> None:
        self.from_outside = scores[0].astype(float)
        self.to_outside = scores[:, 0].astype(float)
        own_tags = np.arange(1, len(scores)).reshape(types, -1).T.copy()  # [places, types]
        self.places = len(own_tags)
        self.within = scores[own_tags[:, None], own_tags].astype(float)  # [from place, to place, types]

        self.ends = 1 + np.flatnonzero(np.isfinite(self.to_outside[1:]))
        self.starts = 1 + np.flatnonzero(np.isfinite(self.from_outside[1:]))
        self.crossings = scores[np.ix_(self.ends, self.starts)]
        self.is_same_type = self.type_of(self.ends)[:, None] == self.type_of(self.starts)  # those are `within`
        self.own_tags = own_tags

        # A score for each start and one for each end, whose sums are close to the crossings: the *typical* ones.
        self.start_scores = self.crossings.mean(axis=0, where=~self.is_same_type, dtype=float)
        self.end_scores = (self.crossings - self.start_scores).mean(axis=1, where=~self.is_same_type)

    def type_of(self, tags: Indices) -> Indices:
        return (tags - 1) // self.places


class SumStep:
    """Multiplies `[rows, tags]` by the exponentials of the scores.

    Crossings are taken as typical. Those rows are then corrected whose errors could add up to the tolerance.
    """

    def __init__(self, scores: Floats, types: int) -> None:
        parts = _Parts(scores, types)
        self._ends = parts.ends
        self._starts = parts.starts
        self._own_tags = parts.own_tags
        tags = len(parts.to_outside)
        of_ends = np.zeros(tags)
        of_ends[parts.ends] = np.exp(parts.end_scores)
        of_starts = np.zeros(tags)
        of_starts[parts.starts] = np.exp(parts.start_scores)

        # O's row, O's column and the typical crossings make a matrix of rank three.
        is_outside = np.arange(tags) == 0
        self._left = np.stack([is_outside, np.exp(parts.to_outside) * ~is_outside, of_ends]).T
        self._right = np.stack([np.exp(parts.from_outside), is_outside, of_starts])
        # That matrix also has crossings from each type to itself, which the blocks take away again.
        self._within = np.exp(parts.within) - of_ends[parts.own_tags][:, None] * of_starts[parts.own_tags]

        ratios = np.exp(parts.crossings - parts.end_scores[:, None] - parts.start_scores)  # true over typical
        self._least_passed = np.zeros(tags)  # by each tag to any start, in units of that start's typical weight
        self._least_passed[parts.ends] = of_ends[parts.ends] * ratios.min(axis=1)
        self._least_passed[0] = np.exp(parts.from_outside[parts.starts] - parts.start_scores).min()
        dtype = np.float32 if ratios.min() * _FLOAT32_RANGE > 1 else np.float64
        errors = np.where(parts.is_same_type, 0, ratios - 1)
        self._is_tied = np.abs(errors).max() < _NEGLIGIBLE
        self._corrections: Floats = (errors * of_ends[parts.ends, None]).astype(dtype)  # in the same units
        self._worst_errors = np.abs(self._corrections).max(axis=1)
        self._start_weights = of_starts[parts.starts]

    def __call__(self, rows: Floats) -> Floats:
        result = rows @ self._left @ self._right
        by_place = rows.take(self._own_tags, axis=1)
        within = np.einsum("rit,ijt->rjt", by_place, self._within)
        result[:, 1:] += within.transpose(0, 2, 1).reshape(len(rows), -1)
        if not self._is_tied:
            for row, product in zip(rows, result, strict=True):
                self._correct(row, product)
        return result

    def _correct(self, row: Floats, product: Floats) -> None:
        """Adds to `product` what the typical crossings miss, but for the rows with the smallest errors."""
        least_arriving = row @ self._least_passed
        if least_arriving == 0:
            return
        shares = row[self._ends] / least_arriving
        errors = shares * self._worst_errors
        ascending = np.sort(errors)
        tolerated = np.searchsorted(ascending.cumsum(), _TOLERANCE)
        if tolerated == len(errors):
            return
        needed = np.flatnonzero(errors >= ascending[tolerated])
        shares = shares.astype(self._corrections.dtype)
        if 4 * len(needed) > len(errors):  # picking that many rows takes longer than using all
            correction = np.where(errors < ascending[tolerated], 0, shares) @ self._corrections
        else:
            correction = shares[needed] @ self._corrections[needed]
        product[self._starts] += correction * (least_arriving * self._start_weights)


class MaxStep:
    """Viterbi's step, which is exact. It leaves out the crossings from each end that others beat at every start."""

    def __init__(self, scores: Floats, types: int) -> None:
        self._parts = parts = _Parts(scores, types)
        self._end_types = parts.type_of(parts.ends)
        self._crossings = np.where(parts.is_same_type, -np.inf, parts.crossings)
        # Bounds on each row, relative to the starts' typical scores, which makes them tight.
        self._most = (self._crossings - parts.start_scores).max(axis=1)
        self._least = (parts.crossings - parts.start_scores).min(axis=1, where=~parts.is_same_type, initial=np.inf)
        self._least_from_outside = (parts.from_outside[parts.starts] - parts.start_scores).min()

    def __call__(self, best: Floats) -> Floats:
        """`[tags]`: the highest score with which a path can arrive at each tag."""
        parts = self._parts
        arriving = best[0] + parts.from_outside
        arriving[0] = (best + parts.to_outside).max()
        within = (best.take(parts.own_tags)[:, None] + parts.within).max(axis=0)
        np.maximum(arriving[1:], within.T.ravel(), out=arriving[1:])

        of_ends = best[parts.ends]
        contenders = np.flatnonzero(of_ends + self._most > self._assured(best[0], of_ends) - _NEGLIGIBLE)
        if len(contenders):
            crossing = (of_ends[contenders, None] + self._crossings[contenders]).max(axis=0)
            arriving[parts.starts] = np.maximum(arriving[parts.starts], crossing)
        return arriving

    def _assured(self, of_outside: float, of_ends: Floats) -> float:
        """A relative score that reaches every start: from O, or from one of the best two types, as it crosses."""
        least = of_ends + self._least
        of_other_types = least[self._end_types != self._end_types[least.argmax()]]
        return max(of_outside + self._least_from_outside, of_other_types.max())
