"""DIET's training step on two cores: each computes the gradients of one half of the batch.

The network's matrix products are too small for torch's threads to share. Those also spin while they wait for each
other, which makes them slower than one thread as soon as another program wants a core. Python's own threads would wait
for its lock. So the second half goes to a second process.
"""

import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from multiprocessing import current_process
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from torch import Tensor

from dietlite.models.batching.batch import NO_LABEL
from dietlite.training.batches import LabelledBatch
from dietlite.training.blueprint import Blueprint
from dietlite.training.config import Config
from dietlite.training.hardware import using_threads
from dietlite.training.module import DietModule
from dietlite.training.partner import Partner, Share
from dietlite.training.rows import Row

_FEWEST_ROWS = 16  # of a batch whose halves are worth a core each


def suits_two_cores(config: Config) -> bool:
    """Whether the run is of dietlite's small network alone, on a CPU with a core to spare.

    The second process would not see what a user's layers or callbacks do to the module. An encoder, or a table that
    Adam updates whole, is large enough for torch's own threads.
    """
    recipe = config.model.training
    is_on_cpu = config.trainer.accelerator == "cpu" and config.trainer.devices == 1
    is_float32 = str(config.trainer.arguments.get("precision", 32)) in ("32", "32-true")
    is_small = recipe.sparse_learning_rate is not None and recipe.encoder_learning_rate is None
    has_own_parts = bool(config.model.transformer or config.model.extra_heads or config.callbacks)
    return is_on_cpu and is_float32 and is_small and not has_own_parts and _can_fork() and torch.get_num_threads() > 1


def _can_fork() -> bool:
    """Forking is unsafe on other systems, and beside the threads that autograd has for GPUs."""
    return sys.platform == "linux" and not torch.cuda.is_available() and not current_process().daemon


class TwoCoreModule(DietModule):
    """Its steps are those of `DietModule`, but for the random draws and for rounding."""

    def __init__(self, blueprint: Blueprint, in_bfloat16: bool) -> None:
        """With `in_bfloat16`, the linear layers multiply in that precision in training."""
        super().__init__(blueprint)
        self._in_bfloat16 = in_bfloat16

    def configure_callbacks(self) -> Callback:
        return _Partnership()

    def start_partner(self, rows: Sequence[Row]) -> Partner:
        """Forks the process that takes half of each batch of these rows."""
        self._rows = rows
        self._index_of_row = {id(row): index for index, row in enumerate(rows)}
        self._weights = [weight for weight in self.parameters() if weight.requires_grad]
        self._partner = Partner(self._weights, self._compute_request)
        return self._partner

    def training_step(self, batch: LabelledBatch, batch_idx: int) -> Tensor:
        if self.skips_batch or len(batch) < _FEWEST_ROWS:
            return super().training_step(batch, batch_idx)
        # With like lengths in a half, attention pads little and the CRF takes few steps.
        short, long = batch.halves()
        seed = int(torch.randint(2**62, ()))
        labelled = _count_labelled(batch)
        self._partner.ask(([self._index_of_row[id(row)] for row in short.rows], len(batch), labelled, seed))
        own = self._compute(long, len(batch), labelled)
        other = self._partner.answer()

        names = own.losses | other.losses
        losses = {name: torch.tensor(own.losses.get(name, 0) + other.losses.get(name, 0)) for name in names}
        if not losses:
            return self._no_loss()
        self.note_losses(losses, len(batch))
        gradients = list(map(_add, own.gradients, other.gradients))
        return _WithGradients.apply(losses["total"], gradients, *self._weights)

    def _compute_request(self, request: tuple[list[int], int, int, int]) -> Share:
        """Runs in the partner."""
        indices, batch_size, labelled, seed = request
        torch.default_generator.manual_seed(seed)
        return self._compute(LabelledBatch([self._rows[index] for index in indices]), batch_size, labelled)

    def _compute(self, half: LabelledBatch, batch_size: int, labelled: int) -> Share:
        """`labelled` counts the sentences of the whole batch that have an intent."""
        with torch.autocast("cpu", torch.bfloat16, enabled=self._in_bfloat16):
            encoded = self.network.encode(half.inputs, for_loss=True)
            losses = self.network.losses(encoded, half.targets)
        if not losses:
            return Share({}, [None] * len(self._weights))
        weighted = {}
        for name, loss in losses.items():
            # A loss is a mean over the sentences. That of one intent a text is over those that have one.
            is_over_labelled = name.endswith("intent") and half.targets.intent_sets is None
            weighted[name] = loss * (_count_labelled(half) / labelled if is_over_labelled else len(half) / batch_size)
        weighted["total"] = torch.stack(list(weighted.values())).sum()
        gradients = torch.autograd.grad(weighted["total"], self._weights, allow_unused=True)
        return Share({name: loss.item() for name, loss in weighted.items()}, gradients)


class _Partnership(Callback):
    """While training lasts, there is a partner, and torch starts no threads of its own."""

    def __init__(self) -> None:
        self._cleanup = ExitStack()

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self._cleanup.enter_context(using_threads(1))
        rows = trainer.datamodule.rows.train  # type: ignore[attr-defined]
        self._cleanup.enter_context(closing(module.start_partner(rows)))

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        self._cleanup.close()

    def on_exception(self, trainer: Trainer, module: Any, exception: BaseException) -> None:
        self._cleanup.close()


def _count_labelled(batch: LabelledBatch) -> int:
    return sum(row.intent != NO_LABEL for row in batch.rows)


def _add(own: Tensor | None, other: Tensor | None) -> Tensor | None:
    """Their sum, which never uses the partner's memory."""
    if other is None:
        return own
    return other.clone() if own is None else own + other


class _WithGradients(torch.autograd.Function):
    """A loss whose gradients are known already, so that Lightning can scale, accumulate and clip them as ever."""

    @staticmethod
    def forward(context: Any, loss: Tensor, gradients: Sequence[Tensor | None], *weights: Tensor) -> Tensor:
        context.gradients = gradients
        return loss.clone()

    @staticmethod
    def backward(context: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        gradients = context.gradients
        del context.gradients  # autograd copies a gradient to which anything else refers
        if scale != 1:
            gradients = [None if gradient is None else gradient * scale for gradient in gradients]
        return None, None, *gradients
