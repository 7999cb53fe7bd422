"""Writing files so that a reader finds all of one or none of it."""

import errno
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dietlite.errors import ConfigError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yields a path at which to make a file or folder, and renames that to `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    stage = Path(tempfile.mkdtemp(prefix=f".{target.name}.", dir=target.parent))
    draft = stage / "new"
    old = stage / "old"
    try:
        yield draft
        for path in (draft, *draft.rglob("*")):
            _flush(path)
        if target.is_dir():  # a rename cannot replace a folder that has contents
            target.rename(old)
        draft.replace(target)
    except OSError as error:
        if error.errno in NO_ROOM:  # a failed write names no file
            raise OSError(error.errno, error.strerror, str(target)) from error
        raise
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
        shutil.rmtree(stage, ignore_errors=True)


def _flush(path: Path) -> None:
    """A network's disk may say only now that it is full, and after a power cut the new name could be empty."""
    if path.is_file():
        with path.open("rb+") as file:
            os.fsync(file.fileno())


def require_writable(folder: Path, option: str = "--out") -> None:
    """Raises unless files can be made in `folder`, so that no work is done in vain. It leaves nothing behind."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    try:
        with tempfile.TemporaryDirectory(prefix=".", dir=existing) as trial:
            Path(trial, "trial").write_bytes(b"\0")  # a full disk may still have room for a folder
    except OSError as error:
        raise ConfigError(f"Cannot write in {existing}: {error.strerror}. Choose another {option}.") from error


def remove_drafts(target: Path) -> None:
    """Removes what was left when a process was killed while it wrote `target`. No other may be writing it."""
    for stage in target.parent.glob(f".{target.name}.{'?' * 8}/"):
        shutil.rmtree(stage, ignore_errors=True)


def to_json(value: Any, indent: int | None = None) -> str:
    """JSON that keeps other scripts legible, and is valid UTF-8 even if a string holds a lone surrogate."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent)
    for separator in "\x85\u2028\u2029":  # some readers of JSON lines take these for line ends
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return text.encode("utf-8", "backslashreplace").decode("utf-8")


def write_text(path: Path, text: str) -> None:
    """Replaces the file as a whole, in UTF-8."""
    with staged(path) as draft:
        draft.write_text(text, "utf-8", newline="\n")


def megabytes_in(folder: Path) -> float:
    """The size of all files below `folder`."""
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def sha256_of(path: Path) -> str:
    """The file's checksum, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
