"""The optimizers. Lightning sees one, `JointOptimizer`, so that it can clip, accumulate and count steps itself."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim import AdamW, Optimizer

from dietlite.targets import instantiate
from dietlite.training.config.model import Recipe

_EPSILON = 1e-8


def build_optimizer(
    recipe: Recipe, dense: Sequence[Tensor], encoder: Sequence[Tensor], tables: Sequence[Tensor]
) -> "JointOptimizer":
    """An optimizer for the dense weights, a fine-tuned encoder's and the sparse tables, where there are any."""
    parts: dict[str, Optimizer] = {}
    if recipe.optimizer:
        setting = "model.training.optimizer"
        parts["dense"] = instantiate(setting, recipe.optimizer, Optimizer, dense, lr=recipe.learning_rate)
    else:
        parts["dense"] = AdamW(dense, recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True)
    if encoder and recipe.encoder_learning_rate:
        parts["encoder"] = AdamW(encoder, recipe.encoder_learning_rate, weight_decay=recipe.weight_decay, fused=True)
    if tables and recipe.sparse_learning_rate:
        parts["sparse"] = RowAdagrad(tables, recipe.sparse_learning_rate)
    return JointOptimizer(parts)


class JointOptimizer(Optimizer):
    """Several optimizers that step together. It shares their parameter groups and their state, and saves both."""

    def __init__(self, parts: dict[str, Optimizer]) -> None:
        self.parts = parts
        groups = []
        for name, part in parts.items():
            for index, group in enumerate(part.param_groups):
                group.setdefault("name", f"{name}{index or ''}")  # which LearningRateMonitor shows
                groups.append(group)
        super().__init__(groups, defaults={})
        for part in parts.values():
            self.state.update(part.state)
        self._share()

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """The first part computes the gradients through `closure`, as often as it needs. The others use the last."""
        first, *others = self.parts.values()
        loss = first.step(closure)
        for part in others:
            part.step()
        return loss

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._share()  # loading has made new groups and a new state

    def _share(self) -> None:
        groups = iter(self.param_groups)
        for part in self.parts.values():
            part.param_groups = [next(groups) for _ in part.param_groups]
            part.state = self.state


class RowAdagrad(Optimizer):
    """Adagrad for tables with sparse gradients: one accumulator a row, and no work on rows that a batch did not use."""

    def __init__(self, tables: Iterable[Tensor], lr: float) -> None:
        super().__init__(tables, {"lr": lr})

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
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
        if gradient.is_sparse:
            gradient = gradient.coalesce()
            rows = gradient.indices()[0]
            squares.index_add_(0, rows, gradient.values().square().mean(dim=1))
            row_rates = -rate / (squares[rows].sqrt() + _EPSILON)
            table.index_add_(0, rows, gradient.values() * row_rates[:, None])
        else:
            squares += gradient.square().mean(dim=1)
            row_rates = -rate / (squares.sqrt() + _EPSILON)
            table.addcmul_(gradient, row_rates[:, None])
