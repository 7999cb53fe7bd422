"""Sums of a table's rows, with a sparse gradient that has each row once."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


def sum_bags(table: Tensor, ids: Tensor, bag_of_id: Tensor, bags: int, sparse: bool) -> Tensor:
    """`[bags, width]`: the sum of the rows `ids` for each bag. `bag_of_id` must be sorted."""
    if sparse:
        return _SparseSums.apply(table, ids, bag_of_id, bags)
    return _sums(table, ids, bag_of_id, bags)


def _sums(table: Tensor, ids: Tensor, bag_of_id: Tensor, bags: int) -> Tensor:
    offsets = torch.searchsorted(bag_of_id, torch.arange(bags, device=ids.device))
    return embedding_bag(ids, table, offsets, mode="sum")


class _SparseSums(torch.autograd.Function):
    """torch's own sparse gradient repeats a row for each of its uses, which is slow to write and to add up."""

    @staticmethod
    def forward(context: Any, table: Tensor, ids: Tensor, bag_of_id: Tensor, bags: int) -> Tensor:
        context.save_for_backward(ids, bag_of_id)
        context.shape = table.shape
        return _sums(table.detach(), ids, bag_of_id, bags)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        """The gradient of a row is a sum too: over the bags that have it."""
        ids, bag_of_id = context.saved_tensors
        sorted_ids, order = ids.sort(stable=True)
        rows, counts = sorted_ids.unique_consecutive(return_counts=True)
        values = embedding_bag(bag_of_id[order], gradient.contiguous(), counts.cumsum(0) - counts, mode="sum")
        of_table = torch.sparse_coo_tensor(rows[None], values, context.shape, is_coalesced=True, check_invariants=False)
        return of_table, None, None, None
