"""A copy of the training process that shares its weights, and computes gradients for it."""

import mmap
import multiprocessing
import signal
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import torch
from torch import Tensor

from dietlite.errors import TrainingError


class Share(NamedTuple):
    """What some rows add to a batch's losses, and to the gradient of each weight."""

    losses: dict[str, float]
    gradients: Sequence[Tensor | None]


class Partner:
    """Runs `compute(request)` in a forked process. That sees each change to `weights`, and to nothing else."""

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
        """Sets the partner to work."""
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


class _Receipt(NamedTuple):
    is_sparse: bool
    rows: int


class _Mailbox:
    """Shared memory for one weight's gradient. Of a table's, only the part that is written takes up room."""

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
