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
    rows, count = similarities.shape
    others = torch.arange(count, device=targets.device).expand(rows, -1)
    kinds = others[0] if kinds is None else kinds
    if negatives is not None:
        others = torch.randint(count, (rows, negatives), device=targets.device)
    is_rival = kinds[others] != kinds[targets, None]
    competing = nn.functional.pad(is_rival, (1, 0), value=True)

    scores = similarities.gather(1, torch.cat([targets[:, None], others], dim=1))
    surprise = -scores.masked_fill(~competing, -torch.inf).log_softmax(dim=1)
    mean_surprise = surprise.masked_fill(~competing, 0).sum(dim=1) / competing.sum(dim=1)
    return ((1 - smoothing) * surprise[:, 0] + smoothing * mean_surprise).mean()
