"""Starts uvicorn, in this process or with several workers."""

import ipaddress
import json
import logging
import multiprocessing
import os
import shutil
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import uvicorn
from uvicorn.supervisors import Multiprocess

from dietlite import console
from dietlite.errors import ConfigError, DietliteError
from dietlite.serving.connections import Connection
from dietlite.serving.metrics import Metrics, SharedMetrics
from dietlite.serving.service import Service
from dietlite.serving.settings import BODY_SECONDS, Settings
from dietlite.serving.shared_folder import SharedFolder
from dietlite.serving.shared_slot import SharedSlot, choose_first_model
from dietlite.serving.slot import Slot, open_model

if TYPE_CHECKING:
    from fastapi import FastAPI

log = logging.getLogger(__name__)

_HUNG_SECONDS = 30  # after which a silent worker is replaced; loading a large model can silence it for a while
_RETRY_SECONDS = 5
_SETTINGS_VARIABLE = "DIETLITE_SERVER_SETTINGS"
_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"  # the workers' counts share the folder
_LOG_PERIOD_SECONDS = 60
_MOST_IN_LOG_PERIOD = 10


def serve(settings: Settings, port: int, workers: int) -> None:
    """Answers requests until SIGTERM or Ctrl-C."""
    with _bind(settings.host, port) as listener:
        settings = replace(settings, on_loopback=ipaddress.ip_address(listener.getsockname()[0]).is_loopback)
        if not (settings.on_loopback or settings.token):
            log.warning("Without a token, anyone who can reach this address can use the model.")
        if workers == 1:
            _serve_here(settings, listener)
        else:
            _serve_with_workers(settings, listener, workers)


def _serve_here(settings: Settings, listener: socket.socket) -> None:
    from dietlite.serving.app import create_app  # a parent of workers has no use for FastAPI

    slot = Slot(settings, open_model(Path(settings.model).expanduser(), settings, settings.encoder))
    server = uvicorn.Server(_configure(create_app(Service(settings, slot, Metrics())), workers=1))
    _announce(settings.host, listener)
    server.run([listener])


def _serve_with_workers(settings: Settings, listener: socket.socket, workers: int) -> None:
    open_model(Path(settings.model).expanduser(), settings, settings.encoder)  # a bad one is refused once, here
    with TemporaryDirectory(prefix="dietlite-") as folder:
        choose_first_model(settings, SharedFolder(Path(folder)))
        os.environ[_SETTINGS_VARIABLE] = json.dumps(asdict(settings))
        os.environ[_FOLDER_VARIABLE] = folder
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        config = _configure(f"{__name__}:create_worker", workers)
        _announce(settings.host, listener)
        Multiprocess(config, sockets=[listener]).run()


def create_worker() -> "FastAPI":
    """Makes a worker's app. uvicorn calls it in each new process, before that takes any connection."""
    from dietlite.serving.app import create_app

    console.show_log()
    _limit_log()
    settings = Settings(**json.loads(os.environ[_SETTINGS_VARIABLE]))
    folder = SharedFolder(Path(os.environ[_FOLDER_VARIABLE]))
    threading.Thread(target=_stop_when_orphaned, daemon=True).start()
    try:
        slot = SharedSlot(settings, folder)
        metrics = SharedMetrics(folder)
    except (DietliteError, OSError) as error:
        log.error("A worker cannot load the model, and takes no requests. Another will try. %s", error)
        time.sleep(_RETRY_SECONDS)  # uvicorn starts the next one as soon as this one ends
        sys.exit(1)
    slot.before_restoring = metrics.begin_new_files
    return create_app(Service(settings, slot, metrics), on_shutdown=lambda: _leave(slot, folder))


def _stop_when_orphaned() -> None:
    """Stops this worker if its parent is killed. It would otherwise keep the port."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    signal.raise_signal(signal.SIGTERM)


def _leave(slot: SharedSlot, folder: SharedFolder) -> None:
    """Without a parent, the last worker to leave removes the shared folder."""
    slot.close()
    parent = multiprocessing.parent_process()
    with suppress(OSError):  # another worker has removed the folder
        if parent and not parent.is_alive() and not folder.living_workers():
            shutil.rmtree(folder.path)


def _configure(app: Any, workers: int) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        factory=workers > 1,
        workers=workers,
        loop="dietlite.serving.connections:EventLoop",
        http=Connection,
        ws="none",
        access_log=False,  # it would show the token in the query
        log_level="error",
        timeout_graceful_shutdown=BODY_SECONDS + 5,
        timeout_worker_healthcheck=_HUNG_SECONDS,
    )


def _announce(host: str, listener: socket.socket) -> None:
    """Says that the server is up. From then on, SIGTERM is its ordinary end."""
    _limit_log()
    # uvicorn finishes the requests in flight, and then raises the signal again for the handler that it found.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    address = f"[{host}]" if ":" in host else host
    log.info("Serving on http://%s:%d, with a page at /playground", address, listener.getsockname()[1])


def _bind(host: str, port: int) -> socket.socket:
    """Binds the port before the model loads, so that a port in use is reported at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, UnicodeError, TypeError) as error:
        raise ConfigError(f"Cannot listen on {host}, port {port}: {error}. Choose another --port or --host.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else each reply's body waits 40 ms after its head
    return listener


@dataclass
class _Period:
    start: float
    count: int = 0


class RateLimit(logging.Filter):
    """Lets each line of code log ten times a minute. Its next message then says how many were left out."""

    def __init__(self) -> None:
        super().__init__()
        self._periods: dict[tuple[str, int], _Period] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place = (record.pathname, record.lineno)
        period = self._periods.setdefault(place, _Period(record.created))
        if not 0 <= record.created - period.start < _LOG_PERIOD_SECONDS:
            left_out = period.count - _MOST_IN_LOG_PERIOD
            if left_out > 0:
                record.msg = f"{record.getMessage()} ({left_out:,} more like this were left out.)"
                record.args = ()
            period = self._periods[place] = _Period(record.created)
        period.count += 1
        return period.count <= _MOST_IN_LOG_PERIOD


def _limit_log() -> None:
    """Keeps a fault that repeats from filling the disk, in dietlite's own log and in those of uvicorn and asyncio."""
    for handler in console.log.handlers:
        handler.addFilter(RateLimit())
    for library in ("uvicorn.error", "asyncio"):
        logging.getLogger(library).addFilter(RateLimit())
