"""A step of the forward-backward algorithm that skips what BILOU forbids, which is three quarters of the matrix."""

import torch
from torch import Tensor

from dietlite.models.crf.transitions import Transitions


class BilouTransitions(Transitions):
    """The tags are O followed by each type's B, I, L and U.

    It arranges the tags as all I, all B, O, all U and all L. Then the tags that can come first in a text (B, O, U) are
    one block, and so are those that can come last (O, U, L). Any of the latter can lead to any of the former. The other
    transitions stay within a type: from its I or B to its I or L.
    """

    def __init__(self, scores: Tensor) -> None:
        self._types = types = len(scores) // 4
        begin = 1 + 4 * torch.arange(types, device=scores.device)
        inside = begin + 1
        last = begin + 2
        unit = begin + 3
        self._order = torch.cat([inside, begin, begin.new_zeros(1), unit, last])
        self._starts = slice(types, 3 * types + 1)
        self._ends = slice(2 * types, None)

        # Where the two kinds of transition stand in `scores`: `[ends, starts]`, and `[I or B, I or L, types]`.
        self._crossing = (self._order[self._ends, None], self._order[self._starts])
        self._staying = (torch.stack([inside, begin])[:, None], torch.stack([inside, last]))
        self.offset = scores.max()
        self._crossing_weights = (scores[self._crossing] - self.offset).exp()
        self._staying_weights = (scores[self._staying] - self.offset).exp()
        self._from_inside, self._from_begin = self._staying_weights
        self._to_inside, self._to_last = self._staying_weights.unbind(1)

    def arrange(self, rows: Tensor) -> Tensor:
        return rows.index_select(1, self._order)

    def restore(self, rows: Tensor) -> Tensor:
        return rows.index_select(1, self._order.argsort())

    def forward(self, before: Tensor, out: Tensor) -> Tensor:
        torch.mm(before[:, self._ends], self._crossing_weights, out=out[:, self._starts])
        inside, begin = self._open(before).split(1, dim=1)
        torch.mul(inside, self._from_inside, out=self._inner(out)).addcmul_(begin, self._from_begin)
        return out

    def backward(self, after: Tensor) -> Tensor:
        out = torch.empty_like(after)
        torch.mm(after[:, self._starts], self._crossing_weights.T, out=out[:, self._ends])
        inside, last = self._inner(after).split(1, dim=1)
        torch.mul(inside, self._to_inside, out=self._open(out)).addcmul_(last, self._to_last)
        return out

    def expected_counts(self, before: Tensor, after: Tensor) -> Tensor:
        counts = before.new_zeros(len(self._order), len(self._order))
        counts[self._crossing] = (before[:, self._ends].T @ after[:, self._starts]) * self._crossing_weights
        pairs = self._open(before)[:, :, None] * self._inner(after)[:, None]
        counts[self._staying] = pairs.sum(dim=0) * self._staying_weights
        return counts

    def _open(self, rows: Tensor) -> Tensor:
        """A view of the columns of I and of B: `[rows, 2, types]`."""
        return rows[:, : 2 * self._types].unflatten(1, (2, -1))

    def _inner(self, rows: Tensor) -> Tensor:
        """A view of the columns of I and of L, which are the first and the last: `[rows, 2, types]`."""
        return rows.unfold(1, self._types, 3 * self._types + 1)
