"""A file's bytes to text."""

import codecs
import re
from pathlib import Path

from dietlite.data.limits import FILE_BYTES
from dietlite.errors import DataError

_MARKS = {
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),  # first: it begins as UTF-16's does
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "utf-8": (codecs.BOM_UTF8,),
}
# What UTF-8, other alphabets and other Latin code pages turn into when they are read as Windows-1252.
_NOT_WESTERN = re.compile(
    r"[\ufffdƒˆ˜¸¯¨¤¦¬]|[ÂÃâ][^\x00-\x7f\xa0]|[À-ÿ]{4}|[^\x00-\x7f]{6}|[a-z][ŠŽŸŒ¹³±¾¼¿‚‡‰][a-z]|[a-z]Ž"
)
_PREVIEW_BYTES = 5_000_000
_ADVICE = "Save the file as UTF-8, or name its encoding with --encoding or dataset.encoding="


def read_bytes(path: Path) -> bytes:
    if len(content := _read_up_to(path, FILE_BYTES + 1)) > FILE_BYTES:
        raise DataError(f"it is larger than the limit of {FILE_BYTES // 10**6} MB. Split it into a folder of files")
    return content


def preview(path: Path) -> str:
    """Enough of a file's text to tell its format, whatever its encoding."""
    content = _read_up_to(path, _PREVIEW_BYTES)
    return _plain_lines(content.decode(_marked(content) or "utf-8", "replace").replace("\0", ""))


def decode(content: bytes, encoding: str | None) -> tuple[str, str | None]:
    """The text, and a warning if its encoding had to be guessed. A byte order mark counts more than `encoding`."""
    encoding, warning = _marked(content) or encoding, None
    try:
        text = content.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        line = len(content[: error.start + 1].splitlines())
        text = content.decode("cp1252", "replace")
        if encoding or _NOT_WESTERN.search(text):
            raise DataError(f"line {line} is not {(encoding or 'utf-8').upper()} text. {_ADVICE}") from None
        sample = text[max(error.start - 12, 0) : error.start + 12]
        warning = f"not UTF-8, so it is read as Windows-1252. Does {sample!r} in line {line} look right? {_ADVICE}"
    except (LookupError, UnicodeError):
        raise DataError(f"there is no text encoding {encoding!r}. Try one such as cp1251 or shift_jis") from None
    if text.count("\0") > len(text) / 10:
        raise DataError(f"this is not text, or it is UTF-16 without a byte order mark. {_ADVICE}")
    return _plain_lines(text), warning


def _read_up_to(path: Path, size: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise DataError(f"cannot open it: {error.strerror}") from error


def _marked(content: bytes) -> str | None:
    return next((name for name, marks in _MARKS.items() if content.startswith(marks)), None)


def _plain_lines(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n")  # joined files have a mark at each seam
