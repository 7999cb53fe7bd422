"""How every command talks to the terminal: notes and errors on stderr, and no traceback for a user's mistake."""

import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from dietlite.errors import DietliteError

log = logging.getLogger("dietlite")


class _Formatter(logging.Formatter):
    def __init__(self, source: str) -> None:
        super().__init__()
        self._source = source

    def format(self, record: logging.LogRecord) -> str:
        prefix = f"{record.levelname.capitalize()}: " if record.levelno > logging.INFO else ""
        return self._source + prefix + record.getMessage()


def show_log(source: str = "") -> logging.Handler:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(source))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    return handler


@contextmanager
def shown_log(source: str) -> Iterator[None]:
    """For a process that shares the terminal with others. `source` begins each of its notes."""
    handler = show_log(source)
    try:
        yield
    finally:
        log.removeHandler(handler)


@contextmanager
def friendly_exit() -> Iterator[None]:
    handler = show_log()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack the script of a user's label or path
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (DietliteError, OSError) as error:
        log.error("%s", error)
        sys.exit(1)
    except ModuleNotFoundError as error:
        if (error.name or "dietlite").startswith("dietlite"):
            raise
        log.error(
            "This needs %s, which an install for inference lacks. Install dietlite without --no-deps.", error.name
        )
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        log.removeHandler(handler)
