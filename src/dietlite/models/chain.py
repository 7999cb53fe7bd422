"""Dynamic programming over a batch of tag chains: the normalizer, marginals and the best path.

Rows are in step order (see `Steps`), so a step is one slice and nothing is padded. Scores include what it costs to
begin and end a sentence, and a forbidden tag or transition has the score -inf.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

# If a step keeps less of its weight than this, paths that float32 has rounded to zero might have mattered.
_LEAST_SAFE_TOTAL = 1e-12
_LEAST_WEIGHT = 1e-25  # sums of its reciprocal still fit into float32


class Steps:
    """Reorders packed tokens by position: all first tokens, then all second ones, longest sentence first."""

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        length = np.array(lengths)
        longest_first = np.argsort(-length, kind="stable")
        position, rank = np.nonzero(np.arange(length.max())[:, None] < length[longest_first])
        sentence = longest_first[rank]
        self.sizes: list[int] = np.bincount(position).tolist()  # how many sentences reach each step
        order = (length.cumsum() - length)[sentence] + position
        row_of_token = np.argsort(order)

        self.order = torch.from_numpy(order).to(device)  # the token of each row
        self.row_of_token = torch.from_numpy(row_of_token).to(device)
        self.is_first = torch.from_numpy(position == 0).to(device)
        self.is_last = torch.from_numpy(position == length[sentence] - 1).to(device)
        self.previous = torch.from_numpy(row_of_token[order[len(length) :] - 1]).to(device)  # for rows past step 0


class _Lattice:
    """Forward-backward in probability space, rescaled at each step, so that a step is one matrix product."""

    def __init__(self, scores: Tensor, transitions: Tensor, steps: Steps) -> None:
        self.steps = steps
        self.tiny = torch.finfo(scores.dtype).tiny * 1e8  # dividing by this cannot overflow
        peaks, top = scores.amax(dim=1, keepdim=True), transitions.max()
        self.moves = (transitions - top).exp()
        self.filtered = (scores - peaks).exp()  # becomes P(tag | the tokens so far)
        self.arriving = torch.ones_like(scores)  # the weight that reaches each tag from the step before
        totals = torch.empty_like(peaks)

        before = None
        for filtered, arriving, total in zip(*self._by_step(self.filtered, self.arriving, totals), strict=True):
            if before is not None:
                filtered *= torch.mm(before[: len(filtered)], self.moves, out=arriving)
            filtered /= torch.sum(filtered, dim=1, keepdim=True, out=total).clamp_(min=self.tiny)
            before = filtered
        self.log_normalizer = (totals.log() + peaks).sum() + top * len(steps.previous)
        self.least_total = totals.min()

    def marginals(self) -> tuple[Tensor, Tensor]:
        """P(tag | the whole sentence) as `[rows, tags]`, and the expected count of each transition."""
        marginals, gains = self.filtered.clone(), self.arriving.clamp(min=self.tiny).reciprocal_()
        backwards = reversed(list(zip(*self._by_step(marginals, gains), strict=True)))
        for (later, gain), (earlier, _) in pairwise(backwards):
            earlier[: len(later)] *= gain.mul_(later) @ self.moves.T
        pairs = self.filtered[self.steps.previous].T @ gains[self.steps.sizes[0] :]
        return marginals, pairs * self.moves

    def _by_step(self, *tensors: Tensor) -> list[Sequence[Tensor]]:
        return [tensor.split(self.steps.sizes) for tensor in tensors]


def _safe_lattice(scores: Tensor, transitions: Tensor, steps: Steps) -> _Lattice:
    """Falls back on float64, which is exact until a token's scores lie some 700 apart."""
    lattice = _Lattice(scores, transitions, steps)
    if scores.dtype != torch.float64 and lattice.least_total < _LEAST_SAFE_TOTAL:
        return _Lattice(scores.double(), transitions.double(), steps)
    return lattice


class _LogNormalizer(torch.autograd.Function):
    """The gradient of the log normalizer is the marginals, so autograd need not record the recursion."""

    @staticmethod
    def forward(context: Any, scores: Tensor, transitions: Tensor, steps: Steps) -> Tensor:
        context.lattice = _safe_lattice(scores, transitions, steps)
        return context.lattice.log_normalizer.to(scores.dtype, copy=True)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        tags, transitions = context.lattice.marginals()
        return gradient * tags, gradient * transitions, None


def log_normalizer(scores: Tensor, transitions: Tensor, steps: Steps) -> Tensor:
    """The log of the summed weight of all paths, added up over the batch. `scores` is `[rows, tags]`."""
    return _LogNormalizer.apply(scores, transitions, steps)


def padded_log_normalizer(scores: Tensor, transitions: Tensor, is_token: Tensor) -> Tensor:
    """The same in fixed shapes, for `[sentences, cells, tags]`.

    It cannot ask whether float32 suffices. Weights have a floor instead, which errs only upwards, and only where a
    token's scores lie some 50 apart.
    """
    top = transitions.detach().max()
    moves, (so_far, *later) = (transitions - top).exp(), scores.unbind(1)
    for own, is_real in zip(later, is_token[:, 1:, None].unbind(1), strict=True):
        peak = so_far.detach().amax(dim=1, keepdim=True)
        arriving = ((so_far - peak).exp() @ moves).clamp(min=_LEAST_WEIGHT).log()
        so_far = torch.where(is_real, arriving + own + (peak + top), so_far)
    return (so_far.logsumexp(dim=1) * is_token[:, 0]).sum()


@torch.no_grad()
def marginals(scores: Tensor, transitions: Tensor, steps: Steps) -> Tensor:
    """`[rows, tags]`: the probability of each tag, over all paths."""
    return _safe_lattice(scores, transitions, steps).marginals()[0].to(scores.dtype)


@torch.no_grad()
def best_path(scores: Tensor, transitions: Tensor, steps: Steps) -> Tensor:
    """`[rows]`: Viterbi's tags."""
    best = scores.clone().split(steps.sizes)
    for earlier, later in pairwise(best):
        later += (earlier[: len(later), :, None] + transitions).amax(dim=1)
    # Finding each step's predecessor again on the way back is far cheaper than keeping it for every tag.
    tags = [best[-1].argmax(dim=1)]
    for earlier in reversed(best[:-1]):
        earlier[: len(tags[-1])] += transitions.T[tags[-1]]
        tags.append(earlier.argmax(dim=1))
    return torch.cat(tags[::-1])
