"""DIET's training step in fixed shapes, which a GPU replays as a CUDA graph. Python then only names the examples."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from dietlite.models.batching.padded import BatchShape, DeviceDataset
from dietlite.training.batches import LabelledBatch
from dietlite.training.datamodule import NluDataModule
from dietlite.training.hardware import has_bfloat16
from dietlite.training.module import DietModule

Losses = dict[str, Tensor]
_WARMUP_STEPS = 2  # real steps before a shape is recorded; they make the optimizers' state and cuBLAS's workspace


class ReplayedStep:
    """Runs `step`, which reads its rows from `indices`. On a GPU, it is soon recorded and replayed as a graph."""

    def __init__(self, step: Callable[[Tensor], Losses], indices: Tensor) -> None:
        self._step = partial(step, indices)
        self._indices = indices
        self._stream = torch.cuda.Stream(indices.device) if indices.is_cuda else None
        self._graph: torch.cuda.CUDAGraph | None = None
        self._warmup_steps_done = 0
        self._losses: Losses = {}

    def __call__(self, indices: list[int]) -> Losses:
        padding = [-1] * (len(self._indices) - len(indices))
        self._indices.copy_(torch.tensor(indices + padding), non_blocking=True)
        if self._stream is None:
            return self._step()
        if self._warmup_steps_done < _WARMUP_STEPS:
            self._warm_up(self._stream)
        else:
            self._graph = self._graph or self._record(self._stream)
            self._graph.replay()
        copies = torch.stack(list(self._losses.values()))  # the next replay writes to the same memory
        return dict(zip(self._losses, copies, strict=True))

    def _warm_up(self, stream: torch.cuda.Stream) -> None:
        self._warmup_steps_done += 1
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            self._losses = self._step()
        torch.cuda.current_stream().wait_stream(stream)

    def _record(self, stream: torch.cuda.Stream) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream):
            self._losses = self._step()
        return graph


class GraphedModule(DietModule):
    """A `DietModule` that trains by CUDA graphs. Its training batches are indices into the data's rows.

    The recorded step includes the backward pass and the optimizer, so Lightning only counts the steps. Validation is
    unchanged.
    """

    def on_train_start(self) -> None:
        data: NluDataModule = self.trainer.datamodule  # type: ignore[attr-defined]
        everything = LabelledBatch(data.rows.train)
        self._on_device = DeviceDataset(everything.inputs, everything.targets, self.device)
        self._smallest_batch = data.batch_size
        self._steps: dict[BatchShape, ReplayedStep] = {}
        self._in_bfloat16 = self.device.type == "cuda" and has_bfloat16("cuda")
        for group in self.trainer.optimizers[0].param_groups:  # a recording would keep a plain number as it was
            group.update(lr=torch.zeros((), device=self.device), capturable=self.device.type == "cuda")

    def on_train_end(self) -> None:
        del self._on_device, self._steps

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        for optimizer in checkpoint.get("optimizer_states", []):  # so that the run can go on without a graph or a GPU
            for group in optimizer["param_groups"]:
                group.update(lr=float(group["lr"]), capturable=False)

    def training_step(self, batch: Any, batch_idx: int) -> Tensor:
        if self.skips_batch:
            return self._no_loss()
        shape = self._on_device.shape_for(batch, self._smallest_batch)
        if shape not in self._steps:
            indices = torch.empty(shape.sentences, dtype=torch.int64, device=self.device)
            self._steps[shape] = ReplayedStep(partial(self._step, shape), indices)
        losses = self._steps[shape](batch)
        self.note_losses(losses, len(batch))
        return losses["total"]

    def backward(self, *args: Any, **kwargs: Any) -> None:
        """Does nothing, as the recorded step includes it."""

    def optimizer_zero_grad(self, *args: Any, **kwargs: Any) -> None:
        """Does nothing, as the recorded step includes it."""

    def optimizer_step(self, epoch: int, batch_idx: int, optimizer: Any, optimizer_closure: Any = None) -> None:
        """Only runs `training_step`."""
        optimizer_closure()

    def _step(self, shape: BatchShape, indices: Tensor) -> Losses:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._in_bfloat16, cache_enabled=False):
            batch, targets = self._on_device.take(indices, shape)
            losses = self.network.losses(self.network.encode(batch, for_loss=True), targets)
        total = torch.stack(list(losses.values())).sum()
        total.backward()
        optimizer = self.trainer.optimizers[0]
        self.on_before_optimizer_step(optimizer)
        optimizer.step()
        optimizer.zero_grad()
        return {name: loss.detach() for name, loss in {**losses, "total": total}.items()}
