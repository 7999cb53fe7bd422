"""Faster ways to compute a training step, and the choice among them. `DietModule` is the plain one."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from multiprocessing import current_process
from typing import Any

import torch

from dietlite.training.blueprint import Blueprint
from dietlite.training.config import Config
from dietlite.training.fast.cuda_graph import GraphedModule
from dietlite.training.fast.two_cores import TwoCoreModule
from dietlite.training.hardware import has_bfloat16
from dietlite.training.module import DietModule

_WIDEST_ON_ONE_THREAD = 128  # up to here, a second thread takes no work off the first, and waits for it by spinning


@dataclass(frozen=True)
class Execution:
    """How a run computes its steps. Each of these changes the weights, by rounding or by other random draws."""

    make_module: Callable[[Blueprint], DietModule]
    precision: str | None  # None leaves it to the Trainer
    processes: int
    threads: int  # of torch, in all processes of DDP together

    def record(self, trainers_precision: str) -> dict[str, Any]:
        """The `precision`, `processes` and `threads` of metrics.json."""
        threads = max(self.threads // self.processes, 1)
        return {"precision": self.precision or trainers_precision, "processes": self.processes, "threads": threads}


def choose_execution(config: Config) -> Execution:
    """The fastest way for these settings on this machine."""
    trainer = config.trainer
    in_bfloat16 = "precision" not in trainer.arguments and has_bfloat16(trainer.accelerator)
    precision = "bf16-mixed" if in_bfloat16 else None
    threads = torch.get_num_threads()
    if trainer.graph:
        return Execution(GraphedModule, precision if trainer.accelerator == "cuda" else None, 1, threads)
    if config.model.training.encoder_learning_rate:
        return Execution(partial(_fine_tuning_module, in_bfloat16=in_bfloat16), precision, trainer.devices, threads)
    if _is_light_on_cpu(config):
        if threads > 1 and _can_share_batches(config):
            return Execution(partial(TwoCoreModule, in_bfloat16=in_bfloat16), precision, processes=2, threads=1)
        if config.model.architecture.width <= _WIDEST_ON_ONE_THREAD:
            threads = 1
    return Execution(DietModule, None, trainer.devices, threads)


def can_fork() -> bool:
    """Whether forking is safe: only on Linux, and not beside the threads that autograd has for GPUs."""
    return sys.platform == "linux" and not torch.cuda.is_available() and not current_process().daemon


def _fine_tuning_module(blueprint: Blueprint, in_bfloat16: bool) -> DietModule:
    module = DietModule(blueprint)
    assert module.tuned
    module.tuned.in_bfloat16 = in_bfloat16
    return module


def _is_light_on_cpu(config: Config) -> bool:
    """Whether a step is too small for torch's threads. Dense Adam on a table is not, nor a user's transformer."""
    has_sparse_updates = config.model.training.sparse_learning_rate is not None
    return config.trainer.accelerator == "cpu" and has_sparse_updates and not config.model.transformer


def _can_share_batches(config: Config) -> bool:
    """Whether a second process can take half of each batch. It would not see a user's heads or callbacks."""
    is_float32 = str(config.trainer.arguments.get("precision", 32)) in ("32", "32-true")
    has_own_parts = bool(config.model.extra_heads or config.callbacks)
    return config.trainer.devices == 1 and is_float32 and not has_own_parts and can_fork()
