"""Where attention finds each token: packed sentences, laid out in rows."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor


class Grid:
    """The packed order is all tokens, then each sentence's CLS. In the grid, CLS follows its sentence's last token."""

    def __init__(self, positions: Tensor, cells: Tensor, owners: Tensor) -> None:
        """`[packed]`: each one's place in its sentence, and its cell. `[rows, length]`: each cell's sentence."""
        self.positions, self._cells, self._owners = positions, cells, owners
        self.rows, self.length = owners.shape
        packed = torch.arange(len(cells), device=cells.device)
        self._sources = cells.new_zeros(owners.numel()).index_copy_(0, cells, packed)
        self._is_used = torch.zeros_like(self._sources, dtype=torch.bool).index_fill_(0, cells, True)
        self._offsets: dict[int, Tensor] = {}

    @classmethod
    def of_packed(cls, lengths: Sequence[int], device: torch.device) -> Self:
        """Rows are as long as the longest sentence. Short ones share a row, so little is padding."""
        length, starts, free = max(lengths) + 1, [], 0
        for own in lengths:
            if free % length + own + 1 > length:
                free += -free % length
            starts.append(free)
            free += own + 1
        sentence = np.concatenate([np.repeat(np.arange(len(lengths)), lengths), np.arange(len(lengths))])
        positions = np.concatenate([*map(np.arange, lengths), lengths])
        cells, owners = np.array(starts)[sentence] + positions, np.full(free + -free % length, -1)
        owners[cells] = sentence
        return cls(*(torch.from_numpy(one).to(device) for one in (positions, cells, owners.reshape(-1, length))))

    @classmethod
    def of_padded(cls, is_token: Tensor) -> Self:
        """A row for each sentence of a padded batch. Its padding moves up a cell, to make room for CLS."""
        rows, length = len(is_token), is_token.shape[1] + 1
        lengths, cell = is_token.sum(dim=1), torch.arange(length, device=is_token.device)
        of_tokens, starts = cell[:-1] + ~is_token, length * torch.arange(rows, device=is_token.device)
        cells = torch.cat([(starts[:, None] + of_tokens).flatten(), starts + lengths])
        return cls(torch.cat([of_tokens.flatten(), lengths]), cells, cell <= lengths[:, None])

    def offsets(self, reach: int) -> Tensor:
        """`[rows, queries, keys]`: each key's clipped offset, counted from `-reach`, or one more than any if hidden."""
        if reach not in self._offsets:
            cell = torch.arange(self.length, device=self._cells.device)
            is_own = self._owners[:, :, None] == self._owners[:, None, :]
            self._offsets[reach] = ((cell - cell[:, None]).clamp(-reach, reach) + reach).where(is_own, 2 * reach + 1)
        return self._offsets[reach]

    def spread(self, packed: Tensor) -> Tensor:
        """`[packed, heads, width]` to `[heads, rows, length, width]`. Padding repeats a token, and must stay hidden."""
        return _Move.apply(packed, *self._routes(packed.shape[1]), None).unflatten(1, (self.rows, self.length))

    def pack(self, spread: Tensor) -> Tensor:
        """`[heads, rows, length, width]` to `[packed, heads, width]`."""
        return _Move.apply(spread.flatten(1, 2), *reversed(self._routes(len(spread))), self._is_used[:, None])

    def _routes(self, heads: int) -> tuple[Tensor, Tensor]:
        """`[heads, cells]` and `[packed, heads]`: where each layout finds its vectors in the other."""
        head = torch.arange(heads, device=self._cells.device)
        return self._sources * heads + head[:, None], self._cells[:, None] + head * len(self._sources)


class _Move(torch.autograd.Function):
    """Picks vectors, and picks their gradients on the way back. Autograd would add those up, which is far slower."""

    @staticmethod
    def forward(context: Any, vectors: Tensor, there: Tensor, back: Tensor, is_used: Tensor | None) -> Tensor:
        context.back, context.is_used = back, is_used
        return _pick(vectors, there)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        gradient = _pick(gradient, context.back)
        return gradient if context.is_used is None else gradient.mul_(context.is_used), None, None, None


def _pick(vectors: Tensor, route: Tensor) -> Tensor:
    return torch.nn.functional.embedding(route, vectors.flatten(0, 1))
