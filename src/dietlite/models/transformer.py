"""The transformer that all heads share."""

import torch
from torch import Tensor, nn

from dietlite.models.architecture import Architecture
from dietlite.models.attention import RelativeAttention
from dietlite.models.batching.batch import Batch
from dietlite.models.batching.grid import Grid
from dietlite.models.dropout import Dropout


class Block(nn.Module):
    """A pre-norm transformer layer."""

    def __init__(self, width: int, heads: int, feed_forward: int, max_offset: int, dropout: float) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(width, eps=1e-6)
        self.attention = RelativeAttention(width, heads, max_offset)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width, eps=1e-6),
            nn.Linear(width, feed_forward),
            nn.GELU(),
            Dropout(dropout),
            nn.Linear(feed_forward, width),
        )
        self.dropout = Dropout(dropout)

    def forward(self, states: Tensor, grid: Grid) -> Tensor:
        """`[packed, width]` to the same shape."""
        states = states + self.dropout(self.attention(self.attention_norm(states), grid))
        return states + self.dropout(self.feed_forward(states))


class Transformer(nn.Module):
    """Projects tokens and CLS to the transformer's width with one shared layer, and puts them in context."""

    def __init__(self, input_width: int, shape: Architecture) -> None:
        super().__init__()
        width = shape.width
        self.absolute_positions = shape.absolute_positions
        self.project = nn.Linear(input_width, width)
        self.dropout = Dropout(shape.dropout)
        self.mix_neighbours = nn.Linear(2 * width, width) if shape.mix_neighbours else None
        self.blocks = nn.ModuleList(
            Block(width, shape.heads, shape.feed_forward, shape.max_offset, shape.dropout) for _ in range(shape.layers)
        )
        self.finish = nn.Sequential(nn.LayerNorm(width, eps=1e-6), nn.GELU() if shape.final_gelu else nn.Identity())

    def forward(self, tokens: Tensor, cls: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """`[tokens, input width]` and `[sentences, input width]` to the same at the transformer's width."""
        grid, sizes = batch.grid(), [len(tokens), len(cls)]
        states = self.project(torch.cat([tokens, cls]))
        if self.absolute_positions:
            width = states.shape[1]
            states = states * width**0.5 + sinusoids(grid.positions, width).to(states.dtype)
        states = self.dropout(states)
        if self.mix_neighbours:  # hands attention the local context that it is slow to learn from little data
            tokens, cls = states.split(sizes)
            states = torch.cat([tokens + self.mix_neighbours(batch.neighbours(tokens, (-1, 1))), cls])
        for block in self.blocks:
            states = block(states, grid)
        return self.finish(states).split(sizes)


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """`[positions, width]`, with sines on even channels and cosines on odd ones (Vaswani et al., 2017)."""
    channel = torch.arange(width, device=positions.device)
    angles = positions[:, None] / 10_000 ** (channel // 2 * 2 / width)
    return torch.where(channel % 2 == 0, angles.sin(), angles.cos())
