"""Users' regular expressions, held to limits of size and time."""

import re
from collections.abc import Iterator

import regex

from dietlite.data.limits import REGEX_SECONDS, REGEX_SIZE
from dietlite.errors import DataError

_PIECE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{(?P<least>\d+)(?:,\d*)?\}|.", re.DOTALL)


def compile_regex(pattern: str, ignore_case: bool = False) -> regex.Pattern[str]:
    if len(pattern) > REGEX_SIZE or _written_out(pattern) > REGEX_SIZE:
        raise DataError(
            f"the regex {pattern[:60]!r} has over {REGEX_SIZE:,} characters when its repeats are written out. "
            "Lower the counts, or make a lookup table of its alternatives"
        )
    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        raise DataError(f"{pattern[:60]!r} is not a regular expression: {error}") from error


def find_spans(pattern: regex.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
    try:
        yield from (match.span() for match in pattern.finditer(text, timeout=REGEX_SECONDS) if match[0].strip())
    except TimeoutError:
        raise DataError(
            f"The regex {pattern.pattern[:60]!r} took over {REGEX_SECONDS:g} s on {text[:60]!r}. "
            "Rewrite it without a repeat inside a repeat, such as (a|aa)+."
        ) from None


def _written_out(pattern: str) -> int:
    """The library unrolls `x{n}` when it compiles, so a few characters could fill the memory."""
    groups, last = [0], 0  # the size of each open group so far, and of the piece that a count would repeat
    for piece in _PIECE.finditer(pattern):
        if piece[0] == "(":
            groups.append(0)
        elif piece["least"]:
            groups[-1] += last * (max(int(piece["least"][:12]), 1) - 1)
        else:
            last = groups.pop() if piece[0] == ")" and len(groups) > 1 else 1
            groups[-1] += last
    return sum(groups)
