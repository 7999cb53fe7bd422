"""What the jobs of a sweep need beyond Hydra's launchers: a share of the cores and GPUs, and time to save at a signal.

The jobs may run in other processes, so they coordinate through files in a folder.
"""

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
from uuid import uuid4

from filelock import FileLock, Timeout

from dietlite.files import write_text
from dietlite.signals import exit_for_signal, handling_signals
from dietlite.training.hydra_app.startup import import_torchmetrics_alone, limit_spinning

_SECONDS_TO_SAVE = 60


@dataclass
class Launch:
    """The state of one `dietlite train` command. `Planner` fills it in, and the launcher hands each job a copy."""

    sweep: Path | None = None
    launcher: str = "basic"
    swept: tuple[str, ...] = ()  # the keys that have several values
    optimizes: bool = False  # whether the sweeper goes by what the jobs return
    worst_value: float | list[float] | None = None  # what a job that has failed returns to it
    slots: int = 1  # how many jobs run side by side on this machine
    threads: int | None = None  # of each job; None leaves it to torch
    gpus: int = 0  # that the slots divide among them
    gpus_per_job: int = 1
    is_command: bool = False  # whether the process was started for this alone, and not by a program
    force: bool = False  # whether files that are not dietlite's may be replaced
    may_run_users_code: bool = True
    process: int = field(default_factory=os.getpid)
    token: str = field(default_factory=lambda: uuid4().hex)

    @property
    def folder(self) -> Path:
        """A temporary folder for the jobs' locks and notes. It is removed at the end."""
        assert self.sweep
        return self.sweep / f".launch-{self.token}"

    @property
    def is_elsewhere(self) -> bool:
        """Whether this is another process than the one that launched the sweep."""
        return self.launcher.startswith("submitit") or os.getpid() != self.process

    @property
    def gpu_groups(self) -> int:
        """How many jobs can each have GPUs of their own."""
        return max(self.gpus // self.gpus_per_job, 1)

    def prepare_process(self) -> None:
        """Imports torch, with the settings that suit a job. Call it after the overrides have been checked."""
        if self.is_command:
            limit_spinning()
        if not self.may_run_users_code:
            import_torchmetrics_alone()

    def note_failure(self, number: int, description: str) -> None:
        """Leaves a note for `failures`."""
        write_text(self.folder / f"{number}.failed", description)

    def failures(self) -> list[str]:
        """A line for each job that has failed, in their order."""
        if not self.sweep:
            return []
        notes = sorted(self.folder.glob("*.failed"), key=lambda path: int(path.stem))
        return [f"job {path.stem}: {path.read_text('utf-8')}" for path in notes]

    @contextmanager
    def running(self) -> Iterator[None]:
        """For the process that launches the jobs: passes a signal on to them, and cleans up afterwards."""
        token = CURRENT.set(self)
        try:
            with handling_signals([signal.SIGINT, signal.SIGTERM], self._stop):
                yield
        finally:
            CURRENT.reset(token)
            if self.sweep:
                shutil.rmtree(self.folder, ignore_errors=True)

    @contextmanager
    def in_slot(self, uses_torch: bool) -> Iterator[None]:
        """For a job in another process: takes its share of the machine, and stops when the sweep does."""
        with ExitStack() as cleanup:
            cleanup.enter_context(handling_signals([signal.SIGTERM], exit_for_signal))
            slot = 0 if self.launcher == "submitit_slurm" else self._take_slot(cleanup)
            if self.launcher == "joblib":
                signal.signal(signal.SIGINT, signal.SIG_IGN)  # if an idle worker died of it, joblib would kill all
                cleanup.enter_context(self._watching())
            self._take_share(slot, uses_torch)
            yield

    def _take_share(self, slot: int, uses_torch: bool) -> None:
        """Gives this process its slot's threads and GPUs. Slots share GPUs only if there are too few."""
        threads = self.threads or int(os.environ.get("SLURM_CPUS_PER_TASK", 0))
        if threads:
            for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"):
                os.environ[variable] = str(threads)
        if not uses_torch:
            return
        import torch  # only now, as it reads those variables on import

        if threads:
            torch.set_num_threads(threads)
        if self.gpus:
            torch.cuda.set_device(slot % self.gpu_groups * self.gpus_per_job)

    def _lock_of(self, slot: int) -> FileLock:
        return FileLock(self.folder / f"{slot}.slot")

    def _take_slot(self, cleanup: ExitStack) -> int:
        """Waits for a free slot, and holds it until `cleanup` ends."""
        for slot in cycle(range(self.slots)):
            with suppress(Timeout):
                cleanup.enter_context(self._lock_of(slot).acquire(timeout=0.01))
                break
        return slot

    def _stop(self, number: int, frame: FrameType | None) -> None:
        """A signal handler that lets running jobs save. joblib kills its workers as soon as this process unwinds."""
        if self.launcher == "joblib" and self.slots > 1 and not (self.folder / "stop").exists():
            write_text(self.folder / "stop", "")
            for slot in range(self.slots):
                with suppress(Timeout), self._lock_of(slot).acquire(timeout=_SECONDS_TO_SAVE):
                    pass
        exit_for_signal(number)

    def _is_over(self) -> bool:
        is_orphan = sys.platform != "win32" and os.getppid() != self.process
        return is_orphan or (self.folder / "stop").exists()

    @contextmanager
    def _watching(self) -> Iterator[None]:
        """Sends this process SIGTERM when the sweep is stopped or killed."""
        done = threading.Event()

        def watch() -> None:
            while not done.wait(0.2):
                if self._is_over():
                    signal.raise_signal(signal.SIGTERM)
                    return

        if self._is_over():
            exit_for_signal(signal.SIGTERM)
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            done.set()


CURRENT: ContextVar[Launch | None] = ContextVar("launch", default=None)
