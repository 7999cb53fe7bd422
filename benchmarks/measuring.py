"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from statistics import median

TRAIN = [sys.executable, "-m", "dietlite.train", "trainer.accelerator=cpu"]


def verdict(name: str, figure: float, target: str, met: bool) -> bool:
    print(f"{name}: {figure:.2f}; the target is {target}: {'met' if met else 'MISSED'}", flush=True)
    return met


def timed(command: Sequence[str], env: Mapping[str, str] | None = None) -> tuple[float, float]:
    """The seconds and peak gigabytes of the whole command."""
    started = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit("The timed run failed.")
    return time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def matrix_product_gflops(size: int = 2048) -> float:
    import torch

    matrix, seconds = torch.randn(size, size), []
    for _ in range(20):
        started = time.perf_counter()
        matrix @ matrix
        seconds.append(time.perf_counter() - started)
    return 2 * size**3 / median(seconds) / 1e9
