"""Self-attention with relative positions (Shaw, Uszkoreit and Vaswani, 2018)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from dietlite.models.batching.grid import Grid
from dietlite.models.linear import Linear, in_cpu_autocast


class RelativeAttention(nn.Module):
    """Each head adds a learnt vector to a key and to a value, chosen by their clipped offset from the query."""

    def __init__(self, width: int, heads: int, max_offset: int) -> None:
        super().__init__()
        self.heads = heads
        self.max_offset = max_offset
        self.project = Linear(width, 3 * width, bias=False)
        self.output = Linear(width, width)
        shape = (heads, 2 * max_offset + 1, width // heads)
        self.offset_keys = nn.Parameter(torch.randn(shape) * 0.3)
        self.offset_values = nn.Parameter(torch.randn(shape) * 0.3)

    def forward(self, states: Tensor, grid: Grid) -> Tensor:
        """`[packed, width]` to the same shape."""
        projected = grid.spread(self.project(states).unflatten(1, (3 * self.heads, -1)))
        if in_cpu_autocast(states):
            # These products have another shape in each batch, which makes them slower in bfloat16.
            with torch.autocast("cpu", enabled=False):
                mixed = self._attend(projected.float(), grid)
        else:
            mixed = self._attend(projected, grid)
        return self.output(grid.pack(mixed).flatten(1))

    def _attend(self, projected: Tensor, grid: Grid) -> Tensor:
        """`[3 * heads, rows, length, head width]` to `[heads, rows, length, head width]`."""
        query, key, value = projected.chunk(3)  # each is [heads, rows, length, head width]
        offsets = grid.offsets(self.max_offset).expand(self.heads, -1, -1, -1)  # [heads, rows, length, length]

        # The added column is for pairs from two sentences.
        by_offset = pad(_per_head(query, self.offset_keys.mT), (0, 1), value=-torch.inf)
        scores = query @ key.mT + by_offset.gather(3, offsets)
        weights = (scores * query.shape[3] ** -0.5).softmax(dim=3)

        weight_of_offset = weights.new_zeros(by_offset.shape).scatter_add_(3, offsets, weights)[..., :-1]
        return weights @ value + _per_head(weight_of_offset, self.offset_values)


def _per_head(cells: Tensor, matrices: Tensor) -> Tensor:
    """`[heads, rows, length, n]` times `[heads, n, m]`, without a copy of the matrices for each row."""
    return (cells.flatten(1, 2) @ matrices).unflatten(1, cells.shape[1:3])
