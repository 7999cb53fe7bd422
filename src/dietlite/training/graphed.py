"""DIET's training step in fixed shapes, which a GPU replays as a CUDA graph. Python then only names the examples."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from dietlite.models.batching.padded import Shape, Shelf
from dietlite.training.datamodule import LabelledBatch, NluData
from dietlite.training.module import DietModule

Losses = dict[str, Tensor]
_REHEARSALS = 2  # real steps before a shape is recorded; they make the optimizers' state and cuBLAS's workspace


class Replay:
    """Runs `step`, which reads its input from `picks`. On a GPU, a recording soon takes its place."""

    def __init__(self, step: Callable[[Tensor], Losses], picks: Tensor) -> None:
        self._step, self._picks = partial(step, picks), picks
        self._stream = torch.cuda.Stream(picks.device) if picks.is_cuda else None
        self._graph: torch.cuda.CUDAGraph | None = None
        self._rehearsed = 0
        self._losses: Losses = {}

    def __call__(self, picks: list[int]) -> Losses:
        self._picks.copy_(torch.tensor(picks + [-1] * (len(self._picks) - len(picks))), non_blocking=True)
        if self._stream is None:
            return self._step()
        if self._rehearsed < _REHEARSALS:
            self._rehearse(self._stream)
        else:
            self._graph = self._graph or self._record(self._stream)
            self._graph.replay()
        # Copies, since the next replay writes to the same memory.
        return dict(zip(self._losses, torch.stack(list(self._losses.values())), strict=True))

    def _rehearse(self, stream: torch.cuda.Stream) -> None:
        self._rehearsed += 1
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
    """Its training batches are indices into the data's rows. Validation is the same as ever."""

    def on_train_start(self) -> None:
        data: NluData = self.trainer.datamodule  # type: ignore[attr-defined]
        whole = LabelledBatch.of(data.rows)
        self._shelf, self._fewest = Shelf(whole.inputs, whole.targets, self.device), data.batch_size
        self._replays: dict[Shape, Replay] = {}
        self._in_bfloat16 = _has_bfloat16(self.device)
        for optimizer in self.trainer.optimizers:
            for group in optimizer.param_groups:  # a recording would keep a plain number as it was
                group.update(lr=torch.zeros((), device=self.device), capturable=self.device.type == "cuda")

    def on_train_end(self) -> None:
        del self._shelf, self._replays

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """So that the run can go on without a graph, or without a GPU."""
        for optimizer in checkpoint["optimizer_states"]:
            for group in optimizer["param_groups"]:
                group.update(lr=float(group["lr"]), capturable=False)

    def _learn(self, picks: list[int]) -> Losses:
        shape = self._shelf.shape_for(picks, self._fewest)
        if shape not in self._replays:
            slot = torch.empty(shape.sentences, dtype=torch.int64, device=self.device)
            self._replays[shape] = Replay(partial(self._step, shape), slot)
        return self._replays[shape](picks)

    def _step(self, shape: Shape, picks: Tensor) -> Losses:
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self._in_bfloat16, cache_enabled=False):
            losses = self.network.losses(*self._shelf.take(picks, shape))
        total = torch.stack(list(losses.values())).sum()
        total.backward()
        self._update()
        return {name: loss.detach() for name, loss in {**losses, "total": total}.items()}


def _has_bfloat16(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
