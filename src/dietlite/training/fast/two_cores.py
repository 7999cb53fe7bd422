"""DIET's training step on two cores: each computes the gradients of one half of the batch.

The network's matrix products are too small for torch's threads to share. Those also spin while they wait for each
other, which makes them slower than one thread as soon as another program wants a core. Python's own threads would wait
for its lock. So the second half goes to a second process.
"""

import mmap
import multiprocessing
import signal
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from typing import Any, NamedTuple

import torch
from pytorch_lightning import Callback, Trainer
from torch import Tensor

from dietlite.errors import TrainingError
from dietlite.models.batching.batch import NO_LABEL
from dietlite.training.batches import LabelledBatch
from dietlite.training.blueprint import Blueprint
from dietlite.training.module import DietModule
from dietlite.training.rows import Row

_FEWEST_ROWS = 16  # of a batch whose halves are worth a core each


class Share(NamedTuple):
    """The losses and gradients of one half of a batch."""

    losses: dict[str, float]
    gradients: Sequence[Tensor | None]


class Partner:
    """The second process, which is forked and runs `compute(request)`. It sees changes to `weights`, and no others."""

    def __init__(self, weights: Sequence[Tensor], compute: Callable[[Any], Share]) -> None:
        self._weights = weights
        for weight in weights:
            weight.data = _shared_like(weight).copy_(weight.data)
        self._mailboxes = [_Mailbox(weight) for weight in weights]

        context = multiprocessing.get_context("fork")
        self._pipe, partners_end = context.Pipe()
        self._process = context.Process(target=self._serve, args=(partners_end, compute), daemon=True)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # the partner needs no lock of another thread
            self._process.start()
        partners_end.close()

    def ask(self, request: Any) -> None:
        """Sends the partner a request, and returns without waiting."""
        with suppress(ConnectionError):  # `answer` reports that
            self._pipe.send(request)

    def answer(self) -> Share:
        """Waits for the result. Its gradients are valid until the next request."""
        try:
            losses, receipts = self._pipe.recv()
        except (EOFError, ConnectionError):
            raise TrainingError(
                "The process that computes half of each batch has ended. If memory is short, set OMP_NUM_THREADS=1."
            ) from None
        return Share(losses, [box.take(receipt) for box, receipt in zip(self._mailboxes, receipts, strict=True)])

    def close(self) -> None:
        """Ends the process, and gives the weights memory of their own again."""
        self._process.kill()
        self._process.join()
        self._pipe.close()
        for weight in self._weights:
            weight.data = weight.data.clone()

    def _serve(self, pipe: Any, compute: Callable[[Any], Share]) -> None:
        self._pipe.close()  # so that the pipe ends when the leader does, even by kill -9
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2):
            signal.signal(number, signal.SIG_IGN)  # the leader first finishes its step, and saves
        with suppress(EOFError, ConnectionError):
            while True:
                share = compute(pipe.recv())
                receipts = [box.put(gradient) for box, gradient in zip(self._mailboxes, share.gradients, strict=True)]
                pipe.send((share.losses, receipts))


class TwoCoreModule(DietModule):
    """A `DietModule` that computes each batch in two processes. torch must have one thread.

    Its steps differ from the plain ones only in their random draws and in rounding.
    """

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
        return _PrecomputedLoss.apply(losses["total"], gradients, *self._weights)

    def _compute_request(self, request: tuple[list[int], int, int, int]) -> Share:
        """Runs in the partner."""
        indices, batch_size, labelled, seed = request
        torch.default_generator.manual_seed(seed)
        return self._compute(LabelledBatch([self._rows[index] for index in indices]), batch_size, labelled)

    def _compute(self, half: LabelledBatch, batch_size: int, labelled: int) -> Share:
        """The losses and gradients of one half.

        `labelled` counts the sentences of the whole batch that have an intent.
        """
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
    """Keeps a partner for as long as training lasts."""

    def __init__(self) -> None:
        self._cleanup = ExitStack()

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        rows = trainer.datamodule.rows.train  # type: ignore[attr-defined]
        self._cleanup.enter_context(closing(module.start_partner(rows)))

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        self._cleanup.close()

    def on_exception(self, trainer: Trainer, module: Any, exception: BaseException) -> None:
        self._cleanup.close()


def _count_labelled(batch: LabelledBatch) -> int:
    return sum(row.intent != NO_LABEL for row in batch.rows)


def _add(own: Tensor | None, other: Tensor | None) -> Tensor | None:
    """Adds two gradients. The result never lies in the partner's shared memory."""
    if other is None:
        return own
    return other.clone() if own is None else own + other


class _PrecomputedLoss(torch.autograd.Function):
    """A loss with precomputed gradients, so that Lightning can scale, accumulate and clip them as usual."""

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


class _Receipt(NamedTuple):
    is_sparse: bool
    rows: int


class _Mailbox:
    """Shared memory for one weight's gradient. For a sparse gradient, only the written part takes up room."""

    def __init__(self, weight: Tensor) -> None:
        self._values = _shared_like(weight)
        self._indices = _shared_like(torch.empty(1, len(weight), dtype=torch.int64, device="meta"))

    def put(self, gradient: Tensor | None) -> _Receipt | None:
        if gradient is None:
            return None
        if not gradient.is_sparse:
            self._values.copy_(gradient)
            return _Receipt(is_sparse=False, rows=len(gradient))
        gradient = gradient.coalesce()
        rows = len(gradient.values())
        self._values[:rows] = gradient.values()
        self._indices[:, :rows] = gradient.indices()
        return _Receipt(is_sparse=True, rows=rows)

    def take(self, receipt: _Receipt | None) -> Tensor | None:
        if receipt is None:
            return None
        if not receipt.is_sparse:
            return self._values
        indices = self._indices[:, : receipt.rows]
        values = self._values[: receipt.rows]
        return torch.sparse_coo_tensor(indices, values, self._values.shape, is_coalesced=True, check_invariants=False)


def _shared_like(tensor: Tensor) -> Tensor:
    """Memory that a forked process shares. torch's own would be in /dev/shm, which is small in a container."""
    memory = mmap.mmap(-1, tensor.numel() * tensor.element_size())
    return torch.frombuffer(memory, dtype=tensor.dtype).view(tensor.shape)
