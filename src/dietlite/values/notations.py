"""Dates and times of day that are written in digits, such as 15/03/2022 and 9:30."""

import re
from collections.abc import Iterator
from datetime import timedelta, timezone

from dietlite.values.clock import Clock
from dietlite.values.language import Language
from dietlite.values.numerals import Match

# What goes on with more digits is a code or a version.
_ALONE = r"(?<![\d/])(?<!\d\.){}(?![\d/])(?!\.\d)"
_FULL_DATE = re.compile(_ALONE.format(r"(?:(?<!\d-)|(?=\d+[/.]))(\d{1,4})([/.-])(\d\d?)\2(\d{1,4})(?!\2\d)"))
_SHORT_DATE = re.compile(_ALONE.format(r"(\d\d?)([/.])(\d\d?)"))
_SPACED_DATE = re.compile(r"(?<![\d.,/-])(?<!\d )(\d\d?) ([01]\d) ((?:19|20)\d\d)(?! ?\d)")
_YEAR_AND_MONTH = re.compile(r"(?<![\d/-])((?:19|20)\d\d)-(0[1-9]|1[0-2])(?![\d/-])")
_MONTH_AND_YEAR = re.compile(_ALONE.format(r"(0?[1-9]|1[0-2])/((?:19|20)\d\d)"))
_CLOCK = re.compile(r"(?<![\d:])(\d\d?)([:.])([0-5]\d)(?::([0-5]\d))?(?!\d|[:.]\d)")
_ISO_CLOCK = re.compile(r"(?<=\dT)(\d\d):([0-5]\d)(?::([0-5]\d)(?:\.\d{1,9})?)?(Z|[+-][01]\d:[0-5]\d)?")


def dates(text: str, language: Language) -> Iterator[Match]:
    """Dates, as (year, month, day) with None for what is not written."""
    for match in _FULL_DATE.finditer(text):
        first, _, second, third = match.groups()
        if len(first) == 4 and len(third) <= 2:
            yield Match("written_date", *match.span(), (int(first), int(second), int(third)))
        elif len(first) <= 2 and len(third) in (2, 4):
            yield Match("written_date", *match.span(), (_year(third), *_month_and_day(first, second, language)))
    for match in _SPACED_DATE.finditer(text):
        yield Match("written_date", *match.span(), (int(match[3]), *_month_and_day(match[1], match[2], language)))
    for match in _YEAR_AND_MONTH.finditer(text):
        yield Match("written_month", *match.span(), (int(match[1]), int(match[2]), None))
    for match in _SHORT_DATE.finditer(text):
        kind = "written_date" if match[2] == "/" else "dotted_date"  # which may as well be a price
        yield Match(kind, *match.span(), (None, *_month_and_day(match[1], match[3], language)))
    for match in _MONTH_AND_YEAR.finditer(text):
        yield Match("written_month", *match.span(), (int(match[2]), int(match[1]), None))


def _year(written: str) -> int:
    if len(written) == 4:
        return int(written)
    century = 2000 if int(written) < 50 else 1900
    return century + int(written)


def _month_and_day(first: str, second: str, language: Language) -> tuple[int, int]:
    """In the locale's order, unless only the other one makes a date."""
    if int(second) > 12 or (language.month_comes_first and int(first) <= 12):
        return int(first), int(second)
    return int(second), int(first)


def clocks(text: str, language: Language) -> Iterator[Match]:
    """Times of day."""
    for match in _ISO_CLOCK.finditer(text):
        if int(match[1]) < 24:
            zone = _offset(match[4]) if match[4] else None
            clock = Clock(int(match[1]), int(match[2]), int(match[3] or 0), _grain(match[3]), zone=zone)
            yield Match("iso_clock", match.start() - 1, match.end(), clock)
    for match in _CLOCK.finditer(text):
        hour, separator, minute, second = match.groups()
        if int(hour) <= 24:
            is_ambiguous = not hour.startswith("0") and int(hour) <= language.last_ambiguous_hour
            clock = Clock(int(hour), int(minute), int(second or 0), _grain(second), is_ambiguous)
            yield Match("written_clock" if separator == ":" else "bare_clock", *match.span(), clock)


def _grain(seconds: str | None) -> str:
    return "second" if seconds else "minute"


def _offset(written: str) -> timezone:
    if written == "Z":
        return timezone(timedelta())
    offset = timedelta(hours=int(written[1:3]), minutes=int(written[4:]))
    return timezone(-offset if written.startswith("-") else offset)
