"""A linear layer and dropout that do what torch's do, and are faster on a CPU."""

from functools import lru_cache

import torch
from torch import Tensor, nn

_ROWS_MULTIPLE = 32
_STARTS = 2**20  # the places at which a dropout mask can begin


def in_cpu_autocast(values: Tensor) -> bool:
    """Whether `autocast` will hand the products of `values` to oneDNN."""
    return values.is_cpu and torch.is_autocast_enabled("cpu")


def linear(values: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As torch's `linear`, over `[rows, width]`. Under a CPU's autocast it pads the rows, so that few shapes occur.

    There oneDNN compiles a kernel for each new shape, and packed batches all differ in their count of rows.
    """
    spare_rows = -len(values) % _ROWS_MULTIPLE
    if not (spare_rows and in_cpu_autocast(values)):
        return nn.functional.linear(values, weight, bias)
    rounded = values.to(torch.get_autocast_dtype("cpu"))
    padded = nn.functional.pad(rounded, (0, 0, 0, spare_rows))
    return nn.functional.linear(padded, weight, bias)[:-spare_rows]


class Linear(nn.Linear):
    """A layer that computes with `linear`."""

    def forward(self, values: Tensor) -> Tensor:
        return linear(values, self.weight, self.bias)


class Dropout(nn.Module):
    """A faster `nn.Dropout`, which on a CPU spends most of its time drawing. Each mask is a slice of one long mask."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or self.rate == 0 or not values.is_cpu:
            return nn.functional.dropout(values, self.rate, self.training)
        start = int(torch.randint(_STARTS, ()))
        size = values.numel()
        mask = _long_mask(self.rate, _STARTS * (size // _STARTS + 2), values.dtype)
        return values * mask[start : start + size].view(values.shape)


@lru_cache(maxsize=8)
def _long_mask(rate: float, size: int, dtype: torch.dtype) -> Tensor:
    """One long dropout mask. It is the same in every process, so that a resumed run goes on exactly."""
    return torch.rand(size, generator=torch.Generator().manual_seed(0)).ge_(rate).div_(1 - rate).to(dtype)
