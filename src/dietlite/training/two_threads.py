"""DIET's training step on two cores: each computes the gradients of one half of the batch.

The network's matrix products are too small for torch's threads to share. Those also spin while they wait for each
other, which makes them slower than one thread as soon as another program wants a core.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
from pytorch_lightning import Callback, Trainer
from torch import Tensor

from dietlite.models.batching.batch import NO_LABEL
from dietlite.models.randomness import own_generator
from dietlite.training.config import Config
from dietlite.training.module import DietModule
from dietlite.training.prepare.batches import LabelledBatch

Gradients = Sequence[Tensor | None]  # one for each weight that trains

_FEWEST_ROWS = 16  # of a batch whose halves are worth a thread each


def suits_two_threads(config: Config) -> bool:
    """Whether the run is of dietlite's small network alone, on a CPU with a core to spare.

    A user's own layers would race for torch's random numbers. An encoder, or a table that Adam updates whole, is large
    enough for torch's own threads.
    """
    recipe = config.model.training
    is_on_cpu = config.trainer.accelerator == "cpu" and config.trainer.devices == 1
    is_float32 = str(config.trainer.arguments.get("precision", 32)) in ("32", "32-true")
    is_small = recipe.sparse_learning_rate is not None and recipe.encoder_learning_rate is None
    has_own_layers = bool(config.model.transformer or config.model.extra_heads)
    return is_on_cpu and is_float32 and is_small and not has_own_layers and torch.get_num_threads() > 1


class _SecondThread(Callback):
    """While training lasts, there is one further thread, and torch starts none of its own."""

    def __init__(self) -> None:
        self._cleanup = ExitStack()

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self._cleanup.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)  # a new thread takes this over
        self.pool = self._cleanup.enter_context(ThreadPoolExecutor(max_workers=1))

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        self._cleanup.close()

    def on_exception(self, trainer: Trainer, module: Any, exception: BaseException) -> None:
        self._cleanup.close()


class _Half(NamedTuple):
    """Both are weighted by the half's share of the batch."""

    losses: dict[str, Tensor]
    gradients: Gradients


class TwoThreadModule(DietModule):
    """Its steps are those of `DietModule`, but for the random draws and for rounding."""

    def configure_callbacks(self) -> Callback:
        self._second_thread = _SecondThread()
        self._weights = [weight for weight in self.parameters() if weight.requires_grad]
        return self._second_thread

    def training_step(self, batch: LabelledBatch, batch_idx: int) -> Tensor:
        if self.skips_batch or len(batch) < _FEWEST_ROWS:
            return super().training_step(batch, batch_idx)
        # With like lengths in a half, attention pads little and the CRF takes few steps.
        short, long = batch.halves()
        seeds = torch.randint(2**62, (2,)).tolist()
        other = self._second_thread.pool.submit(self._compute, short, batch, seeds[0])
        first = self._compute(long, batch, seeds[1])
        second = other.result()

        losses = {name: _add(first.losses.get(name), second.losses.get(name)) for name in first.losses | second.losses}
        if not losses:
            return self._no_loss()
        self.note_losses(losses, len(batch))
        gradients = list(map(_add, first.gradients, second.gradients))
        return _WithGradients.apply(losses["total"], gradients, *self._weights)

    def _compute(self, half: LabelledBatch, batch: LabelledBatch, seed: int) -> _Half:
        with own_generator(seed):
            losses = self.network.losses(self.network.encode(half.inputs, for_loss=True), half.targets)
        if not losses:
            return _Half({}, [None] * len(self._weights))
        terms = torch.stack([loss * _share(name, half, batch) for name, loss in losses.items()])
        total = terms.sum()
        gradients = torch.autograd.grad(total, self._weights, allow_unused=True)
        return _Half({**dict(zip(losses, terms.detach(), strict=True)), "total": total.detach()}, gradients)


def _share(loss_name: str, half: LabelledBatch, batch: LabelledBatch) -> float:
    """A loss is a mean over the sentences. That of one intent a text is over those that have one."""
    if not loss_name.endswith("intent") or half.targets.intent_sets is not None:
        return len(half) / len(batch)
    return sum(row.intent != NO_LABEL for row in half.rows) / sum(row.intent != NO_LABEL for row in batch.rows)


def _add(first: Any, second: Any) -> Any:
    """The sum of two tensors, of which either may be None."""
    if first is None or second is None:
        return second if first is None else first
    return first + second


class _WithGradients(torch.autograd.Function):
    """A loss whose gradients are known already, so that Lightning can scale, accumulate and clip them as ever."""

    @staticmethod
    def forward(context: Any, loss: Tensor, gradients: Gradients, *weights: Tensor) -> Tensor:
        context.gradients = gradients
        return loss.clone()

    @staticmethod
    def backward(context: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        gradients = context.gradients
        del context.gradients  # autograd copies a gradient to which anything else refers
        if scale != 1:
            gradients = [None if gradient is None else gradient * scale for gradient in gradients]
        return None, None, *gradients
