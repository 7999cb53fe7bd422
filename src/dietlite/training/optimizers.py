"""The optimizers, and what is done to the gradients before their step.

Lightning sees one optimizer, `JointOptimizer`, so that it can clip, accumulate and count steps itself. The gradients of
the embedding tables are sparse, which torch's own Adam and clipping cannot take.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn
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
    """Row-wise Adagrad for sparse gradients: one accumulator a row, and no work on rows that a batch did not use."""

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


class DenseGradients:
    """Makes sparse gradients dense, for Adam. It reuses the memory: allocating it takes longer than Adam's step."""

    def __init__(self) -> None:
        self._buffers: dict[Tensor, Tensor] = {}

    @torch.no_grad()
    def densify(self, tables: Iterable[Tensor]) -> None:
        """Leaves a gradient that is dense already as it is."""
        for table in tables:
            if table.grad is not None and table.grad.is_sparse:
                table.grad = self._buffer(table).zero_().add_(table.grad)

    @torch.no_grad()
    def add_l2(self, weights: Iterable[Tensor], strength: float) -> None:
        """Adds the gradient of `strength` times the sum of squares, which makes a sparse gradient dense."""
        for weight in weights:
            if weight.grad is not None and weight.grad.is_sparse:
                weight.grad = torch.mul(weight, 2 * strength, out=self._buffer(weight)).add_(weight.grad)
            elif weight.grad is not None:
                weight.grad.add_(weight, alpha=2 * strength)

    def _buffer(self, table: Tensor) -> Tensor:
        if table not in self._buffers:
            self._buffers[table] = torch.empty_like(table)
        return self._buffers[table]


@torch.no_grad()
def add_conditional_l2_gradient(weights: Iterable[Tensor], strength: float) -> None:
    """As `DenseGradients.add_l2`, but only where the task's own gradient is positive, as in Rasa since version 1.10.

    The rows of rare n-grams then stay as they are between their uses.
    """
    for weight in weights:
        if weight.grad is not None:
            gradient = _gradient_values(weight)
            values = weight[weight.grad.indices()[0]] if weight.grad.is_sparse else weight
            gradient += 2 * strength * values * (gradient > 0)


@torch.no_grad()
def clip_gradients(weights: Iterable[Tensor], limit: float, by_value: bool) -> None:
    """Clips the global norm of the gradients to `limit`, or with `by_value` each element."""
    gradients = [_gradient_values(weight) for weight in weights if weight.grad is not None]
    if by_value:
        for gradient in gradients:
            gradient.clamp_(-limit, limit)
    elif gradients:
        scale = (limit / (torch.nn.utils.get_total_norm(gradients) + 1e-6)).clamp(max=1)
        for gradient in gradients:
            gradient *= scale


def empty_loss(module: nn.Module) -> Tensor:
    """A loss of 0 for a batch without labels. `drop_empty_gradient` then keeps the step from changing a weight.

    It depends on one weight, since DDP waits for a gradient from every process, and `16-mixed` must have one to check.
    """
    return 0 * min((weight for weight in module.parameters() if weight.requires_grad), key=Tensor.numel).sum()


def drop_empty_gradient(module: nn.Module) -> None:
    """Removes the gradient of `empty_loss` if there is no other, as Adam would take a step even on zeros."""
    first_two = list(islice((weight for weight in module.parameters() if weight.grad is not None), 2))
    if len(first_two) == 1 and not _gradient_values(first_two[0]).any():
        module.zero_grad()


def _gradient_values(weight: Tensor) -> Tensor:
    """A gradient's values, to change in place. A sparse one is coalesced first."""
    assert weight.grad is not None
    if not weight.grad.is_sparse:
        return weight.grad
    weight.grad = weight.grad.coalesce()
    return weight.grad.values()
