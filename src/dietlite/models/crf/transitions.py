"""One step of the forward-backward algorithm, for a full matrix of transitions or for one whose entries are tied.

Both work on weights: the exponentials of the scores, less `offset`.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

_LOG2_E = math.log2(math.e)


class DenseTransitions:
    """Any matrix of scores, `[from, to]`. A step's time grows with the square of the tags."""

    def __init__(self, scores: Tensor) -> None:
        self.offset = scores.max()
        self._weights = ((scores - self.offset) * _LOG2_E).exp2()  # exp is twenty times slower on -inf

    def forward(self, before: Tensor, out: Tensor) -> Tensor:
        """`[rows, tags]`: the weight that arrives at each tag from the tags `before`."""
        return torch.mm(before, self._weights, out=out)

    def backward(self, after: Tensor) -> Tensor:
        """`[rows, tags]`: the weight that each tag can pass on to the tags `after`."""
        return after @ self._weights.T

    def expected_counts(self, before: Tensor, after: Tensor) -> Tensor:
        """`[from, to]`: the weight that takes each transition, summed over the rows."""
        return (before.T @ after) * self._weights

    def is_learnt(self, source: Tensor, target: Tensor) -> Tensor:
        """Whether each of these transitions gets a gradient."""
        return torch.ones_like(source, dtype=torch.bool)


class Tying(NamedTuple):
    """Says that every transition from one type's entity straight into another type's has the score 0.

    The tags are O, and then each type's own in the same order. The fields say what the scheme allows of one type's.
    """

    may_start: Tensor  # [places]: after O, or after any entity
    may_end: Tensor  # [places]
    within: Tensor  # [places, places]

    def holds_for(self, scores: Tensor) -> bool:
        """A model that began with a full matrix has other scores there."""
        places = len(self.within)
        return bool(scores[1:, 1:].count_nonzero() == _blocks(scores, places).count_nonzero())


class TiedTransitions:
    """`DenseTransitions` for a tied matrix, with the scheme's constraints. A step's time grows only with the tags.

    What is learnt is O's row, O's column, and a small block on the diagonal for each type.
    """

    def __init__(self, scores: Tensor, tying: Tying) -> None:
        self.offset = scores.new_zeros(())
        self._tying = tying
        self._places = len(tying.within)
        self._outside_to_outside = scores[0, 0].exp()
        self._from_outside = self._by_type(scores[0]).exp() * tying.may_start  # [types, places]
        self._to_outside = self._by_type(scores[:, 0]).exp() * tying.may_end
        self._within = _blocks(scores, self._places).exp() * tying.within  # [types, from, to]

    def forward(self, before: Tensor, out: Tensor) -> Tensor:
        entities = self._by_type(before)
        outside = before[:, 0]
        out[:, 0] = outside * self._outside_to_outside + before[:, 1:] @ self._to_outside.flatten()
        arriving = torch.einsum("rti,tij->rtj", entities, self._within)
        arriving = torch.addcmul(arriving, outside[:, None, None], self._from_outside)
        self._by_type(out).copy_(arriving + _of_other_types(entities, self._tying.may_end, self._tying.may_start))
        return out

    def backward(self, after: Tensor) -> Tensor:
        entities = self._by_type(after)
        outside = after[:, 0]
        out = torch.empty_like(after)
        out[:, 0] = outside * self._outside_to_outside + after[:, 1:] @ self._from_outside.flatten()
        leaving = torch.einsum("rtj,tij->rti", entities, self._within)
        leaving = torch.addcmul(leaving, outside[:, None, None], self._to_outside)
        self._by_type(out).copy_(leaving + _of_other_types(entities, self._tying.may_start, self._tying.may_end))
        return out

    def expected_counts(self, before: Tensor, after: Tensor) -> Tensor:
        """The tied entries are left at zero, so that they stay tied."""
        tags = before.shape[1]
        counts = before.new_zeros(tags, tags)
        counts[0, 0] = before[:, 0] @ after[:, 0] * self._outside_to_outside
        counts[0, 1:] = before[:, 0] @ after[:, 1:] * self._from_outside.flatten()
        counts[1:, 0] = after[:, 0] @ before[:, 1:] * self._to_outside.flatten()
        within = torch.einsum("rti,rtj->tij", self._by_type(before), self._by_type(after))
        _blocks(counts, self._places).copy_(within * self._within)
        return counts

    def is_learnt(self, source: Tensor, target: Tensor) -> Tensor:
        same_type = (source - 1) // self._places == (target - 1) // self._places
        return (source == 0) | (target == 0) | same_type

    def _by_type(self, by_tag: Tensor) -> Tensor:
        """A view of `[..., tags]` as `[..., types, places]`, without O."""
        return by_tag[..., 1:].unflatten(-1, (-1, self._places))


def _blocks(matrix: Tensor, places: int) -> Tensor:
    """`[types, places, places]`: a view of the transitions within each type."""
    by_type = matrix[1:, 1:].unflatten(1, (-1, places)).unflatten(0, (-1, places))
    return by_type.diagonal(dim1=0, dim2=2).permute(2, 0, 1)


def _of_other_types(entities: Tensor, giving: Tensor, taking: Tensor) -> Tensor:
    """`[rows, types, places]`: each type's `taking` places get the weight of all other types' `giving` places."""
    own = entities @ giving.to(entities.dtype)
    others = own.sum(dim=1, keepdim=True) - own
    return others[..., None] * taking
