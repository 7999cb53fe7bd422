"""A file's bytes to text."""

import codecs
import json
import re
from contextlib import suppress
from pathlib import Path

from dietlite.errors import DataError
from dietlite.limits import FILE_BYTES

_PREVIEW_BYTES = 5_000_000
_JUDGED_BYTES = 16_000  # chardet scores no more than about this much
_ADVICE = "Save the file as UTF-8, or name its encoding with --encoding or dataset.encoding="


def read_bytes(path: Path) -> bytes:
    """Returns a file's content. Raises `DataError` if it is over the limit."""
    content = _read_up_to(path, FILE_BYTES + 1)
    if len(content) > FILE_BYTES:
        raise DataError(f"it is larger than the limit of {FILE_BYTES // 10**6} MB. Split it into a folder of files")
    return content


def preview(path: Path) -> str:
    """Returns enough of a file's text to tell its format. What is not Unicode is read as Latin-1, which keeps ASCII."""
    content = _read_up_to(path, _PREVIEW_BYTES)
    text = content.decode("latin-1")
    with suppress(UnicodeError):
        text = codecs.getincrementaldecoder(json.detect_encoding(content))().decode(content)
    return plain_line_ends(text.replace("\0", ""))


def decode(content: bytes, encoding: str | None) -> tuple[str, str | None]:
    """Returns the text, and a warning if it is not read as was asked, or its encoding is a guess."""
    named = _standard_name(encoding) if encoding else None
    used = _encoding_of(content, named)
    try:
        text = content.decode(used)
    except UnicodeError:
        raise DataError(f"it is not {used.upper().removesuffix('-SIG')} text. {_ADVICE}") from None
    if text.count("\0") > len(text) / 10:
        raise DataError(f"this is not text. {_ADVICE}")
    warning = None
    if named and not named.startswith("utf") and used.startswith("utf"):
        warning = f"it is sound {used.upper().removesuffix('-SIG')}, and is read as that, not as {encoding}"
    elif not named and not used.startswith("utf"):
        warning = _describe_guess(plain_line_ends(text), used)
    return re.sub("(^|[\r\n])\ufeff", r"\1", text), warning  # joined files have a mark at each seam


def plain_line_ends(text: str) -> str:
    """Returns `text` with `\\n` for every kind of line end."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _encoding_of(content: bytes, named: str | None) -> str:
    """Chooses the encoding. A byte order mark and valid UTF-8 outrank the named one: a folder's files may differ."""
    unicode = json.detect_encoding(content)
    if unicode != "utf-8":
        return unicode
    with suppress(UnicodeError):
        is_ascii = content.decode().isascii()
        return named if named and is_ascii else "utf-8"
    if named:
        return named

    import chardet  # takes a while, and most files have no need of it

    if len(content) > _JUDGED_BYTES:
        content = b"".join(line for line in content.splitlines(keepends=True) if not line.isascii())
    found = chardet.detect(
        content,
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC,  # what Excel and editors write
        exclude_encodings=["shift_jis_2004"],  # Windows's cp932 then wins, in which a backslash is no yen sign
        max_bytes=len(content),
        prefer_superset=True,
        compat_names=False,
    )
    return found["encoding"] or "utf-8"


def _standard_name(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise DataError(f"there is no text encoding {encoding!r}. Try one such as cp1251 or shift_jis") from None
    return codecs.lookup(encoding).name


def _describe_guess(text: str, encoding: str) -> str:
    """Shows the first and the last place that depend on the guess, since a file may have been joined from two."""
    plain = "".join(map(chr, range(128)))
    samples = {}
    for position in (len(text.rstrip(plain)) - 1, len(text) - len(text.lstrip(plain))):
        line = text.count("\n", 0, position) + 1
        samples[line] = f"{text[max(position - 12, 0) : position + 12]!r} in line {line}"
    shown = " and ".join(samples[line] for line in sorted(samples))
    return f"not UTF-8, so it is read as {encoding}, which gives {shown}. If that is wrong: {_ADVICE}"


def _read_up_to(path: Path, size: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise DataError(f"cannot open it: {error.strerror}") from error
