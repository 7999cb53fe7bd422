"""The paper's dot-product loss (equations 2 and 3)."""

import torch
from torch import Tensor, nn


def dot_product_loss(
    similarities: Tensor, targets: Tensor, negatives: int | None, smoothing: float = 0, kinds: Tensor | None = None
) -> Tensor:
    """Cross-entropy of each row's target against `negatives` drawn candidates, or against all if that is None.

    `similarities` is `[rows, candidates]` and `targets` is `[rows]`. A candidate of the target's own kind is never a
    negative; by default each candidate is a kind of its own.
    """
    count = similarities.shape[1]
    others = _draw(count, negatives, targets)
    kinds = torch.arange(count, device=targets.device) if kinds is None else kinds
    is_rival = kinds[others] != kinds[targets, None]
    competing = nn.functional.pad(is_rival, (1, 0), value=True)

    scores = similarities.gather(1, torch.cat([targets[:, None], others], dim=1))
    surprise = -scores.masked_fill(~competing, -torch.inf).log_softmax(dim=1)
    mean_surprise = surprise.masked_fill(~competing, 0).sum(dim=1) / competing.sum(dim=1)
    return ((1 - smoothing) * surprise[:, 0] + smoothing * mean_surprise).mean()


def two_sided_loss(inputs: Tensor, labels: Tensor, targets: Tensor, negatives: int | None, kinds: Tensor) -> Tensor:
    """The loss of the authors' code: an input and its label are both set against other labels and other inputs.

    `inputs` is `[rows, width]`, `labels` is `[candidates, width]`, `targets` is `[rows]` and `kinds` is `[candidates]`.
    """
    pair = torch.stack([inputs, labels[targets]], dim=1)  # [rows, 2, width]
    scores = [pair.prod(dim=1).sum(dim=1, keepdim=True)]
    for pool, kind in ((labels, kinds), (inputs, kinds[targets])):
        others = _draw(len(pool), negatives, targets)
        is_rival = kind[others] != kinds[targets, None]
        similarities = (pair @ pool.T).gather(2, others[:, None].expand(-1, 2, -1))
        scores.append(similarities.masked_fill(~is_rival[:, None], -torch.inf).flatten(1))
    return -torch.cat(scores, dim=1).log_softmax(dim=1)[:, 0].mean()


def _draw(candidates: int, negatives: int | None, targets: Tensor) -> Tensor:
    """`[rows, negatives]`, drawn with replacement, or all candidates for each row."""
    if negatives is None:
        return torch.arange(candidates, device=targets.device).expand(len(targets), -1)
    return torch.randint(candidates, (len(targets), negatives), device=targets.device)
