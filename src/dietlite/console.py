"""How every command talks to the terminal: notes and errors on stderr, and no traceback for a user's mistake."""

import argparse
import errno
import io
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from dietlite.errors import DietliteError

log = logging.getLogger("dietlite")

# The control characters but for tabs and line feeds, and those that change the direction of the text after them.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_controls(text: str) -> str:
    """Spells out the characters that a terminal would obey. A user's file or its name may hold any."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def show(*lines: str) -> None:
    """Prints lines for people to read, which may hold a user's text."""
    print(*map(escape_controls, lines), sep="\n", flush=True)


def show_json(text: str) -> None:
    """Writes JSON or JSON lines to stdout, in UTF-8. Control characters become escapes of the same value."""
    sys.stdout.buffer.write(_CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode())
    sys.stdout.flush()


class ArgumentParser(argparse.ArgumentParser):
    """argparse's parser, whose errors would otherwise quote an argument as it is."""

    def error(self, message: str) -> NoReturn:
        super().error(escape_controls(message))


class _Formatter(logging.Formatter):
    def __init__(self, source: str) -> None:
        super().__init__()
        self._source = source

    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage()
        if record.levelno > logging.INFO:
            message = f"{record.levelname.capitalize()}: {message}"
        return escape_controls(self._source + message)


def show_log(source: str = "") -> logging.Handler:
    """Sends dietlite's notes, warnings and errors to stderr. `source` begins each of them."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(source))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    return handler


@contextmanager
def shown_log(source: str = "") -> Iterator[None]:
    """`show_log` for the length of a block."""
    handler = show_log(source)
    try:
        yield
    finally:
        log.removeHandler(handler)


@contextmanager
def friendly_exit() -> Iterator[None]:
    """Runs a command. What a user can mend ends it with a message and a status, and without a traceback."""
    _prepare_streams()
    with shown_log():
        try:
            with _flushed_stdout():
                yield
        except BrokenPipeError:  # the reader, such as `head`, has seen enough
            sys.exit(141)
        except (DietliteError, OSError) as error:
            log.error("%s", error)
            sys.exit(1)
        except ModuleNotFoundError as error:
            if (error.name or "dietlite").startswith("dietlite"):
                raise
            advice = "Install dietlite in its place. dietlite-slim trains only model=linear."
            log.error("This needs %s, which dietlite-slim lacks. %s", error.name, advice)
            sys.exit(1)
        except KeyboardInterrupt:
            sys.exit(130)


@contextmanager
def _flushed_stdout() -> Iterator[None]:
    """Python would flush it at its own exit, where a full disk or a broken pipe ends in a stray message."""
    try:
        yield
    finally:
        try:
            sys.stdout.flush()
        except OSError:
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for what is still unwritten
            raise


def _prepare_streams() -> None:
    """A stream that the caller has closed, as with `>&-`, is None in Python."""
    # The null device also takes over each free descriptor, which the next file to be opened would otherwise get.
    if sys.stdin is None:
        sys.stdin = os.fdopen(os.open(os.devnull, os.O_RDONLY))
    if sys.stdout is None:
        sys.stdout = _ClosedStdout(os.fdopen(os.open(os.devnull, os.O_WRONLY), "wb"))
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", errors="backslashreplace")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a terminal may lack the script of a user's label or path
        sys.stdout.reconfigure(errors="backslashreplace")


class _ClosedStdout(io.TextIOWrapper):
    """Drops printed summaries, as Python does. Data, which commands write as bytes, must not be lost in silence."""

    @property
    def buffer(self) -> Any:
        return _ClosedBuffer()


class _ClosedBuffer(io.RawIOBase):
    def write(self, data: Any) -> int:
        raise OSError(errno.EBADF, "Standard output is closed, so the results have nowhere to go")
