"""The CRF's negative log-likelihood and its gradient, by the forward-backward algorithm.

Inside, rows are in step order (see `Steps`), so a step is one slice and nothing is padded. A forbidden tag or
transition has the score -inf.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from dietlite.models.crf.transitions import Transitions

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
        self.sentence = torch.from_numpy(sentence).to(device)  # of each row
        self.last = torch.from_numpy(row_of_token[length.cumsum() - 1]).to(device)  # each sentence's last row
        self.previous = torch.from_numpy(row_of_token[order[len(length) :] - 1]).to(device)  # for rows past step 0


class Chains(NamedTuple):
    """A batch of sentences, with all the scores of their tags."""

    emissions: Tensor  # [tokens, tags]
    transitions: Tensor  # [from, to]
    edges: Tensor  # [2, tags]: the scores of beginning and of ending with each tag, which are not learnt
    steps: Steps
    form: Callable[[Tensor], Transitions]  # makes the step of the recursion from `transitions`

    def scores(self) -> Tensor:
        """`[rows, tags]`: the emissions in step order, with the edges' scores added."""
        scores = self.emissions.index_select(0, self.steps.order)
        scores[: len(self.steps.last)] += self.edges[0]
        scores[self.steps.last] += self.edges[1]
        return scores


class _Lattice:
    """Forward-backward in probability space, rescaled at each step, so that a step is one matrix product."""

    def __init__(self, scores: Tensor, chains: Chains) -> None:
        self.steps = chains.steps
        self.transitions = chains.form(chains.transitions.to(scores.dtype))
        sentences = len(self.steps.last)
        self.tiny = torch.finfo(scores.dtype).tiny * 1e8  # dividing by this cannot overflow
        self.filtered = scores.softmax(dim=1)  # becomes the forward variable, P(tag | the tokens so far)
        self.arriving = torch.empty_like(scores)  # the weight that reaches each tag from the step before
        self.arriving[:sentences] = 1
        log_scales = scores.amax(dim=1) - self.filtered.amax(dim=1).log()  # what the softmax divided by
        log_scales[sentences:] += self.transitions.offset
        totals = scores.new_empty(len(scores), 1)

        before = None
        for filtered, arriving, total in self._by_step(self.filtered, self.arriving, totals):
            if before is not None:
                filtered *= self.transitions.forward(before[: len(filtered)], out=arriving)
            filtered /= torch.sum(filtered, dim=1, keepdim=True, out=total).clamp_(min=self.tiny)
            before = filtered
        self.log_totals = totals[:, 0].log() + log_scales  # a sentence's rows add up to its log normalizer
        self.least_total = totals.min()

    def marginals(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        """P(tag | the whole sentence) as `[rows, tags]`, and the expected count of each transition.

        A sentence counts as often as `weights` says.
        """
        marginals = self.filtered.clone()
        marginals[self.steps.last] *= weights[:, None]  # the recursion hands the factor on
        ratios = self.arriving.clamp(min=self.tiny).reciprocal_()  # becomes each marginal over what arrived there
        for (later, ratio), (earlier, _) in pairwise(reversed(self._by_step(marginals, ratios))):
            earlier[: len(later)] *= self.transitions.backward(ratio.mul_(later))
        before = self.filtered.index_select(0, self.steps.previous)
        counts = self.transitions.expected_counts(before, ratios[len(weights) :])
        return marginals, counts

    def _by_step(self, *tensors: Tensor) -> list[tuple[Tensor, ...]]:
        """For each step, its rows of each tensor."""
        return list(zip(*(tensor.split(self.steps.sizes) for tensor in tensors), strict=True))


def _safe_lattice(scores: Tensor, chains: Chains) -> _Lattice:
    """The lattice in float32, or if that underflows in float64, which is exact until scores lie some 700 apart."""
    lattice = _Lattice(scores, chains)
    if scores.dtype != torch.float64 and lattice.least_total < _LEAST_SAFE_TOTAL:
        return _Lattice(scores.double(), chains)
    return lattice


class _NegativeLogLikelihood(torch.autograd.Function):
    """The gradient is the marginals less the gold path, so autograd need not record the recursion."""

    @staticmethod
    def forward(context: Any, emissions: Tensor, transitions: Tensor, chains: Chains, tags: Tensor) -> Any:
        """`chains` holds the first two as well, but autograd sees only tensors that are arguments themselves."""
        steps = chains.steps
        sentences = len(steps.last)
        scores = chains.scores()
        gold = tags[steps.order]
        context.lattice = _safe_lattice(scores, chains)
        context.gold_tags = gold[:, None]
        context.gold_transitions = (gold[steps.previous], gold[sentences:])
        terms = context.lattice.log_totals - scores.gather(1, context.gold_tags)[:, 0]
        terms[sentences:] -= transitions[context.gold_transitions]
        return terms.new_zeros(sentences).index_add_(0, steps.sentence, terms).to(emissions.dtype)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        lattice = context.lattice
        with torch.autocast(gradient.device.type, enabled=False):  # a caller may run the backward pass under autocast
            of_emissions, of_transitions = lattice.marginals(gradient)
        of_gold = -gradient[lattice.steps.sentence].to(of_emissions.dtype)
        of_emissions.scatter_add_(1, context.gold_tags, of_gold[:, None])
        of_gold_transitions = of_gold[len(gradient) :] * lattice.transitions.is_learnt(*context.gold_transitions)
        of_transitions.index_put_(context.gold_transitions, of_gold_transitions, accumulate=True)
        return of_emissions.index_select(0, lattice.steps.row_of_token), of_transitions, None, None


def negative_log_likelihood(chains: Chains, tags: Tensor) -> Tensor:
    """`[sentences]`: the negative log-likelihood of `tags`, which is `[tokens]`."""
    return _NegativeLogLikelihood.apply(chains.emissions, chains.transitions, chains, tags)


def padded_log_normalizer(scores: Tensor, transitions: Tensor, is_token: Tensor) -> Tensor:
    """The log of the summed weight of all paths, added up over `[sentences, cells, tags]`, in fixed shapes.

    It cannot ask whether float32 suffices. Weights have a floor instead, which errs only upwards, and only where a
    token's scores lie some 50 apart.
    """
    top = transitions.detach().max()
    weights = (transitions - top).exp()
    so_far, *later = scores.unbind(1)
    for own, is_real in zip(later, is_token[:, 1:, None].unbind(1), strict=True):
        peak = so_far.detach().amax(dim=1, keepdim=True)
        arriving = ((so_far - peak).exp() @ weights).clamp(min=_LEAST_WEIGHT).log()
        so_far = torch.where(is_real, arriving + own + (peak + top), so_far)
    return (so_far.logsumexp(dim=1) * is_token[:, 0]).sum()
