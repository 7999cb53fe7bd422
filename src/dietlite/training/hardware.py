"""What the processor can do."""

import torch


def has_bfloat16(device_type: str) -> bool:
    """Whether it multiplies in bfloat16 itself. Emulating that is slower than float32."""
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())  # processors with AMX have this too
