"""Starts uvicorn, in this process or with several workers."""

import logging
import signal
import socket
import sys
from pathlib import Path
from typing import Any

import uvicorn
from uvicorn.supervisors import Multiprocess

from dietlite.errors import ConfigError
from dietlite.serving.connections import Connection
from dietlite.serving.logs import limit_log
from dietlite.serving.settings import BODY_SECONDS, Settings
from dietlite.serving.slot import Slot, open_model
from dietlite.serving.workers import prepared_for_workers

log = logging.getLogger(__name__)

_HUNG_SECONDS = 30  # after which a silent worker is replaced; loading a large model can silence it for a while


def serve(settings: Settings, host: str, port: int, workers: int) -> None:
    """Answers requests until SIGTERM or Ctrl-C."""
    with _bind(host, port) as listener:
        if workers == 1:
            _serve_here(settings, host, listener)
        else:
            _serve_with_workers(settings, host, listener, workers)


def _serve_here(settings: Settings, host: str, listener: socket.socket) -> None:
    from dietlite.serving.app import create_app  # a parent of workers has no use for FastAPI

    slot = Slot(settings, open_model(Path(settings.model).expanduser(), settings, settings.encoder))
    server = uvicorn.Server(_configure(create_app(settings, slot), workers=1))
    _announce(host, listener)
    server.run([listener])


def _serve_with_workers(settings: Settings, host: str, listener: socket.socket, workers: int) -> None:
    with prepared_for_workers(settings):
        config = _configure("dietlite.serving.workers:create_worker", workers)
        _announce(host, listener)
        Multiprocess(config, sockets=[listener]).run()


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
    limit_log()
    # uvicorn finishes the requests in flight, and then raises the signal again for the handler that it found.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    address = f"[{host}]" if ":" in host else host
    log.info("Serving on http://%s:%d, with a page at /playground", address, listener.getsockname()[1])


def _bind(host: str, port: int) -> socket.socket:
    """Before the model loads, so that a port in use is told at once."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, UnicodeError, TypeError) as error:
        raise ConfigError(f"Cannot listen on {host}, port {port}: {error}. Choose another --port or --host.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else each reply's body waits 40 ms after its head
    return listener
