"""How many threads prediction may use."""

import os

_MOST_THREADS = 4


def count_threads() -> int:
    """Returns OMP_NUM_THREADS if it is set, and otherwise the cores that this process may use, up to four.

    onnxruntime's own default ignores that variable, and counts the host's cores even in a container.
    """
    requested = os.environ.get("OMP_NUM_THREADS", "")
    if requested.isdecimal() and int(requested) > 0:
        return int(requested)
    return min(_count_cores(), _MOST_THREADS)


def _count_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
