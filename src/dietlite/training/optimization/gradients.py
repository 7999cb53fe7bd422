"""What happens to the gradients before a step. Those of the tables are sparse, which torch's own tools cannot take."""

from collections.abc import Iterable

import torch
from torch import Tensor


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
            gradient = _stored_values(weight)
            values = weight[weight.grad.indices()[0]] if weight.grad.is_sparse else weight
            gradient += 2 * strength * values * (gradient > 0)


@torch.no_grad()
def clip_gradients(weights: Iterable[Tensor], limit: float, by_value: bool) -> None:
    """Holds the norm of all gradients together to `limit`, or with `by_value` each single number."""
    gradients = [_stored_values(weight) for weight in weights if weight.grad is not None]
    if by_value:
        for gradient in gradients:
            gradient.clamp_(-limit, limit)
    elif gradients:
        scale = (limit / (torch.nn.utils.get_total_norm(gradients) + 1e-6)).clamp(max=1)
        for gradient in gradients:
            gradient *= scale


def _stored_values(weight: Tensor) -> Tensor:
    """The numbers of a gradient, to change in place. A sparse one first has its repeated rows added up."""
    assert weight.grad is not None
    if not weight.grad.is_sparse:
        return weight.grad
    weight.grad = weight.grad.coalesce()
    return weight.grad.values()
