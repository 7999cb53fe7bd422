"""Linear maps that stay fast in bfloat16 on a CPU.

There oneDNN compiles a kernel for each new shape, and packed batches all differ in their count of rows.
"""

import torch
from torch import Tensor, nn

_ROWS_A_SHAPE = 32


def in_cpu_autocast(values: Tensor) -> bool:
    """Whether `autocast` will hand the products of `values` to oneDNN."""
    return values.is_cpu and torch.is_autocast_enabled("cpu")


def linear(values: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As torch's `linear`, over `[rows, width]`. Under a CPU's autocast it pads the rows, so that few shapes occur."""
    spare_rows = -len(values) % _ROWS_A_SHAPE
    if not (spare_rows and in_cpu_autocast(values)):
        return nn.functional.linear(values, weight, bias)
    rounded = values.to(torch.get_autocast_dtype("cpu"))
    padded = nn.functional.pad(rounded, (0, 0, 0, spare_rows))
    return nn.functional.linear(padded, weight, bias)[:-spare_rows]


class Linear(nn.Linear):
    """A layer that computes with `linear`."""

    def forward(self, values: Tensor) -> Tensor:
        return linear(values, self.weight, self.bias)
