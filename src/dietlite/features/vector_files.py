"""Word vectors in the text format of GloVe, word2vec and fastText. A file is parsed once, and mapped from then on."""

import gzip
import hashlib
import json
import logging
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from io import BufferedIOBase
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from dietlite.data.download import cache_folder
from dietlite.errors import DataError
from dietlite.features.vectors import WordVectors
from dietlite.files import sha256_of, staged, to_json, write_text
from dietlite.text.lines import decode_lines

log = logging.getLogger(__name__)

TABLES_FILES = r"[0-9a-f]{64}-[0-9a-f]{1,8}\.(float16|json)"  # the names that `dietlite cache clear` deletes

_HEADER = re.compile(r"(\d+)[ \t]+(\d+)")  # word2vec's and fastText's: the count of words, and the width
_GAP = re.compile("[ \t]+")  # other kinds of space are parts of words
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?(e[-+]?\d+)?")


def tables_folder() -> Path:
    """Where parsed tables are cached. Each has its numbers in a .float16 file, and its words in a .json file."""
    return cache_folder() / "vectors"


def read_vectors(path: Path, member: str | None = None) -> WordVectors:
    """Reads a file of word vectors, which may be packed with gzip or zip. `member` picks a file of a zip archive."""
    path = path.expanduser()
    try:
        table = tables_folder() / f"{sha256_of(path)}-{zlib.crc32((member or '').encode()):x}.float16"
        cached = _cached(path.name, table)
        if cached:
            return cached
        with ExitStack() as stack:
            lines = decode_lines(_open(path, member, stack), str(path))
            return _parse(path.name, _rows(lines, path), table)
    except (OSError, EOFError, KeyError, zipfile.BadZipFile, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"Cannot read {path}: {reason}. Expected a whole text file of word vectors.") from error


def _cached(name: str, table: Path) -> WordVectors | None:
    """The parsed table from the cache. None if it is not there, or may be incomplete."""
    try:
        index = json.loads(table.with_suffix(".json").read_bytes())
        if "sha256" not in index:  # an earlier release wrote it
            return None
        if index["sha256"] == _checksum(table, index["words"], index["width"]):
            return _mapped(name, table, index["words"], index["width"])
    except OSError:
        return None
    except (ValueError, KeyError, TypeError):
        pass
    log.warning("The cached copy of %s is damaged, so the file is read again.", name)
    return None


def _checksum(table: Path, words: list[str], width: int) -> str:
    return hashlib.sha256(json.dumps([sha256_of(table), words, width]).encode()).hexdigest()


def _mapped(name: str, table: Path, words: list[str], width: int) -> WordVectors:
    return WordVectors(name, words, np.memmap(table, np.float16, "r", shape=(len(words), width)))


def _parse(name: str, rows: Iterable[tuple[str, NDArray[np.float16]]], table: Path) -> WordVectors:
    try:
        table.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=table.parent).close()
    except OSError as error:
        log.warning("Cannot use the cache %s: %s. The vectors are held in memory.", table.parent, error.strerror)
        return WordVectors(name, *zip(*rows, strict=True))
    words = []
    with staged(table) as draft:
        with draft.open("wb") as out:
            for word, row in rows:
                words.append(word)
                out.write(row.tobytes())
        width = len(row)
        index = {"width": width, "words": words, "sha256": _checksum(draft, words, width)}
    write_text(table.with_suffix(".json"), to_json(index))
    return _mapped(name, table, words, width)


def _open(path: Path, member: str | None, stack: ExitStack) -> IO[bytes] | BufferedIOBase:
    suffix = path.suffix.lower()
    if suffix in (".bin", ".ftz", ".kv"):
        raise DataError(f"{path} is named like a binary model. Give its vectors as text, such as a .vec or .txt file.")
    if suffix == ".gz":
        return stack.enter_context(gzip.open(path))
    if suffix != ".zip":
        return stack.enter_context(path.open("rb"))
    archive = stack.enter_context(zipfile.ZipFile(path))
    names = archive.namelist()
    if not member and len(names) != 1:
        raise DataError(f"{path} holds {len(names)} files: {', '.join(names[:10])}. Unpack the one to use.")
    return stack.enter_context(archive.open(member or names[0]))


def _rows(lines: Iterable[str], path: Path) -> Iterator[tuple[str, NDArray[np.float16]]]:
    announced = None
    count = 0
    width = 0
    for number, line in enumerate((line.rstrip(" \t") for line in lines), 1):
        if not width and (header := _HEADER.fullmatch(line.lstrip())):
            announced = int(header[1])
            width = int(header[2])
        elif line:
            parts = _split(line)
            width = width or len(parts) - 1
            count += 1
            yield _row(parts, width, f"{path}, line {number}")
    if not count:
        raise DataError(f"{path} holds no vectors.")
    if announced not in (None, count):
        log.warning("The first line of %s announces %d words, but %d follow. Is it cut off?", path, announced, count)


def _split(line: str) -> list[str]:
    if "\t" in line or "  " in line:
        return _GAP.split(line)
    return line.split(" ")  # several times faster


def _row(parts: list[str], width: int, place: str) -> tuple[str, NDArray[Any]]:
    """Parses a line. Some words have spaces in them, so the numbers are counted from the end."""
    word = parts[: len(parts) - width]
    values = parts[len(parts) - width :]
    has_too_many = len(word) > 1 and all(map(_NUMBER.fullmatch, word[1:]))
    if has_too_many or not 0 < width < len(parts):
        raise DataError(f"{place}: expected a word and {width or 'its'} numbers, found {len(parts) - 1} after it.")
    try:
        row = np.array(values, np.float32)
    except ValueError as error:
        raise DataError(f"{place}: expected a word and then numbers, with spaces between: {error}.") from error
    if not (np.abs(row) <= np.finfo(np.float16).max).all():
        raise DataError(f"{place}: a value is not finite, or is beyond ±65,504.")
    return " ".join(word), row.astype(np.float16)
