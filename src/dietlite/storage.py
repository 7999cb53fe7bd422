"""Writing files so that a reader finds all of one or none of it."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yields a path at which to make a file or folder, and renames that to `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    stage = Path(tempfile.mkdtemp(prefix=f".{target.name}.", dir=target.parent))
    try:
        yield stage / "new"
        if target.is_dir():  # a rename cannot replace a folder that has contents
            target.rename(stage / "old")
        (stage / "new").replace(target)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def to_json(value: Any, indent: int | None = None) -> str:
    """JSON that keeps other scripts legible, and is valid UTF-8 even if a string holds a lone surrogate."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent)
    for separator in "\x85\u2028\u2029":  # some readers of JSON lines take these for line ends
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return text.encode("utf-8", "backslashreplace").decode("utf-8")


def write_text(path: Path, text: str) -> None:
    with staged(path) as draft:
        draft.write_text(text, "utf-8", newline="\n")


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
