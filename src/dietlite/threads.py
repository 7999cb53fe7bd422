"""How many threads this process may keep busy."""

import os

_MOST_THREADS = 4


def count_threads() -> int:
    """For prediction: OMP_NUM_THREADS if it is set, and otherwise the cores that this process may use, up to four."""
    return requested_threads() or min(count_cores(), _MOST_THREADS)


def requested_threads() -> int | None:
    """The value of OMP_NUM_THREADS, if it is a count."""
    requested = os.environ.get("OMP_NUM_THREADS", "")
    if requested.isdecimal() and int(requested) > 0:
        return int(requested)
    return None


def count_cores() -> int:
    """The cores that this process may use. onnxruntime and torch count the host's, even under a container's quota."""
    from joblib import cpu_count  # takes a while, and one short text needs no threads

    return cpu_count()
