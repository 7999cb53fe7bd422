"""Word vectors in the text format of GloVe, word2vec and fastText. A file is parsed once, and mapped from then on."""

import gzip
import json
import logging
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from io import BufferedIOBase
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from dietlite.data.download import cache_folder
from dietlite.errors import DataError
from dietlite.features.vectors import WordVectors
from dietlite.storage import sha256_of, staged, to_json, write_text
from dietlite.text.lines import decode_lines

log = logging.getLogger(__name__)

_HEADER = re.compile(r"(\d+)[ \t]+(\d+)")  # word2vec's and fastText's: the count of words, and the width
_GAP = re.compile("[ \t]+")  # other kinds of space are parts of words
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?(e[-+]?\d+)?")


def tables_folder() -> Path:
    return cache_folder() / "vectors"


def read_vectors(path: Path, member: str | None = None) -> WordVectors:
    """`path` may be packed with gzip or zip. `member` picks one of several files in a zip archive."""
    path = path.expanduser()
    try:
        table = tables_folder() / f"{sha256_of(path)}-{zlib.crc32((member or '').encode()):x}.float16"
        with suppress(OSError, ValueError, KeyError, TypeError):  # not parsed yet, or damaged since
            return _mapped(path.name, table)
        with ExitStack() as stack:
            return _parse(path.name, _rows(decode_lines(_open(path, member, stack), str(path)), path), table)
    except (OSError, EOFError, KeyError, zipfile.BadZipFile, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"Cannot read {path}: {reason}. Expected a whole text file of word vectors.") from error


def _mapped(name: str, table: Path) -> WordVectors:
    index = json.loads(table.with_suffix(".json").read_bytes())
    return WordVectors(
        name, index["words"], np.memmap(table, np.float16, "r", 0, (len(index["words"]), index["width"]))
    )


def _parse(name: str, rows: Iterable[tuple[str, NDArray[np.float16]]], table: Path) -> WordVectors:
    try:
        table.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=table.parent).close()
    except OSError as error:
        log.warning("Cannot use the cache %s: %s. The vectors are held in memory.", table.parent, error.strerror)
        return WordVectors(name, *zip(*rows, strict=True))
    words = []
    with staged(table) as draft, draft.open("wb") as out:
        for word, row in rows:
            words.append(word)
            out.write(row.tobytes())
    write_text(table.with_suffix(".json"), to_json({"width": len(row), "words": words}))
    return _mapped(name, table)


def _open(path: Path, member: str | None, stack: ExitStack) -> IO[bytes] | BufferedIOBase:
    if path.suffix.lower() in (".bin", ".ftz", ".kv"):
        raise DataError(f"{path} is named like a binary model. Give its vectors as text, such as a .vec or .txt file.")
    if path.suffix.lower() != ".zip":
        return stack.enter_context(gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb"))
    archive = stack.enter_context(zipfile.ZipFile(path))
    if not member and len(names := archive.namelist()) != 1:
        raise DataError(f"{path} holds {len(names)} files: {', '.join(names[:10])}. Unpack the one to use.")
    return stack.enter_context(archive.open(member or names[0]))


def _rows(lines: Iterable[str], path: Path) -> Iterator[tuple[str, NDArray[np.float16]]]:
    announced, count, width = None, 0, 0
    for number, line in enumerate((line.rstrip(" \t") for line in lines), 1):
        if not width and (header := _HEADER.fullmatch(line.lstrip())):
            announced, width = int(header[1]), int(header[2])
        elif line:
            parts = _GAP.split(line) if "\t" in line or "  " in line else line.split(" ")
            width, count = width or len(parts) - 1, count + 1
            yield _row(parts, width, f"{path}, line {number}")
    if not count:
        raise DataError(f"{path} holds no vectors.")
    if announced not in (None, count):
        log.warning("The first line of %s announces %d words, but %d follow. Is it cut off?", path, announced, count)


def _row(parts: list[str], width: int, place: str) -> tuple[str, NDArray[Any]]:
    """Some tables have words with spaces in them, so the numbers are counted from the end."""
    word, values = parts[: len(parts) - width], parts[len(parts) - width :]
    if not 0 < width < len(parts) or (len(word) > 1 and all(map(_NUMBER.fullmatch, word[1:]))):
        raise DataError(f"{place}: expected a word and {width or 'its'} numbers, found {len(parts) - 1} after it.")
    try:
        row = np.array(values, np.float32)
    except ValueError as error:
        raise DataError(f"{place}: expected a word and then numbers, with spaces between: {error}.") from error
    if not (np.abs(row) <= np.finfo(np.float16).max).all():
        raise DataError(f"{place}: a value is not finite, or is beyond ±65,504.")
    return " ".join(word), row.astype(np.float16)
