"""The transformer that all of DIET's heads share."""

import torch
from torch import Tensor, nn

from dietlite.models.architecture import DietArchitecture
from dietlite.models.attention import RelativeAttention
from dietlite.models.batching.batch import Batch
from dietlite.models.batching.grid import Grid
from dietlite.models.constants import LAYER_NORM_EPSILON, NEIGHBOURS, SINUSOID_BASE
from dietlite.models.custom_transformer import CustomTransformer
from dietlite.models.dropout import Dropout
from dietlite.models.linear import Linear


class Block(nn.Module):
    """A pre-norm transformer layer."""

    def __init__(self, architecture: DietArchitecture) -> None:
        super().__init__()
        width = architecture.width
        self.attention_norm = nn.LayerNorm(width, eps=LAYER_NORM_EPSILON)
        self.attention = RelativeAttention(width, architecture.heads, architecture.max_offset)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width, eps=LAYER_NORM_EPSILON),
            Linear(width, architecture.feed_forward),
            nn.GELU(),
            Dropout(architecture.dropout),
            Linear(architecture.feed_forward, width),
        )
        self.dropout = Dropout(architecture.dropout)

    def forward(self, states: Tensor, grid: Grid) -> Tensor:
        """`[tokens + sentences, width]` to the same shape."""
        states = states + self.dropout(self.attention(self.attention_norm(states), grid))
        return states + self.dropout(self.feed_forward(states))


class Transformer(nn.Module):
    """Projects tokens and CLS to the transformer's width with one shared layer, and puts them in context."""

    def __init__(self, input_width: int, architecture: DietArchitecture) -> None:
        super().__init__()
        width = architecture.width
        self.absolute_positions = architecture.absolute_positions
        self.project = Linear(input_width, width)
        self.dropout = Dropout(architecture.dropout)
        self.mix_neighbours = Linear(len(NEIGHBOURS) * width, width) if architecture.mix_neighbours else None
        if architecture.transformer:
            self.blocks = nn.ModuleList([CustomTransformer(architecture)])
        else:
            self.blocks = nn.ModuleList(Block(architecture) for _ in range(architecture.layers))
        activation = nn.GELU() if architecture.final_gelu else nn.Identity()
        self.finish = nn.Sequential(nn.LayerNorm(width, eps=LAYER_NORM_EPSILON), activation)

    def forward(self, tokens: Tensor, cls: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """`[tokens, input width]` and `[sentences, input width]` to the same at the transformer's width."""
        grid = batch.grid()
        sizes = [len(tokens), len(cls)]
        states = self.project(torch.cat([tokens, cls]))
        states = states.to(self.project.weight.dtype)  # under autocast, the layers still add to it in full precision
        if self.absolute_positions:
            width = states.shape[1]
            states = states * width**0.5 + sinusoids(grid.positions, width).to(states.dtype)
        states = self.dropout(states)
        if self.mix_neighbours:  # hands attention the local context that it is slow to learn from little data
            tokens, cls = states.split(sizes)
            tokens = tokens + self.mix_neighbours(batch.neighbours(tokens, NEIGHBOURS))
            states = torch.cat([tokens, cls])
        for block in self.blocks:
            states = block(states, batch if isinstance(block, CustomTransformer) else grid)
        return self.finish(states).split(sizes)


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """`[positions, width]`, with sines on even channels and cosines on odd ones (Vaswani et al., 2017)."""
    channel = torch.arange(width, device=positions.device)
    angles = positions[:, None] / SINUSOID_BASE ** (channel // 2 * 2 / width)
    return torch.where(channel % 2 == 0, angles.sin(), angles.cos())
