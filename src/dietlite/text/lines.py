"""Bytes to lines of text, as editors on any system save them."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import Any

from dietlite.errors import DataError

_LONGEST_LINE = 10_000_000
_UNDECODED = re.compile("[\udc80-\udcff]")


def decode_lines(stream: Any, name: str) -> Iterator[str]:
    """Reads a buffered binary stream as UTF-8, or as UTF-16 if it begins with that byte order mark."""
    is_utf16 = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    lines = io.TextIOWrapper(stream, "utf-16" if is_utf16 else "utf-8", errors="surrogateescape")
    try:
        for number, line in enumerate(iter(lambda: lines.readline(_LONGEST_LINE + 1), ""), 1):
            if len(line) > _LONGEST_LINE:
                raise DataError(f"{name}, line {number}: it has over {_LONGEST_LINE:,} characters. Give a text a line.")
            if _UNDECODED.search(line):
                raise DataError(f"{name}, line {number}: this is not UTF-8 text. Save the file as UTF-8.")
            yield line.removesuffix("\n").removeprefix("\ufeff")  # joined files have a mark at each seam
    except UnicodeError as error:
        raise DataError(f"{name} begins as UTF-16, but does not go on so. Save the file as UTF-8.") from error
