"""Users' regular expressions, held to limits of size and time."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import regex

from dietlite.errors import DataError
from dietlite.limits import REGEX_SECONDS, REGEX_SIZE

# Only the library's own parser knows all of its syntax, such as verbose mode and comments. It has no public name.
_parser: Any = regex._regex_core
_FOLDED_LETTERS = 300  # what full case folding may add to a class, such as "ss" for "ß"


def compile_regex(pattern: str, ignore_case: bool = False) -> regex.Pattern[str]:
    """Compiles a user's pattern. Raises `DataError` if it is too large or not valid."""
    flags = regex.IGNORECASE if ignore_case else 0
    regex_size(pattern, flags)
    with _faults_of(pattern):
        return regex.compile(pattern, flags)


def regex_size(pattern: str, flags: int = 0) -> int:
    """Counts a pattern's elements with its repeats written out. Raises `DataError` if they are over the limit.

    The library writes repeats out when it compiles, so a few characters could fill the memory.
    """
    size = len(pattern)
    if size <= REGEX_SIZE:
        with _faults_of(pattern):
            tree, info = _parse(pattern, flags)
            size = _unrolled_size(tree) * (1 + len(info.group_calls))  # a call such as (?1) may copy its group
            size += info.group_count**2 // 100  # the time to compile grows with the square of the groups
    if size > REGEX_SIZE:
        raise DataError(
            f"the regex {pattern[:60]!r} has over {REGEX_SIZE:,} characters when its repeats are written out. "
            "Lower the counts, or make a lookup table of its alternatives"
        )
    return size


def find_spans(pattern: regex.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each match that is not blank. Raises `DataError` if the search takes too long."""
    try:
        for match in pattern.finditer(text, timeout=REGEX_SECONDS):
            if match[0].strip():
                yield match.span()
    except (TimeoutError, MemoryError):  # a pattern that calls itself forever ends in the latter
        raise DataError(
            f"The regex {pattern.pattern[:60]!r} took over {REGEX_SECONDS:g} s on {text[:60]!r}. "
            "Rewrite it without a repeat inside a repeat, such as (a|aa)+."
        ) from None


@contextmanager
def _faults_of(pattern: str) -> Iterator[None]:
    try:
        yield
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        raise DataError(f"{pattern[:60]!r} is not a regular expression: {error}") from error


def _parse(pattern: str, flags: int) -> tuple[Any, Any]:
    """Takes the first steps of `regex.compile`, and returns the syntax tree and the parser's notes."""
    source = _parser.Source(pattern)
    info = _parser.Info(flags, source.char_type)
    info.guess_encoding = regex.UNICODE
    source.ignore_space = bool(info.flags & regex.VERBOSE)
    source.use_unicode_space(bool(info.flags & regex.VERSION1))
    try:
        tree = _parser._parse_pattern(source, info)
    except _parser._UnscopedFlagSet:  # a flag in the pattern applies to all of it
        return _parse(pattern, info.global_flags)
    tree.fix_groups(pattern, False, False)
    return tree, info


def _unrolled_size(node: Any) -> int:
    """A repeat becomes a copy for each time that it must match, and one more for the rest."""
    if isinstance(node, list | tuple):
        return sum(_unrolled_size(item) for item in node)
    if not isinstance(node, _parser.RegexBase):
        return 0
    parts = [value for name, value in vars(node).items() if name != "_key"]
    size = max(_unrolled_size(parts), len(getattr(node, "characters", ())), 1)
    if isinstance(node, _parser.Range | _parser.SetBase) and node.case_flags == _parser.FULLIGNORECASE:
        size += _FOLDED_LETTERS
    return size * (getattr(node, "min_count", 0) + 1)
