"""The rectangular layout that attention needs, and the way between it and packed tokens."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor


class Grid:
    """Gives each token and each CLS of a batch a cell in a grid of `rows` by `length`.

    The packed order is all tokens, then each sentence's CLS. In the grid, CLS follows its sentence's last token.
    """

    def __init__(self, positions: Tensor, cells: Tensor, sentence_of_cell: Tensor) -> None:
        self.positions = positions  # [packed]: the position in the sentence
        self._cells = cells  # [packed]: the cell, counted row after row
        self._sentence_of_cell = sentence_of_cell  # [rows, length]: equal for cells that may attend to each other
        self.rows, self.length = sentence_of_cell.shape

        packed = torch.arange(len(cells), device=cells.device)
        self._packed_of_cell = cells.new_zeros(sentence_of_cell.numel()).index_copy_(0, cells, packed)
        self._is_used = torch.zeros_like(self._packed_of_cell, dtype=torch.bool).index_fill_(0, cells, True)
        self._offsets_by_reach: dict[int, Tensor] = {}

    @classmethod
    def of_packed(cls, lengths: Sequence[int], device: torch.device) -> Self:
        """Lays sentences out in rows as long as the longest. Short ones share a row, so little is padding."""
        row_length = max(lengths) + 1  # with CLS
        first_cells = []
        next_cell = 0
        for length in lengths:
            if next_cell % row_length + length + 1 > row_length:
                next_cell = round_up(next_cell, row_length)
            first_cells.append(next_cell)
            next_cell += length + 1

        sentences = np.arange(len(lengths))
        sentence_of_packed = np.concatenate([np.repeat(sentences, lengths), sentences])
        token_positions = [np.arange(length) for length in lengths]
        positions = np.concatenate([*token_positions, lengths])
        cells = np.array(first_cells)[sentence_of_packed] + positions

        sentence_of_cell = np.full(round_up(next_cell, row_length), -1)
        sentence_of_cell[cells] = sentence_of_packed
        return cls(
            torch.from_numpy(positions).to(device),
            torch.from_numpy(cells).to(device),
            torch.from_numpy(sentence_of_cell.reshape(-1, row_length)).to(device),
        )

    @classmethod
    def of_padded(cls, is_token: Tensor) -> Self:
        """Gives each sentence of a padded batch its own row."""
        row_length = is_token.shape[1] + 1  # with CLS
        lengths = is_token.sum(dim=1)
        columns = torch.arange(row_length, device=is_token.device)
        token_positions = columns[:-1] + ~is_token  # padding moves one cell to the right, to make room for CLS
        first_cells = row_length * torch.arange(len(is_token), device=is_token.device)

        token_cells = first_cells[:, None] + token_positions
        cells = torch.cat([token_cells.flatten(), first_cells + lengths])
        positions = torch.cat([token_positions.flatten(), lengths])
        is_in_sentence = columns <= lengths[:, None]
        return cls(positions, cells, is_in_sentence)

    def offsets(self, reach: int) -> Tensor:
        """Returns each key's offset from each query as an index: `[rows, queries, keys]`.

        Offsets from `-reach` to `reach` are 0 to `2 * reach`, and those beyond are clipped. A key that the query must
        not see, because it is padding or in another sentence, has the index `2 * reach + 1`.
        """
        if reach not in self._offsets_by_reach:
            columns = torch.arange(self.length, device=self._cells.device)
            is_visible = self._sentence_of_cell[:, :, None] == self._sentence_of_cell[:, None, :]
            indices = (columns - columns[:, None]).clamp(-reach, reach) + reach
            self._offsets_by_reach[reach] = indices.where(is_visible, 2 * reach + 1)
        return self._offsets_by_reach[reach]

    def spread(self, packed: Tensor) -> Tensor:
        """Moves `[packed, heads, width]` into the grid: `[heads, rows, length, width]`.

        An unused cell repeats the first token, so attention must not see it.
        """
        to_grid, to_packed = self._indices(heads=packed.shape[1])
        in_cells = _Rearrange.apply(packed, to_grid, to_packed, None)
        return in_cells.unflatten(1, (self.rows, self.length))

    def pack(self, spread: Tensor) -> Tensor:
        """Moves `[heads, rows, length, width]` out of the grid: `[packed, heads, width]`."""
        in_cells = spread.flatten(1, 2)
        to_grid, to_packed = self._indices(heads=len(spread))
        return _Rearrange.apply(in_cells, to_packed, to_grid, self._is_used[:, None])

    def _indices(self, heads: int) -> tuple[Tensor, Tensor]:
        """Returns where each layout finds its vectors in the other: `[heads, cells]` and `[packed, heads]`."""
        head = torch.arange(heads, device=self._cells.device)
        to_grid = self._packed_of_cell * heads + head[:, None]
        to_packed = self._cells[:, None] + head * len(self._packed_of_cell)
        return to_grid, to_packed


def round_up(number: int, step: int) -> int:
    """Returns the smallest multiple of `step` that is at least `number`."""
    return number + -number % step


class _Rearrange(torch.autograd.Function):
    """A gather whose backward pass is a gather too. Autograd's own would scatter and add, which is far slower."""

    @staticmethod
    def forward(context: Any, vectors: Tensor, indices: Tensor, inverse: Tensor, is_used: Tensor | None) -> Tensor:
        context.inverse = inverse
        context.is_used = is_used
        return _gather(vectors, indices)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        gradient = _gather(gradient, context.inverse)
        if context.is_used is not None:
            gradient.mul_(context.is_used)
        return gradient, None, None, None


def _gather(vectors: Tensor, indices: Tensor) -> Tensor:
    return torch.nn.functional.embedding(indices, vectors.flatten(0, 1))
