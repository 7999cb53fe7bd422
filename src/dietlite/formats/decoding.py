"""A file's bytes to text."""

import codecs
import re
from pathlib import Path

from dietlite.errors import DataError
from dietlite.limits import FILE_BYTES

_CANDIDATES = ("utf-8", "cp1252")  # tried in this order
_PREVIEW_BYTES = 5_000_000
_ADVICE = "Save the file as UTF-8, or name its encoding with --encoding or dataset.encoding="


def read_bytes(path: Path) -> bytes:
    """Returns a file's content. Raises `DataError` if it is over the limit."""
    content = _read_up_to(path, FILE_BYTES + 1)
    if len(content) > FILE_BYTES:
        raise DataError(f"it is larger than the limit of {FILE_BYTES // 10**6} MB. Split it into a folder of files")
    return content


def preview(path: Path) -> str:
    """Returns enough of a file's text to tell its format, whatever its encoding."""
    text, _, _ = _to_text(_read_up_to(path, _PREVIEW_BYTES), ("utf-8", "latin-1"))
    return plain_line_ends(text.replace("\0", ""))


def decode(content: bytes, encoding: str | None) -> tuple[str, str | None]:
    """Returns the text, and a warning if its encoding is a guess. A byte order mark counts more than `encoding`."""
    candidates = (_standard_name(encoding),) if encoding else _CANDIDATES
    text, used, marked = _to_text(content, candidates)
    expected = (marked,) if marked else candidates
    if text and used not in expected:
        raise DataError(f"it is not {expected[0].upper()} text. {_ADVICE}")
    if text.count("\0") > len(text) / 10:
        raise DataError(f"this is not text, or it is UTF-16 without a byte order mark. {_ADVICE}")
    warning = _describe_guess(plain_line_ends(text)) if text and used != expected[0] else None
    return re.sub("(^|[\r\n])\ufeff", r"\1", text), warning  # joined files have a mark at each seam


def plain_line_ends(text: str) -> str:
    """Returns `text` with `\\n` for every kind of line end."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _to_text(content: bytes, candidates: tuple[str, ...]) -> tuple[str, str | None, str | None]:
    """Returns the text, the encoding that gave it, and the encoding that a byte order mark names.

    This library takes the first candidate that fits. Those that score the candidates misread short, valid UTF-8.
    """
    from bs4.dammit import UnicodeDammit  # takes a while, and prediction has no need of it

    if content in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE):  # for empty text, the library logs a false alarm
        return "", None, None
    found = UnicodeDammit(content, user_encodings=list(candidates))
    used = None if found.contains_replacement_characters else found.original_encoding
    return found.unicode_markup or "", used, found.detector.sniffed_encoding


def _standard_name(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise DataError(f"there is no text encoding {encoding!r}. Try one such as cp1251 or shift_jis") from None
    return codecs.lookup(encoding).name


def _describe_guess(text: str) -> str:
    """Shows the first and the last place that depend on the guess, since a file may have been joined from two."""
    positions = [position for position, character in enumerate(text) if not character.isascii()]
    samples = {}
    for position in (positions[-1], positions[0]):
        line = text.count("\n", 0, position) + 1
        samples[line] = f"{text[max(position - 12, 0) : position + 12]!r} in line {line}"
    shown = " and ".join(samples[line] for line in sorted(samples))
    return f"not UTF-8, so it is read as Windows-1252, which gives {shown}. If that is wrong: {_ADVICE}"


def _read_up_to(path: Path, size: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise DataError(f"cannot open it: {error.strerror}") from error
