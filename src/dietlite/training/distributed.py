"""The processes of a data-parallel run, on one machine. The first one leads, and only it writes and speaks.

Lightning's launcher would run the whole command again in each, which suits neither a sweep nor a notebook.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import torch
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from torch import distributed

from dietlite.errors import TrainingError

_READY = b"ready\n"


class StartedProcess(LightningEnvironment):
    """Tells Lightning that the processes exist already, whatever a cluster's variables say."""

    def __init__(self, rank: int) -> None:
        super().__init__()
        self._rank = rank

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def local_rank(self) -> int:
        return self._rank

    def node_rank(self) -> int:
        return 0


@contextmanager
def team(size: int, device: str, work: Callable[[int], Any]) -> Iterator[None]:
    """While the block does the part of rank 0, a new process for each other rank calls `work` with it."""
    if size == 1:
        yield
        return
    threads = torch.get_num_threads()
    with TemporaryDirectory() as folder, ExitStack() as cleanup:
        cleanup.callback(torch.set_num_threads, threads)
        meeting = {"size": size, "device": device, "folder": Path(folder), "threads": max(threads // size, 1)}
        others = {rank: cleanup.enter_context(_started(rank, Path(folder))) for rank in range(1, size)}
        try:
            _brief(others, pickle.dumps((meeting, work)))
            with _joined(0, **meeting):  # type: ignore[arg-type]
                yield
        except (RuntimeError, BrokenPipeError, EOFError) as error:  # how it shows that another process is gone
            _raise_if_one_failed(others, Path(folder), error)
            raise


@contextmanager
def _started(rank: int, folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    """In a session of its own, so that Ctrl-C reaches the leader alone."""
    command = [sys.executable, "-P", "-m", __name__, str(rank)]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (folder / f"{rank}.log").open("wb") as errors:
        process = subprocess.Popen(command, **pipes, stderr=errors, env=env, start_new_session=True)
    with suppress(BrokenPipeError), process:
        try:
            yield process
        finally:
            process.kill()


def _brief(others: dict[int, subprocess.Popen[bytes]], briefing: bytes) -> None:
    for process in others.values():
        assert process.stdin and process.stdout
        process.stdin.write(briefing)
        process.stdin.flush()
        if _READY not in process.stdout:  # else the leader would wait for it at the meeting
            raise EOFError


def _raise_if_one_failed(others: dict[int, subprocess.Popen[bytes]], folder: Path, cause: Exception) -> None:
    for rank, process in others.items():
        with suppress(subprocess.TimeoutExpired):
            if status := process.wait(timeout=5):
                last_words = (folder / f"{rank}.log").read_text("utf-8", "replace").strip().rpartition("\n")[2]
                raise TrainingError(
                    f"Training process {rank} ended with status {status}. Repeat the command to resume. {last_words}"
                ) from cause


@contextmanager
def _joined(rank: int, size: int, device: str, folder: Path, threads: int) -> Iterator[None]:
    """They meet in a file and talk over loopback, so that no port is open to the network."""
    torch.set_num_threads(threads)
    for library in ("GLOO", "NCCL") if sys.platform != "win32" else ():
        os.environ.setdefault(f"{library}_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    place, hook = f"file://{(folder / 'meeting').as_posix()}", sys.excepthook  # torch replaces the hook
    distributed.init_process_group("nccl" if device == "cuda" else "gloo", place, rank=rank, world_size=size)
    try:
        yield
    finally:
        sys.excepthook = hook
        distributed.destroy_process_group()


def _end_with_the_leader(pipe: IO[bytes]) -> None:
    os.read(pipe.fileno(), 1)
    os._exit(1)


def _follow(rank: int) -> None:
    for name in ("SIGTERM", "SIGUSR1", "SIGUSR2"):  # Slurm signals every process, but the leader says when to stop
        with suppress(AttributeError):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    torch.set_flush_denormal(True)
    meeting, work = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_the_leader, args=[sys.stdin.buffer], daemon=True).start()
    os.write(sys.stdout.fileno(), _READY)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # nobody reads the pipe from here on
    with _joined(rank, **meeting):
        work(rank)


if __name__ == "__main__":
    _follow(int(sys.argv[1]))
