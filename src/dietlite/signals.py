"""Signals that ask a process to stop, put off until its work is safe."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, NoReturn

_WARNINGS = [getattr(signal, name) for name in ("SIGUSR1", "SIGUSR2") if hasattr(signal, name)]


@contextmanager
def handled(numbers: Iterable[int], handler: Callable[[int, FrameType | None], Any]) -> Iterator[None]:
    """A signal that is being ignored stays so. Outside the main thread, Python handles none."""
    in_main = threading.current_thread() is threading.main_thread()
    heeded = [number for number in numbers if in_main and signal.getsignal(number) not in (signal.SIG_IGN, None)]
    before = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def leave(number: int, frame: FrameType | None = None) -> NoReturn:
    """Unwinds, and ends with the status that a shell gives to that signal."""
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


def _would_stop(number: int) -> bool:
    """A program that calls `fit` may use these signals for something else."""
    handler = signal.getsignal(number)
    return handler is signal.SIG_DFL or str(getattr(handler, "__module__", "")).startswith("submitit")


class Interruption:
    """Notes Ctrl-C, SIGTERM, and Slurm's warning that a job's time is up. A second Ctrl-C does not wait."""

    def __init__(self) -> None:
        self.number = 0

    @contextmanager
    def put_off(self) -> Iterator[None]:
        with handled([signal.SIGINT, signal.SIGTERM, *filter(_would_stop, _WARNINGS)], self._note):
            yield

    def carry_out(self) -> None:
        """The signal's own handler comes first. submitit's puts the job back into Slurm's queue."""
        if self.number:
            if callable(handler := signal.getsignal(self.number)):
                handler(self.number, None)
            leave(self.number)

    def _note(self, number: int, frame: FrameType | None) -> None:
        if number == self.number == signal.SIGINT:
            raise KeyboardInterrupt
        self.number = self.number or number
