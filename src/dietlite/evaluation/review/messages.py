"""Reads a log of messages: the server's own, a text on each line, or any file of examples."""

import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dietlite.errors import ConfigError, DataError, some_of
from dietlite.formats.columns import Columns
from dietlite.text.lines import decode_lines

log = logging.getLogger(__name__)

_SERVER_LINE = re.compile(rb'\{"time": "[^"]*", "model_id": ')


class Message(NamedTuple):
    """What someone wrote, and the entity types that the bot had just asked for."""

    text: str
    expect: tuple[str, ...] = ()


def older_part(path: Path) -> Path:
    """Where the server keeps the earlier half of its log."""
    return path.with_name(f"{path.name}.1")


def read_log(path: Path, encoding: str | None = None, columns: Columns | None = None) -> Iterator[Message]:
    """The messages of a file or folder. Labels are passed over. The server's log comes with its older part."""
    from dietlite import formats  # takes a while, and the server has no need of it

    is_servers = is_server_log(path) or is_server_log(older_part(path))
    is_lines = path.is_file() and (path.suffix.lower() == ".txt" or not formats.has_known_ending(path))
    if not is_servers and not is_lines:
        for record in formats.read_messages(path, encoding, columns):
            yield Message(record.example.text, record.example.expect)
    elif encoding or columns:
        raise ConfigError("--columns and --encoding are for a LOG such as .csv. Lines and the server's log are UTF-8.")
    elif is_servers:
        for part in filter(Path.is_file, (older_part(path), path)):
            yield from _read_servers(part)
    else:
        with path.open("rb") as file:
            yield from map(Message, decode_lines(file, str(path)))


def is_server_log(path: Path) -> bool:
    """The second line counts too, as a part that was cut from a log may begin in the middle of one."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return any(_SERVER_LINE.match(file.readline()) for _ in range(2))


def _read_servers(path: Path) -> Iterator[Message]:
    """A line may be cut short, since the server may be writing it, or have been killed while it did."""
    damaged = []
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield _to_message(line)
            except (DataError, ValueError, KeyError, TypeError):
                damaged.append(number)
    if damaged:
        log.warning("%s has damaged lines, which are left out: %s.", path, some_of(damaged))


def _to_message(line: bytes) -> Message:
    row = json.loads(line)
    if not isinstance(row["text"], str):
        raise DataError("expected a text")
    return Message(row["text"], tuple(row.get("expect", ())))
