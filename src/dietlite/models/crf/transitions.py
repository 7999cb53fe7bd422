"""One step of the forward-backward algorithm, for a full matrix of transitions or for one whose entries are tied.

Both work on weights: the exponentials of the scores, less `offset`.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

_LOG2_E = math.log2(math.e)


class Transitions(ABC):
    """A matrix of scores, `[from, to]`, in a form that makes a step fast."""

    offset: Tensor

    @abstractmethod
    def forward(self, before: Tensor, out: Tensor) -> Tensor:
        """`[rows, tags]`: the weight that arrives at each tag from the tags `before`."""

    @abstractmethod
    def backward(self, after: Tensor) -> Tensor:
        """`[rows, tags]`: the weight that each tag can pass on to the tags `after`."""

    @abstractmethod
    def expected_counts(self, before: Tensor, after: Tensor) -> Tensor:
        """`[from, to]`: the weight that takes each transition, summed over the rows."""

    def is_learnt(self, source: Tensor, target: Tensor) -> Tensor:
        """Whether each of these transitions gets a gradient."""
        return torch.ones_like(source, dtype=torch.bool)


class DenseTransitions(Transitions):
    """Any matrix. A step's time grows with the square of the tags."""

    def __init__(self, scores: Tensor) -> None:
        self.offset = scores.max()
        self._weights = ((scores - self.offset) * _LOG2_E).exp2()  # exp is twenty times slower on -inf

    def forward(self, before: Tensor, out: Tensor) -> Tensor:
        return torch.mm(before, self._weights, out=out)

    def backward(self, after: Tensor) -> Tensor:
        return after @ self._weights.T

    def expected_counts(self, before: Tensor, after: Tensor) -> Tensor:
        return (before.T @ after) * self._weights


class Tying(NamedTuple):
    """Ties the transitions from an entity straight into one of another type: all of them have the score 0.

    The tags are O, and then each type's own in the same order. The fields say what the scheme allows within one type.
    """

    may_start: Tensor  # [places]: after O, or after any entity
    may_end: Tensor  # [places]
    within: Tensor  # [places, places]

    def holds_for(self, scores: Tensor) -> bool:
        """Whether `scores` are tied in this way. Those of a model that began with a full matrix are not."""
        places = len(self.within)
        return bool(scores[1:, 1:].count_nonzero() == _blocks(scores, places).count_nonzero())


class TiedTransitions(Transitions):
    """A tied matrix, with the scheme's constraints. A step's time grows only with the tags.

    What is learnt is O's row, O's column, and a small block on the diagonal for each type.
    """

    def __init__(self, scores: Tensor, tying: Tying) -> None:
        self.offset = scores.new_zeros(())
        self._places = len(tying.within)
        types = (len(scores) - 1) // self._places
        is_outside = pad(scores.new_ones(1), (0, len(scores) - 1))
        starts = pad(tying.may_start.repeat(types), (1, 0)).to(scores.dtype)  # [tags], and 0 for O
        ends = pad(tying.may_end.repeat(types), (1, 0)).to(scores.dtype)
        self._from_outside = scores[0].exp() * (starts + is_outside)
        self._to_outside = scores[:, 0].exp() * ends
        self._within = _blocks(scores, self._places).exp() * tying.within  # [types, from, to]

        # O's row, O's column, and a weight of 1 from every end to every start make a matrix of rank three.
        self._left = torch.stack([is_outside, self._to_outside, ends])
        self._right = torch.stack([self._from_outside, is_outside, starts])
        # That matrix also leads from each type to itself, which the blocks take away again.
        self._rest = self._within - torch.outer(tying.may_end, tying.may_start).to(scores.dtype)

    def forward(self, before: Tensor, out: Tensor) -> Tensor:
        torch.mm(before @ self._left.T, self._right, out=out)
        self._by_type(out).add_(torch.einsum("rti,tij->rtj", self._by_type(before), self._rest))
        return out

    def backward(self, after: Tensor) -> Tensor:
        out = after @ self._right.T @ self._left
        self._by_type(out).add_(torch.einsum("rtj,tij->rti", self._by_type(after), self._rest))
        return out

    def expected_counts(self, before: Tensor, after: Tensor) -> Tensor:
        """The tied entries are left at zero, so that they stay tied."""
        tags = before.shape[1]
        counts = before.new_zeros(tags, tags)
        counts[:, 0] = after[:, 0] @ before * self._to_outside
        counts[0] = before[:, 0] @ after * self._from_outside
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
