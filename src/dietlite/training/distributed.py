"""The processes of a data-parallel run, on one machine. Rank 0 leads, and only it writes files and logs.

Lightning's DDP does the training, but its launchers do not serve. `ddp` runs the whole command again in each process,
which suits neither a sweep nor a notebook. `ddp_spawn` needs a `__main__` guard in the user's script, starts one more
process, and opens a port to the network.
"""

import io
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
from typing import IO, Any, NamedTuple

import torch
from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from torch import distributed

from dietlite.errors import TrainingError
from dietlite.training.hardware import using_threads

_READY = b"ready\n"
Followers = dict[int, "subprocess.Popen[bytes]"]  # by rank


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


class _Group(NamedTuple):
    size: int
    device: torch.device  # the leader's; the GPUs of the others follow it
    folder: Path  # where the processes meet, and where the followers' errors go
    threads: int  # of each process


@contextmanager
def process_group(
    size: int, device: torch.device, work: Callable[[int], Any], left_out: object = None
) -> Iterator[None]:
    """Starts a process for each rank but 0, which calls `work(rank)`. The block itself is rank 0.

    The processes get `work` by pickle, with None in place of the object `left_out`.
    """
    if size == 1:
        yield
        return
    with TemporaryDirectory() as folder, ExitStack() as cleanup:
        group = _Group(size, device, Path(folder), max(torch.get_num_threads() // size, 1))
        followers = {rank: cleanup.enter_context(_started(rank, group.folder)) for rank in range(1, size)}
        try:
            _send(followers, _pickled((tuple(group), work), left_out))
            with _joined(0, group):
                yield
        except (RuntimeError, BrokenPipeError, EOFError) as error:  # how it shows that another process is gone
            _raise_if_one_failed(followers, group.folder, error)
            raise


def _pickled(content: Any, left_out: object) -> bytes:
    class Pickler(pickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            return (type(None), ()) if value is left_out else NotImplemented

    buffer = io.BytesIO()
    Pickler(buffer).dump(content)
    return buffer.getvalue()


@contextmanager
def _started(rank: int, folder: Path) -> Iterator["subprocess.Popen[bytes]"]:
    """Starts a follower in a session of its own, so that Ctrl-C reaches the leader alone."""
    with (folder / f"{rank}.log").open("wb") as errors:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(rank)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(path or "." for path in sys.path)},
            start_new_session=True,
        )
    with suppress(BrokenPipeError), process:
        try:
            yield process
        finally:
            process.kill()


def _send(followers: Followers, work: bytes) -> None:
    for process in followers.values():
        assert process.stdin and process.stdout
        process.stdin.write(work)
        process.stdin.flush()
        if _READY not in process.stdout:  # else the leader would wait for ever for it to join
            raise EOFError


def _raise_if_one_failed(followers: Followers, folder: Path, cause: Exception) -> None:
    for rank, process in followers.items():
        with suppress(subprocess.TimeoutExpired):
            if status := process.wait(timeout=5):
                last_line = (folder / f"{rank}.log").read_text("utf-8", "replace").strip().rpartition("\n")[2]
                raise TrainingError(
                    f"Training process {rank} ended with status {status}. Repeat the command to resume. {last_line}"
                ) from cause


@contextmanager
def _with_omp_num_threads(threads: int) -> Iterator[None]:
    """Sets OMP_NUM_THREADS. Without it, Lightning divides the host's cores, whatever the CPU quota."""
    if "OMP_NUM_THREADS" in os.environ:
        yield
        return
    os.environ["OMP_NUM_THREADS"] = str(threads)
    try:
        yield
    finally:
        del os.environ["OMP_NUM_THREADS"]


@contextmanager
def _joined(rank: int, group: _Group) -> Iterator[None]:
    """Joins the process group through a file and over loopback, so that no port is open to the network."""
    if sys.platform != "win32":
        for library in ("GLOO", "NCCL"):
            os.environ.setdefault(f"{library}_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    if group.device.type == "cuda":  # a new process would count from the first GPU, which may be another job's
        torch.cuda.set_device(group.device)
    excepthook = sys.excepthook  # torch replaces it
    backend = "nccl" if group.device.type == "cuda" else "gloo"
    meeting = f"file://{(group.folder / 'meeting').as_posix()}"
    distributed.init_process_group(backend, meeting, rank=rank, world_size=group.size)
    try:
        with using_threads(group.threads), _with_omp_num_threads(group.threads):
            yield
    finally:
        sys.excepthook = excepthook
        distributed.destroy_process_group()


def _end_with_the_leader(pipe: IO[bytes]) -> None:
    os.read(pipe.fileno(), 1)  # returns when the leader's end is closed
    os._exit(1)


def _follow(rank: int) -> None:
    for name in ("SIGTERM", "SIGUSR1", "SIGUSR2"):  # Slurm signals every process, but the leader says when to stop
        with suppress(AttributeError):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    torch.set_flush_denormal(True)
    group, work = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_the_leader, args=[sys.stdin.buffer], daemon=True).start()
    os.write(sys.stdout.fileno(), _READY)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # nobody reads the pipe from here on
    with _joined(rank, _Group(*group)):
        work(rank)


if __name__ == "__main__":
    _follow(int(sys.argv[1]))
