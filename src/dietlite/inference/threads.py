"""How many threads prediction may use."""

import os


def count_threads() -> int:
    """onnxruntime itself counts the host's cores, even in a container, and does not heed OMP_NUM_THREADS."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(asked) if asked.isdecimal() and int(asked) else min(cores, 4)
