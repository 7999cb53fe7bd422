"""Dynamic programming over a batch of tag chains: the likelihood, marginals and the best path.

Inside, rows are in step order (see `Steps`), so a step is one slice and nothing is padded. A forbidden tag or
transition has the score -inf.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

# If a step keeps less of its weight than this, paths that float32 has rounded to zero might have mattered.
_LEAST_SAFE_TOTAL = 1e-12
_LEAST_WEIGHT = 1e-25  # sums of its reciprocal still fit into float32
_LOG2_E = math.log2(math.e)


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
        self.sentence = torch.from_numpy(sentence).to(device)  # of each row
        self.last = torch.from_numpy(row_of_token[length.cumsum() - 1]).to(device)  # each sentence's last row
        self.previous = torch.from_numpy(row_of_token[order[len(length) :] - 1]).to(device)  # for rows past step 0


class Chains(NamedTuple):
    emissions: Tensor  # [tokens, tags]
    transitions: Tensor  # [from, to]
    edges: Tensor  # [2, tags]: the scores of beginning and of ending with each tag, which are not learnt
    steps: Steps

    def scores(self) -> Tensor:
        """`[rows, tags]`."""
        scores = self.emissions.index_select(0, self.steps.order)
        scores[: len(self.steps.last)] += self.edges[0]
        scores[self.steps.last] += self.edges[1]
        return scores


class _Lattice:
    """Forward-backward in probability space, rescaled at each step, so that a step is one matrix product."""

    def __init__(self, scores: Tensor, transitions: Tensor, steps: Steps) -> None:
        self.steps = steps
        self.tiny = torch.finfo(scores.dtype).tiny * 1e8  # dividing by this cannot overflow
        top = transitions.max()
        self.moves = ((transitions - top) * _LOG2_E).exp2()  # exp is twenty times slower on -inf
        self.filtered = scores.softmax(dim=1)  # becomes P(tag | the tokens so far)
        self.arriving = torch.empty_like(scores)  # the weight that reaches each tag from the step before
        self.arriving[: len(steps.last)] = 1
        set_aside = scores.amax(dim=1) - self.filtered.amax(dim=1).log()  # by the softmax
        set_aside[len(steps.last) :] += top
        totals = scores.new_empty(len(scores), 1)

        before = None
        for filtered, arriving, total in zip(*self._by_step(self.filtered, self.arriving, totals), strict=True):
            if before is not None:
                filtered *= torch.mm(before[: len(filtered)], self.moves, out=arriving)
            filtered /= torch.sum(filtered, dim=1, keepdim=True, out=total).clamp_(min=self.tiny)
            before = filtered
        self.log_totals = totals[:, 0].log() + set_aside  # a sentence's rows add up to its log normalizer
        self.least_total = totals.min()

    def marginals(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        """P(tag | the whole sentence) as `[rows, tags]`, and the expected count of each transition.

        A sentence counts as often as `weights` says.
        """
        marginals, gains = self.filtered.clone(), self.arriving.clamp(min=self.tiny).reciprocal_()
        marginals[self.steps.last] *= weights[:, None]  # the recursion hands the factor on
        backwards = reversed(list(zip(*self._by_step(marginals, gains), strict=True)))
        for (later, gain), (earlier, _) in pairwise(backwards):
            earlier[: len(later)] *= gain.mul_(later) @ self.moves.T
        pairs = self.filtered.index_select(0, self.steps.previous).T @ gains[len(weights) :]
        return marginals, pairs * self.moves

    def _by_step(self, *tensors: Tensor) -> list[Sequence[Tensor]]:
        return [tensor.split(self.steps.sizes) for tensor in tensors]


def _safe_lattice(scores: Tensor, transitions: Tensor, steps: Steps) -> _Lattice:
    """Falls back on float64, which is exact until a token's scores lie some 700 apart."""
    lattice = _Lattice(scores, transitions, steps)
    if scores.dtype != torch.float64 and lattice.least_total < _LEAST_SAFE_TOTAL:
        return _Lattice(scores.double(), transitions.double(), steps)
    return lattice


class _NegativeLogLikelihood(torch.autograd.Function):
    """The gradient is the marginals less the gold path, so autograd need not record the recursion."""

    @staticmethod
    def forward(context: Any, emissions: Tensor, transitions: Tensor, edges: Tensor, steps: Steps, tags: Tensor) -> Any:
        scores, gold = Chains(emissions, transitions, edges, steps).scores(), tags[steps.order]
        context.lattice = _safe_lattice(scores, transitions, steps)
        context.gold, context.moves = gold[:, None], (gold[steps.previous], gold[len(steps.last) :])
        terms = context.lattice.log_totals - scores.gather(1, context.gold)[:, 0]
        terms[len(steps.last) :] -= transitions[context.moves]
        return terms.new_zeros(len(steps.last)).index_add_(0, steps.sentence, terms).to(emissions.dtype)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        steps = context.lattice.steps
        with torch.autocast(gradient.device.type, enabled=False):  # a caller may run the backward pass under autocast
            tags, moves = context.lattice.marginals(gradient)
        of_gold = -gradient[steps.sentence].to(tags.dtype)
        tags.scatter_add_(1, context.gold, of_gold[:, None])
        moves.index_put_(context.moves, of_gold[len(gradient) :], accumulate=True)
        return tags.index_select(0, steps.row_of_token), moves, None, None, None


def negative_log_likelihood(chains: Chains, tags: Tensor) -> Tensor:
    """`[sentences]`: the negative log-likelihood of `tags`, which is `[tokens]`."""
    return _NegativeLogLikelihood.apply(*chains, tags)


def padded_log_normalizer(scores: Tensor, transitions: Tensor, is_token: Tensor) -> Tensor:
    """The log of the summed weight of all paths, added up over `[sentences, cells, tags]`, in fixed shapes.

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
def marginals(chains: Chains) -> Tensor:
    """`[tokens, tags]`: the probability of each tag, over all paths."""
    scores, steps = chains.scores(), chains.steps
    by_row, _ = _safe_lattice(scores, chains.transitions, steps).marginals(scores.new_ones(len(steps.last)))
    return by_row[steps.row_of_token].to(scores.dtype)


@torch.no_grad()
def best_path(chains: Chains) -> Tensor:
    """`[tokens]`: Viterbi's tags."""
    best, transitions = chains.scores().split(chains.steps.sizes), chains.transitions
    for earlier, later in pairwise(best):
        later += (earlier[: len(later), :, None] + transitions).amax(dim=1)
    # Finding each step's predecessor again on the way back is far cheaper than keeping it for every tag.
    tags = [best[-1].argmax(dim=1)]
    for earlier in reversed(best[:-1]):
        earlier[: len(tags[-1])] += transitions.T[tags[-1]]
        tags.append(earlier.argmax(dim=1))
    return torch.cat(tags[::-1])[chains.steps.row_of_token]
