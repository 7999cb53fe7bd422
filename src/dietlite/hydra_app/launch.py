"""One start of a sweep, as its jobs see it. They may run in other processes, so they speak through a folder."""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from types import FrameType
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout

from dietlite.signals import handled, leave
from dietlite.storage import write_text

_SECONDS_TO_SAVE = 60


@dataclass
class Launch:
    """`Planner` fills it in, and the launcher hands each job a copy."""

    sweep: Path | None = None
    launcher: str = "basic"
    seats: int = 1  # how many jobs run side by side on this machine
    threads: int | None = None  # of each job; None leaves it to torch
    process: int = field(default_factory=os.getpid)
    token: str = field(default_factory=lambda: uuid4().hex)

    @property
    def folder(self) -> Path:
        assert self.sweep
        return self.sweep / f".launch-{self.token}"

    @property
    def is_elsewhere(self) -> bool:
        return self.launcher.startswith("submitit") or os.getpid() != self.process

    def note_failure(self, number: int, description: str) -> None:
        write_text(self.folder / f"{number}.failed", description)

    def failures(self) -> list[str]:
        notes = sorted(self.folder.glob("*.failed"), key=lambda path: int(path.stem)) if self.sweep else []
        return [f"job {path.stem}: {path.read_text('utf-8')}" for path in notes]

    @contextmanager
    def running(self) -> Iterator[None]:
        """For the process that launches the jobs."""
        token = CURRENT.set(self)
        try:
            with handled([signal.SIGINT, signal.SIGTERM], self._stop):
                yield
        finally:
            CURRENT.reset(token)
            if self.sweep:
                shutil.rmtree(self.folder, ignore_errors=True)

    @contextmanager
    def seated(self, cfg: Any) -> Iterator[None]:
        """For a job in another process: takes its share of the machine, and stops when the sweep does."""
        with ExitStack() as cleanup:
            cleanup.enter_context(handled([signal.SIGTERM], leave))
            seat = self._take_seat(cleanup) if self.launcher != "submitit_slurm" else 0
            if self.launcher == "joblib":
                signal.signal(signal.SIGINT, signal.SIG_IGN)  # if an idle worker died of it, joblib would kill all
                cleanup.enter_context(self._watching())
            _take_share(seat, self.threads or int(os.environ.get("SLURM_CPUS_PER_TASK", 0)), cfg.trainer.get("devices"))
            yield

    def _seat(self, number: int) -> FileLock:
        return FileLock(self.folder / f"{number}.seat")

    def _take_seat(self, cleanup: ExitStack) -> int:
        for number in cycle(range(self.seats)):
            with suppress(Timeout):
                cleanup.enter_context(self._seat(number).acquire(timeout=0.01))
                break
        return number

    def _stop(self, number: int, frame: FrameType | None) -> None:
        """joblib kills its workers as soon as this process unwinds, so they get their time to save first."""
        if self.launcher == "joblib" and self.seats > 1 and not (self.folder / "stop").exists():
            write_text(self.folder / "stop", "")
            for seat in range(self.seats):
                with suppress(Timeout), self._seat(seat).acquire(timeout=_SECONDS_TO_SAVE):
                    pass
        leave(number)

    @contextmanager
    def _watching(self) -> Iterator[None]:
        def is_over() -> bool:
            return (self.folder / "stop").exists() or (sys.platform != "win32" and os.getppid() != self.process)

        def watch() -> None:
            while not done.wait(0.2):
                if is_over():
                    return signal.raise_signal(signal.SIGTERM)
            return None

        if is_over():
            leave(signal.SIGTERM)
        done = threading.Event()
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            done.set()


CURRENT: ContextVar[Launch | None] = ContextVar("launch", default=None)


def _take_share(seat: int, threads: int, devices: Any) -> None:
    """Seats take the GPUs in turn, and share them if there are too few."""
    if threads:
        os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"), str(threads)))
    import torch

    if threads:
        torch.set_num_threads(threads)
    if (gpus := torch.cuda.device_count()) > 1:
        torch.cuda.set_device(seat * (devices if isinstance(devices, int) else 1) % gpus)
