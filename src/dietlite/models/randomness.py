"""The networks' random numbers. Each thread can have a generator of its own, so that threads do not race for draws."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor

_GENERATOR: ContextVar[torch.Generator | None] = ContextVar("generator", default=None)  # None is torch's own


@contextmanager
def own_generator(seed: int) -> Iterator[None]:
    """Within the block, this thread draws from a new generator. It is for the CPU."""
    token = _GENERATOR.set(torch.Generator().manual_seed(seed))
    try:
        yield
    finally:
        _GENERATOR.reset(token)


def rand(shape: Sequence[int], device: torch.device) -> Tensor:
    """`torch.rand`."""
    return torch.rand(shape, generator=_GENERATOR.get(), device=device)


def randint(stop: int, shape: Sequence[int], device: torch.device) -> Tensor:
    """`torch.randint`."""
    return torch.randint(stop, shape, generator=_GENERATOR.get(), device=device)
