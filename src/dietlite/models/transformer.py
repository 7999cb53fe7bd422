"""The transformer that all of DIET's heads share, and the adapter for a user's own."""

import inspect

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from dietlite.errors import ConfigError
from dietlite.models.architecture import DietArchitecture
from dietlite.models.batching.batch import Batch
from dietlite.models.batching.grid import Grid
from dietlite.models.constants import LAYER_NORM_EPSILON, NEIGHBOURS, SINUSOID_BASE
from dietlite.models.layers import Dropout, Linear, in_cpu_autocast
from dietlite.targets import instantiate

LAYER_SETTINGS = ("layers", "heads", "feed_forward", "max_offset")  # which nothing else in DIET reads
_CONTRACT = "forward(states, mask) must take [sentences, length, width] and a mask, and return the shape of states"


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
    """Projects tokens and CLS to the transformer's width with one shared layer, and applies its layers."""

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


class RelativeAttention(nn.Module):
    """Multi-head self-attention with relative positions (Shaw, Uszkoreit and Vaswani, 2018).

    Each head adds a learnt vector to a key and to a value, chosen by their offset from the query. Offsets are clipped
    at `max_offset`.
    """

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
        """`[tokens + sentences, width]` to the same shape."""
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


class CustomTransformer(nn.Module):
    """The user's `model.transformer`, in place of the layers.

    It pads the packed vectors to the usual `[sentences, length, width]` for that module, and packs its result.
    Each sentence's CLS follows its last token. The mask is true at both, and false at padding.
    """

    def __init__(self, architecture: DietArchitecture) -> None:
        super().__init__()
        offered = {name: getattr(architecture, name) for name in ("width", "dropout", *LAYER_SETTINGS)}
        self.custom = instantiate("model.transformer", architecture.transformer or {}, nn.Module, **offered)
        forward = inspect.signature(self.custom.forward)
        try:
            forward.bind("states", "mask")
        except TypeError:
            raise ConfigError(f"model.transformer: {_CONTRACT}, but it is forward{forward}.") from None
        # Torch's own layers would take the mask for one over pairs of tokens, with the opposite meaning.
        if isinstance(self.custom, nn.TransformerEncoder | nn.TransformerEncoderLayer):
            raise ConfigError(
                "model.transformer: torch's transformer reads its mask differently. Wrap it in a module whose "
                "forward(states, mask) calls it with src_key_padding_mask=~mask."
            )

    def forward(self, states: Tensor, batch: Batch) -> Tensor:
        """`[tokens + sentences, width]` to the same shape."""
        lengths = torch.tensor(batch.lengths, device=states.device)
        position = torch.arange(max(batch.lengths) + 1, device=states.device)
        is_token = position < lengths[:, None]
        is_cls = position == lengths[:, None]

        padded = states.new_zeros(*is_token.shape, states.shape[1])
        padded[is_token] = states[: -len(lengths)]
        padded[is_cls] = states[-len(lengths) :]
        result = self.custom(padded, is_token | is_cls)
        if not isinstance(result, Tensor) or result.shape != padded.shape:
            found = list(result.shape) if isinstance(result, Tensor) else f"a {type(result).__name__}"
            raise ConfigError(f"model.transformer: {_CONTRACT}. For {list(padded.shape)} it returned {found}.")
        return torch.cat([result[is_token], result[is_cls]])
