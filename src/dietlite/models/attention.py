"""Self-attention with relative positions (Shaw, Uszkoreit and Vaswani, 2018)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn


class Grid:
    """Lays packed sentences out in rows as long as the longest. Short ones share a row, so little is padding.

    The packed order is all tokens, then each sentence's CLS. In the grid, CLS follows its sentence's last token.
    """

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        self.length = max(lengths) + 1
        starts, free = [], 0
        for length in lengths:
            if free % self.length + length + 1 > self.length:
                free += -free % self.length
            starts.append(free)
            free += length + 1
        self.rows = -(-free // self.length)

        sentence = np.concatenate([np.repeat(np.arange(len(lengths)), lengths), np.arange(len(lengths))])
        position = np.concatenate([*map(np.arange, lengths), lengths])
        self.positions = torch.from_numpy(position).to(device)
        self.cells = torch.from_numpy(np.array(starts)[sentence] + position).to(device)
        owner = self.spread(torch.from_numpy(sentence + 1).to(device))
        self.hidden = (owner[:, :, None] != owner[:, None, :])[:, None]  # [rows, 1, length, length]

    def spread(self, packed: Tensor) -> Tensor:
        """`[packed, ...]` to `[rows, length, ...]`."""
        cells = packed.new_zeros(self.rows * self.length, *packed.shape[1:])
        return cells.index_copy_(0, self.cells, packed).unflatten(0, (self.rows, self.length))

    def pack(self, spread: Tensor) -> Tensor:
        """`[rows, length, ...]` to `[packed, ...]`."""
        return spread.flatten(0, 1).index_select(0, self.cells)


class PaddedGrid(Grid):
    """A row for each sentence of a padded batch. Its padding moves up a cell, to make room for CLS."""

    def __init__(self, is_token: Tensor) -> None:
        self.rows, self.length = len(is_token), is_token.shape[1] + 1
        lengths, cell = is_token.sum(dim=1), torch.arange(self.length, device=is_token.device)
        of_tokens, starts = cell[:-1] + ~is_token, self.length * torch.arange(self.rows, device=is_token.device)
        self.positions = torch.cat([of_tokens.flatten(), lengths])
        self.cells = torch.cat([(starts[:, None] + of_tokens).flatten(), starts + lengths])
        is_used = cell <= lengths[:, None]
        self.hidden = (is_used[:, :, None] != is_used[:, None, :])[:, None]


class RelativeAttention(nn.Module):
    """Each head adds a learnt vector to a key and to a value, chosen by their clipped offset from the query."""

    def __init__(self, width: int, heads: int, max_offset: int) -> None:
        super().__init__()
        self.heads = heads
        self.max_offset = max_offset
        self.project = nn.Linear(width, 3 * width, bias=False)
        self.output = nn.Linear(width, width)
        shape = (heads, 2 * max_offset + 1, width // heads)
        self.offset_keys = nn.Parameter(torch.randn(shape) * 0.3)
        self.offset_values = nn.Parameter(torch.randn(shape) * 0.3)

    def forward(self, states: Tensor, grid: Grid) -> Tensor:
        """`[packed, width]` to the same shape."""
        projected = grid.spread(self.project(states)).unflatten(2, (3, self.heads, -1))
        query, key, value = (part.transpose(1, 2).contiguous() for part in projected.unbind(2))
        query = query * query.shape[-1] ** -0.5  # [rows, heads, length, head width]
        offsets = self._offsets(grid.length, states.device).expand(grid.rows, self.heads, -1, -1)

        by_offset = query @ self.offset_keys.mT  # [rows, heads, length, offsets]
        scores = query @ key.mT + by_offset.gather(3, offsets)
        weights = scores.masked_fill(grid.hidden, -torch.inf).softmax(dim=3)

        weight_of_offset = weights.new_zeros(by_offset.shape).scatter_add(3, offsets, weights)
        mixed = weights @ value + weight_of_offset @ self.offset_values
        return self.output(grid.pack(mixed.transpose(1, 2).flatten(2)))

    def _offsets(self, length: int, device: torch.device) -> Tensor:
        """`[queries, keys]`: the row of the offset tables for each pair."""
        position = torch.arange(length, device=device)
        return (position - position[:, None]).clamp(-self.max_offset, self.max_offset) + self.max_offset
