"""Users' regular expressions, held to limits of size and time."""

import re
from collections.abc import Iterator

import regex

from dietlite.errors import DataError
from dietlite.limits import REGEX_SECONDS, REGEX_SIZE

_ELEMENT = re.compile(
    r"""
    \\.                               # an escape
    | \[ \^? \]? (?:\\.|[^\]\\])* \]  # a character class
    | \{ (?P<least>\d+) (?:,\d*)? \}  # a count of repeats
    | .
    """,
    re.DOTALL | re.VERBOSE,
)
_MOST_DIGITS = 12  # of a count; that many are far over the limit already


def compile_regex(pattern: str, ignore_case: bool = False) -> regex.Pattern[str]:
    """Compiles a user's pattern. Raises `DataError` if it is too large or not valid."""
    if len(pattern) > REGEX_SIZE or _unrolled_size(pattern) > REGEX_SIZE:
        raise DataError(
            f"the regex {pattern[:60]!r} has over {REGEX_SIZE:,} characters when its repeats are written out. "
            "Lower the counts, or make a lookup table of its alternatives"
        )
    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        raise DataError(f"{pattern[:60]!r} is not a regular expression: {error}") from error


def find_spans(pattern: regex.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each match that is not blank. Raises `DataError` if the search takes too long."""
    try:
        for match in pattern.finditer(text, timeout=REGEX_SECONDS):
            if match[0].strip():
                yield match.span()
    except TimeoutError:
        raise DataError(
            f"The regex {pattern.pattern[:60]!r} took over {REGEX_SECONDS:g} s on {text[:60]!r}. "
            "Rewrite it without a repeat inside a repeat, such as (a|aa)+."
        ) from None


def _unrolled_size(pattern: str) -> int:
    """Counts the pattern's elements with each `x{n}` written out.

    The regex library unrolls such repeats when it compiles, so a few characters could fill the memory.
    """
    open_groups = [0]  # the size of each so far
    last_size = 0  # of the element or group that a count would repeat
    for element in _ELEMENT.finditer(pattern):
        if element[0] == "(":
            open_groups.append(0)
        elif element["least"]:
            repeats = max(int(element["least"][:_MOST_DIGITS]), 1)
            open_groups[-1] += last_size * (repeats - 1)
        else:
            closes_group = element[0] == ")" and len(open_groups) > 1
            last_size = open_groups.pop() if closes_group else 1
            open_groups[-1] += last_size
    return sum(open_groups)
