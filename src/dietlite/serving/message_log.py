"""The log of messages and replies that `dietlite triage` reads."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock

from dietlite.errors import ConfigError
from dietlite.evaluation.review.messages import older_part
from dietlite.files import to_json
from dietlite.text.masking import mask

_LOCK_SECONDS = 1
_POLL_SECONDS = 0.001
_LINE_START = b'{"time": '


class MessageLog:
    """Appends JSON lines to a file, which any number of processes may share.

    At half of `megabytes` the file becomes FILE.1, in place of the one before. So the two stay within that size.
    """

    def __init__(self, path: Path, megabytes: int) -> None:
        self._path = path
        self._most_bytes = megabytes * 1_000_000 // 2
        self._lock = FileLock(path.with_name(f".{path.name}.lock"))

    def require_writable(self) -> None:
        """Makes the file, so that a wrong path is told when the server starts."""
        if self._path.exists() and not self._path.is_file():
            raise ConfigError(f"{self._path} is not a plain file. Give --message-log one, such as messages.jsonl.")
        try:
            for path in (self._path, older_part(self._path)):
                _require_no_other_file(path)
            self.append([])
        except OSError as error:
            raise ConfigError(f"Cannot write {self._path}: {error}. Choose another --message-log.") from error

    def append(self, rows: Iterable[Mapping[str, Any]]) -> None:
        """Writes a line for each row. Raises `OSError` if it cannot."""
        lines = [to_json(row).encode() + b"\n" for row in rows]
        with self._lock.acquire(timeout=_LOCK_SECONDS, poll_interval=_POLL_SECONDS):
            while lines := self._fill(lines):
                self._path.replace(older_part(self._path))

    def _fill(self, lines: list[bytes]) -> list[bytes]:
        """Writes lines until the file is full, and returns the rest. An empty file takes one line of any size."""
        # It is opened anew each time, as another worker may have renamed it.
        with open(self._path, "a+b", opener=_open_privately) as file:
            size = _end_last_line(file)
            for index, line in enumerate(lines):
                if size and size + len(line) > self._most_bytes:
                    return lines[index:]
                size += file.write(line)
        return []


def masked(reply: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of a reply with stand-ins for what is private, in its text and in all that quotes it."""
    text = reply["text"]
    masked_text = mask(text)

    def mask_entity(entity: dict[str, Any]) -> dict[str, Any]:
        span = slice(entity["start"], entity["end"])
        stand_in = masked_text[span]
        if stand_in == text[span]:
            return entity
        # A worked-out value, such as a phone number without its spaces, would give away the same.
        hidden = {"value": stand_in, "text": stand_in, "resolved": stand_in, "additional_info": {"value": stand_in}}
        return {key: hidden.get(key, value) for key, value in entity.items()}

    def mask_entities(owner: Mapping[str, Any]) -> dict[str, Any]:
        return {**owner, "entities": [mask_entity(entity) for entity in owner["entities"]]}

    copy = mask_entities(reply) | {"text": masked_text}
    if "parts" in reply:
        copy["parts"] = [mask_entities(part) for part in reply["parts"]]
    return copy


def _require_no_other_file(path: Path) -> None:
    """The log would add lines to a file of the user's, and in time replace it."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        first, second = file.readline(), file.readline()  # a log that was shortened may begin within a line
    if not (_LINE_START.startswith(first[: len(_LINE_START)]) or second.startswith(_LINE_START)):
        raise ConfigError(f"{path} is no message log, and is kept. Choose another --message-log.")


def _open_privately(path: str, flags: int) -> int:
    """Opens the log so that only the server's user may read it."""
    return os.open(path, flags, 0o600)


def _end_last_line(file: BinaryIO) -> int:
    """Ends a line that a full disk or a kill has cut short, so that it spoils no other. Returns the file's size."""
    size = file.seek(0, os.SEEK_END)
    if size:
        file.seek(-1, os.SEEK_END)
        if file.read(1) != b"\n":
            size += file.write(b"\n")
    return size
