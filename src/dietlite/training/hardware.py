"""What the processor can do, and how a run uses it."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch

from dietlite.threads import count_cores, requested_threads


def has_bfloat16(device_type: str) -> bool:
    """Whether the device multiplies in bfloat16 natively. Emulating that is slower than float32."""
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # Older versions of torch do not tell.
    capabilities: Mapping[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(capabilities.get("avx512_bf16"))  # processors with AMX have this too


@contextmanager
def without_denormals() -> Iterator[None]:
    """Flushes denormal floats to zero during the block.

    A confident model's gradients and Adam's momentum fade into them, and Intel's processors are slow on them.
    Threads take the setting over when they start, so it has to come before torch's first computation.
    """
    was_on = sys.float_info.min / 2 == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_on)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Sets the count of torch's threads during the block."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def within_cpu_quota() -> Iterator[None]:
    """Limits torch's threads to a container's CPU quota. torch itself starts one for each of the host's cores."""
    if requested_threads() or torch.get_num_threads() <= count_cores():
        yield
        return
    with using_threads(count_cores()):
        yield
