"""Starts uvicorn, in this process or with several workers."""

import json
import logging
import os
import signal
import socket
import sys
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from uvicorn.supervisors import Multiprocess

from dietlite.console import show_log
from dietlite.errors import ConfigError
from dietlite.serving.settings import BODY_SECONDS, Settings
from dietlite.serving.slot import open_model

log = logging.getLogger(__name__)

_SETTINGS = "DIETLITE_SERVER_SETTINGS"  # how workers get them


def serve(settings: Settings, host: str, port: int, workers: int) -> None:
    with TemporaryDirectory(prefix="dietlite-") as state, _bind(host, port) as listener:
        settings = replace(settings, state=state)
        app: Any
        if workers == 1:
            from dietlite.serving.app import create_app

            app = create_app(settings)
        else:
            open_model(Path(settings.model).expanduser(), settings.encoder, None)  # a bad one is refused once, here
            os.environ |= {_SETTINGS: json.dumps(asdict(settings)), "PROMETHEUS_MULTIPROC_DIR": state}
            os.environ.setdefault("OMP_NUM_THREADS", "1")
            app = f"{__name__}:create_worker"
        config = uvicorn.Config(
            app,
            factory=workers > 1,
            workers=workers,
            access_log=False,  # it would show the token in the query
            log_level="error",
            ws="none",
            timeout_graceful_shutdown=BODY_SECONDS + 5,
        )
        address = f"[{host}]" if ":" in host else host
        log.info("Serving on http://%s:%d, with a page at /playground", address, listener.getsockname()[1])
        # uvicorn finishes the requests in flight, and then raises the signal again for the handler that it found.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        if workers == 1:
            uvicorn.Server(config).run([listener])
        else:
            Multiprocess(config, sockets=[listener]).run()


def create_worker() -> Any:
    from dietlite.serving.app import create_app

    show_log()
    return create_app(Settings(**json.loads(os.environ[_SETTINGS])))


def _bind(host: str, port: int) -> socket.socket:
    """Before the model loads, so that a port in use is told at once."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, UnicodeError, TypeError) as error:
        raise ConfigError(f"Cannot listen on {host}, port {port}: {error}. Choose another --port or --host.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # else each reply's body waits 40 ms after its head
    return listener
