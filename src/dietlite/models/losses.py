"""The paper's dot-product loss (equations 2 and 3), and the two-sided form that the authors' code has."""

from typing import NamedTuple

import torch
from torch import Tensor, nn


class Unpadded(NamedTuple):
    """In a padded batch, how many of the first rows and candidates count. None means all."""

    rows: Tensor | None = None
    candidates: Tensor | None = None


_NO_PADDING = Unpadded()


def dot_product_loss(
    similarities: Tensor,
    targets: Tensor,
    negatives: int | None,
    smoothing: float = 0,
    classes: Tensor | None = None,
    unpadded: Unpadded = _NO_PADDING,
) -> Tensor:
    """Cross-entropy of each row's target against `negatives` drawn candidates, or against all if that is None.

    `similarities` is `[rows, candidates]` and `targets` is `[rows]`. A candidate of the target's own class is never a
    negative. By default each candidate is a class of its own.
    """
    if classes is None:
        classes = torch.arange(similarities.shape[1], device=targets.device)
    drawn, is_negative = _draw_negatives(classes, classes[targets], negatives, unpadded.candidates)
    competes = nn.functional.pad(is_negative, (1, 0), value=True)  # the target comes first

    scores = similarities.gather(1, torch.cat([targets[:, None], drawn], dim=1))
    return _mean(_loss_of_first(scores, competes, smoothing), unpadded.rows)


def two_sided_loss(
    inputs: Tensor,
    labels: Tensor,
    targets: Tensor,
    negatives: int | None,
    classes: Tensor,
    unpadded: Unpadded = _NO_PADDING,
    smoothing: float = 0,
) -> Tensor:
    """A contrastive loss in which both an input and its label have other labels and other inputs as negatives.

    `inputs` is `[rows, width]` and `targets` is `[rows]`. `labels` is `[candidates, width]`, each with its `classes`.
    """
    pairs = torch.stack([inputs, labels.index_select(0, targets)], dim=1)  # [rows, 2, width]
    own_classes = classes[targets]
    scores = [(pairs[:, 0] * pairs[:, 1]).sum(dim=1, keepdim=True)]
    competes = [torch.ones_like(scores[0], dtype=torch.bool)]
    pools = ((labels, classes, unpadded.candidates), (inputs, own_classes, unpadded.rows))
    for pool, pool_classes, count in pools:
        drawn, is_negative = _draw_negatives(pool_classes, own_classes, negatives, count)
        similarities = (pairs @ pool.T).gather(2, drawn[:, None].expand(-1, 2, -1))
        scores.append(similarities.flatten(1))
        competes.append(is_negative.repeat(1, 2))
    return _mean(_loss_of_first(torch.cat(scores, dim=1), torch.cat(competes, dim=1), smoothing), unpadded.rows)


def multi_intent_loss(scores: Tensor, intent_sets: Tensor, smoothing: float = 0) -> Tensor:
    """Binary cross-entropy of `[sentences, intents]`, summed over the intents and averaged over the sentences."""
    wanted = (1 - smoothing) * intent_sets + smoothing / scores.shape[1]
    total = nn.functional.binary_cross_entropy_with_logits(scores, wanted.to(scores.dtype), reduction="sum")
    return total / len(scores)


def _loss_of_first(scores: Tensor, competes: Tensor, smoothing: float) -> Tensor:
    """`[rows]`: the cross-entropy of each row's first score, among those that compete."""
    dtype = torch.promote_types(scores.dtype, torch.float32)  # a CPU's autocast would stay in bfloat16
    neg_log_probs = -scores.masked_fill(~competes, -torch.inf).log_softmax(dim=1, dtype=dtype)
    uniform_loss = neg_log_probs.masked_fill(~competes, 0).sum(dim=1) / competes.sum(dim=1)
    return (1 - smoothing) * neg_log_probs[:, 0] + smoothing * uniform_loss


def _draw_negatives(
    classes: Tensor, own_classes: Tensor, negatives: int | None, count: Tensor | None
) -> tuple[Tensor, Tensor]:
    """`[rows, negatives]`: candidates, drawn with replacement from the first `count`, and whether each is wrong."""
    rows = len(own_classes)
    if negatives is None:
        drawn = torch.arange(len(classes), device=classes.device).expand(rows, -1)
    elif count is None:
        drawn = torch.randint(len(classes), (rows, negatives), device=classes.device)
    else:
        drawn = (torch.rand((rows, negatives), device=classes.device) * count).long()
    is_negative = classes[drawn] != own_classes[:, None]
    if count is not None:
        is_negative = is_negative & (drawn < count)
    return drawn, is_negative


def _mean(values: Tensor, count: Tensor | None) -> Tensor:
    """The mean of the first `count` values, or of all."""
    if count is None:
        return values.mean()
    counts = torch.arange(len(values), device=values.device) < count
    return (values * counts).sum() / count.clamp(min=1)
