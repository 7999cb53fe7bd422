"""The update rules, and the course of the learning rate."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer


class RowAdagrad(Optimizer):
    """Adagrad for tables with sparse gradients: one accumulator a row, and no work on rows that a batch did not use."""

    def __init__(self, tables: Iterable[Tensor], lr: float) -> None:
        super().__init__(tables, {"lr": lr})

    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        for group in self.param_groups:
            for table in group["params"]:
                if table.grad is not None:
                    self._update(table, table.grad, group["lr"])
        return loss

    @torch.no_grad()
    def _update(self, table: Tensor, gradient: Tensor, rate: Any) -> None:
        if not self.state[table]:
            self.state[table]["squares"] = table.new_zeros(len(table))
        squares = self.state[table]["squares"]
        if not gradient.is_sparse:
            squares += gradient.square().mean(dim=1)
            table.addcmul_(gradient, (-rate / (squares.sqrt() + 1e-8))[:, None])
            return
        gradient = gradient.coalesce()
        rows, values = gradient.indices()[0], gradient.values()
        squares.index_add_(0, rows, values.square().mean(dim=1))
        table.index_add_(0, rows, values * (-rate / (squares[rows].sqrt() + 1e-8))[:, None])


class Densifier:
    """Makes sparse gradients dense, for Adam. It reuses the memory: allocating it takes longer than Adam's step."""

    def __init__(self) -> None:
        self._buffers: dict[Tensor, Tensor] = {}

    def __call__(self, tables: Iterable[Tensor]) -> None:
        for table in tables:
            if table.grad is not None and table.grad.is_sparse:
                if table not in self._buffers:
                    self._buffers[table] = torch.empty_like(table)
                table.grad = self._buffers[table].zero_().add_(table.grad)


@torch.no_grad()
def add_l2_gradient(weights: Iterable[Tensor], strength: float) -> None:
    """The gradient of `strength` times the sum of squares, but only where the task's own gradient is positive.

    That is what the paper's code does. Unconditionally, Adam would erase the rows of all rare n-grams.
    """
    for weight in weights:
        if weight.grad is None:
            continue
        if weight.grad.is_sparse:
            weight.grad = weight.grad.coalesce()
            gradient, values = weight.grad.values(), weight[weight.grad.indices()[0]]
        else:
            gradient, values = weight.grad, weight
        gradient += 2 * strength * values * (gradient > 0)


def rate_factor(progress: float, warmup: float, cosine_decay: bool) -> float:
    """The share of the full learning rate when `progress`, from 0 to 1, of training is done."""
    if progress < warmup:
        return progress / warmup
    return (1 + math.cos(math.pi * (progress - warmup) / (1 - warmup))) / 2 if cosine_decay else 1.0
