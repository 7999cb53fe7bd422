"""Handles the signals that ask a process to stop, so that it can save its work first."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, NoReturn

# Slurm sends one of these shortly before a job's time is up. Windows has neither.
_SLURM_WARNINGS = [getattr(signal, name) for name in ("SIGUSR1", "SIGUSR2") if hasattr(signal, name)]


@contextmanager
def handling_signals(numbers: Iterable[int], handler: Callable[[int, FrameType | None], Any]) -> Iterator[None]:
    """Installs `handler` for these signals within the block.

    A signal that is being ignored stays so. Outside the main thread this does nothing, since Python forbids it.
    """
    previous_handlers = {}
    if threading.current_thread() is threading.main_thread():
        for number in numbers:
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                previous_handlers[number] = signal.signal(number, handler)
    try:
        yield
    finally:
        for number, previous in previous_handlers.items():
            signal.signal(number, previous)


def exit_for_signal(number: int, frame: FrameType | None = None) -> NoReturn:
    """Exits through an exception, so that cleanup runs, with the status that a shell gives to that signal."""
    if number == signal.SIGINT:
        raise KeyboardInterrupt
    raise SystemExit(128 + number)


class Interruption:
    """Defers Ctrl-C, SIGTERM and Slurm's warning until it is safe to stop. A second Ctrl-C stops at once."""

    def __init__(self) -> None:
        self.number = 0  # of the first signal that came, or 0

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Within the block, a signal is only recorded."""
        warnings = [number for number in _SLURM_WARNINGS if _would_stop(number)]
        with handling_signals([signal.SIGINT, signal.SIGTERM, *warnings], self._record):
            yield

    def exit_if_signalled(self) -> None:
        """Exits if a signal was recorded."""
        if not self.number:
            return
        handler = signal.getsignal(self.number)
        if callable(handler):  # such as submitit's, which puts the job back into Slurm's queue
            handler(self.number, None)
        exit_for_signal(self.number)

    def _record(self, number: int, frame: FrameType | None) -> None:
        if number == signal.SIGINT and self.number == signal.SIGINT:
            raise KeyboardInterrupt
        if not self.number:
            self.number = number


def _would_stop(number: int) -> bool:
    """Whether this signal would end the process. A program that calls `fit` may use it for something else."""
    handler = signal.getsignal(number)
    module = str(getattr(handler, "__module__", ""))
    return handler is signal.SIG_DFL or module.startswith("submitit")
