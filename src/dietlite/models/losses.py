"""The paper's dot-product loss (equations 2 and 3)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn


class Real(NamedTuple):
    """In a padded batch, how many of the first rows and candidates count. None means all."""

    rows: Tensor | None = None
    candidates: Tensor | None = None


_ALL = Real()


def dot_product_loss(
    similarities: Tensor,
    targets: Tensor,
    negatives: int | None,
    smoothing: float = 0,
    kinds: Tensor | None = None,
    real: Real = _ALL,
) -> Tensor:
    """Cross-entropy of each row's target against `negatives` drawn candidates, or against all if that is None.

    `similarities` is `[rows, candidates]` and `targets` is `[rows]`. A candidate of the target's own kind is never a
    negative; by default each candidate is a kind of its own.
    """
    kinds = torch.arange(similarities.shape[1], device=targets.device) if kinds is None else kinds
    others, is_rival = _draw(kinds, kinds[targets], negatives, real.candidates)
    competing = nn.functional.pad(is_rival, (1, 0), value=True)

    scores = similarities.gather(1, torch.cat([targets[:, None], others], dim=1))
    surprise = -scores.masked_fill(~competing, -torch.inf).log_softmax(dim=1)
    mean_surprise = surprise.masked_fill(~competing, 0).sum(dim=1) / competing.sum(dim=1)
    return _mean((1 - smoothing) * surprise[:, 0] + smoothing * mean_surprise, real.rows)


def two_sided_loss(
    inputs: Tensor, labels: Tensor, targets: Tensor, negatives: int | None, kinds: Tensor, real: Real = _ALL
) -> Tensor:
    """The loss of the authors' code: an input and its label are both set against other labels and other inputs.

    `inputs` is `[rows, width]`, `labels` is `[candidates, width]`, `targets` is `[rows]` and `kinds` is `[candidates]`.
    """
    pair = torch.stack([inputs, labels.index_select(0, targets)], dim=1)  # [rows, 2, width]
    scores = [(pair[:, 0] * pair[:, 1]).sum(dim=1, keepdim=True)]
    for pool, kind, count in ((labels, kinds, real.candidates), (inputs, kinds[targets], real.rows)):
        others, is_rival = _draw(kind, kinds[targets], negatives, count)
        similarities = (pair @ pool.T).gather(2, others[:, None].expand(-1, 2, -1))
        scores.append(similarities.masked_fill(~is_rival[:, None], -torch.inf).flatten(1))
    return -_mean(torch.cat(scores, dim=1).log_softmax(dim=1)[:, 0], real.rows)


def _draw(kinds: Tensor, own_kinds: Tensor, negatives: int | None, real: Tensor | None) -> tuple[Tensor, Tensor]:
    """`[rows, negatives]`: candidates, drawn with replacement or else all of them, and whether each is a rival."""
    if negatives is None:
        others = torch.arange(len(kinds), device=kinds.device).expand(len(own_kinds), -1)
    elif real is None:
        others = torch.randint(len(kinds), (len(own_kinds), negatives), device=kinds.device)
    else:
        others = (torch.rand(len(own_kinds), negatives, device=kinds.device) * real).long()
    is_rival = kinds[others] != own_kinds[:, None]
    return others, is_rival if real is None else is_rival & (others < real)


def _mean(values: Tensor, real: Tensor | None) -> Tensor:
    if real is None:
        return values.mean()
    return (values * (torch.arange(len(values), device=values.device) < real)).sum() / real.clamp(min=1)
