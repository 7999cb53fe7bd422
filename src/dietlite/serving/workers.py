"""Several worker processes: what their parent prepares, and how each one starts and ends."""

import json
import logging
import multiprocessing
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from dietlite.console import show_log
from dietlite.errors import DietliteError
from dietlite.serving.logs import limit_log
from dietlite.serving.settings import Settings
from dietlite.serving.shared_slot import SharedSlot
from dietlite.serving.shared_state import Choice, SharedState
from dietlite.serving.slot import open_model

if TYPE_CHECKING:
    from fastapi import FastAPI

log = logging.getLogger(__name__)

_SETTINGS_VARIABLE = "DIETLITE_SERVER_SETTINGS"
_STATE_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"  # the workers' counts share the folder
_RETRY_SECONDS = 5


@contextmanager
def prepared_for_workers(settings: Settings) -> Iterator[None]:
    """Sets up the shared folder and the environment that `create_worker` expects."""
    model = Path(settings.model).expanduser()
    open_model(model, settings, settings.encoder)  # a bad one is refused once, here
    with TemporaryDirectory(prefix="dietlite-") as folder:
        state = SharedState(Path(folder))
        state.write_choice(Choice(state.add_version(model, settings.encoder, settings.show_examples)))
        os.environ[_SETTINGS_VARIABLE] = json.dumps(asdict(settings))
        os.environ[_STATE_VARIABLE] = folder
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        yield


def create_worker() -> "FastAPI":
    """Makes a worker's app. uvicorn calls it in each new process, before that takes any connection."""
    from dietlite.serving.app import create_app  # the parent has no use for FastAPI

    show_log()
    limit_log()
    settings = Settings(**json.loads(os.environ[_SETTINGS_VARIABLE]))
    state = SharedState(Path(os.environ[_STATE_VARIABLE]))
    threading.Thread(target=_stop_when_orphaned, daemon=True).start()
    try:
        slot = SharedSlot(settings, state)
    except (DietliteError, OSError) as error:
        log.error("A worker cannot load the model, and takes no requests. Another will try. %s", error)
        time.sleep(_RETRY_SECONDS)  # uvicorn starts the next one as soon as this one ends
        sys.exit(1)
    return create_app(settings, slot, on_shutdown=lambda: _leave(slot, state))


def _stop_when_orphaned() -> None:
    """A parent that was killed cannot end its workers, which would keep the port."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    signal.raise_signal(signal.SIGTERM)


def _leave(slot: SharedSlot, state: SharedState) -> None:
    """Without a parent, the last worker to leave removes the shared folder."""
    slot.close()
    parent = multiprocessing.parent_process()
    with suppress(OSError):  # another worker has removed the folder
        if parent and not parent.is_alive() and not state.living_workers():
            shutil.rmtree(state.folder)
