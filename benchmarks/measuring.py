"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

TRAIN = [sys.executable, "-m", "dietlite.train", "trainer.accelerator=cpu"]


class Cost(NamedTuple):
    """What a whole command took."""

    seconds: float
    gigabytes: float  # of memory, at the peak


def verdict(name: str, figure: float, target: str, met: bool) -> bool:
    """Prints a figure beside its target, and returns `met`."""
    print(f"{name}: {figure:.2f}; the target is {target}: {'met' if met else 'MISSED'}", flush=True)
    return met


def at_least(name: str, figure: float, target: float) -> bool:
    """Prints and returns whether the figure reaches its target."""
    return verdict(name, figure, f"{target:g}", figure >= target)


def at_most(name: str, figure: float, target: float) -> bool:
    """Prints and returns whether the figure stays within its target."""
    return verdict(name, figure, f"{target:g}", figure <= target)


def timed(command: Sequence[str], env: Mapping[str, str] | None = None) -> Cost:
    """Runs a command and measures it. Exits if the command fails."""
    started = time.perf_counter()
    process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit("The timed run failed.")
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return Cost(seconds, usage.ru_maxrss * bytes_per_unit / 1e9)


def loss_curve(run: Path) -> list[Any]:
    """Returns the points of a run's loss in TensorBoard. Each has a `step` and a `wall_time`."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    return EventAccumulator(str(run / "tensorboard")).Reload().Scalars("loss/total")


def matrix_product_gflops(size: int = 2048) -> float:
    """Measures this machine's speed on one large matrix product."""
    import torch

    matrix = torch.randn(size, size)
    seconds = []
    for _ in range(20):
        started = time.perf_counter()
        matrix @ matrix
        seconds.append(time.perf_counter() - started)
    return 2 * size**3 / median(seconds) / 1e9
