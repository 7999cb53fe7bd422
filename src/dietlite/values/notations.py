"""Dates, times of day and offsets from UTC that are written in digits, such as 15/03/2022, 9:30 and UTC+1."""

import re
from collections.abc import Iterator
from datetime import timedelta, timezone
from typing import NamedTuple

from dietlite.values.language import Language
from dietlite.values.numerals import Match

# What goes on with more digits is a code or a version.
_ALONE = r"(?<!\d)(?<!\d[./])(?<![^.]/){}(?![\d/])(?!\.\d)"
_FULL_DATE = re.compile(_ALONE.format(r"(?:(?<!\d-)|(?=\d+[/.]))(\d{1,4})([/.-])(\d\d?)\2(\d{1,4})(?!\2\d)"))
_SHORT_DATE = re.compile(_ALONE.format(r"(\d\d?)([/.])(\d\d?)"))
_SPACED_DATE = re.compile(r"(?<![\d.,/-])(?<!\d )(\d\d?) ([01]?\d) ((?:19|20)\d\d)(?! ?\d)")
_LOOSE_DATE = re.compile(r"(?<![\d.,/-])(?<!\d )(\d\d?)([ -])([01]?\d)(?:\2(\d\d))?(?![ -]?\d)")
_YEAR_AND_MONTH = re.compile(r"(?<![\d/-])((?:19|20)\d\d)[-/](0[1-9]|1[0-2])(?![\d/-])")
_MONTH_AND_YEAR = re.compile(_ALONE.format(r"(0?[1-9]|1[0-2])/((?:19|20)\d\d)"))
_FIRST_FIELD = re.compile(r"\d+\.?")
_CLOCK = re.compile(r"(?<![\d:])(\d\d?)([:.])([0-5]\d)(?::([0-5]\d))?(?!\d|[:.]\d)")
_ISO_CLOCK = re.compile(r"(?<=\d)T([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.\d{1,9})?)?")
_OFFSET = r"(?P<sign>[-+−–]|plus|minus) ?(?P<hours>1[0-4]|0?\d)(?::?(?P<minutes>00|30|45))?(?![\d:]|[.,]\d)"
_NAMED_OFFSET = re.compile(rf"(?<![a-z])(?:utc|gmt) ?{_OFFSET}", re.IGNORECASE)
# Without UTC before it, only after ISO 8601's T is "10:00-11:00" no range.
_BARE_OFFSET = re.compile(rf"(?:T\d\d:[\d:.]{{2,15}}|:\d\d ?(?=\+\d\d:?\d\d))(?P<offset>Z|{_OFFSET})")


class WrittenDate(NamedTuple):
    """A date's fields, which may be those of no real day."""

    year: int | None
    month: int
    day: int


class WrittenClock(NamedTuple):
    """A time's fields. The hour is as written, since 03:30 is not in the afternoon."""

    hour: str
    minute: int
    second: int | None


def dates(text: str, language: Language) -> Iterator[Match]:
    """Dates and months. A `dotted_date` may as well be a price, and a `loose_date` two numbers."""
    found = list(_dates(text, language))
    yield from found
    for date in found:  # for "3. oder 4.5."
        if (field := _FIRST_FIELD.match(text, date.start)) and int(field[0].rstrip(".")) == date.value.day:
            yield Match("written_day", *field.span(), date.value.day)
    for match in _YEAR_AND_MONTH.finditer(text):
        yield Match("written_month", *match.span(), WrittenDate(int(match[1]), int(match[2]), 1))
    for match in _MONTH_AND_YEAR.finditer(text):
        yield Match("written_month", *match.span(), WrittenDate(int(match[2]), int(match[1]), 1))


def _dates(text: str, language: Language) -> Iterator[Match]:
    for match in _FULL_DATE.finditer(text):
        first, _, second, third = match.groups()
        if len(first) == 4 and len(third) <= 2:
            yield Match("written_date", *match.span(), WrittenDate(int(first), int(second), int(third)))
        elif len(first) <= 2 and len(third) in (2, 4):
            yield Match("written_date", *match.span(), _date(first, second, third, language))
    for match in _SPACED_DATE.finditer(text):
        yield Match("written_date", *match.span(), _date(match[1], match[2], match[3], language))
    for match in _LOOSE_DATE.finditer(text):
        yield Match("loose_date", *match.span(), _date(match[1], match[3], match[4], language))
    for match in _SHORT_DATE.finditer(text):
        kind = "written_date" if match[2] == "/" else "dotted_date"
        yield Match(kind, *match.span(), _date(match[1], match[3], None, language))


def _date(first: str, second: str, year: str | None, language: Language) -> WrittenDate:
    """Reads day and month in the locale's order, unless only the other order makes a date."""
    full_year = _year(year) if year else None
    if int(second) > 12 or (language.month_comes_first and int(first) <= 12):
        return WrittenDate(full_year, int(first), int(second))
    return WrittenDate(full_year, int(second), int(first))


def _year(written: str) -> int:
    if len(written) == 4:
        return int(written)
    century = 2000 if int(written) < 50 else 1900
    return century + int(written)


def clocks(text: str) -> Iterator[Match]:
    """Times of day. A `dotted_clock` may as well be a price."""
    for match in _ISO_CLOCK.finditer(text):
        yield Match("iso_clock", *match.span(), _clock(*match.groups()))
    for match in _CLOCK.finditer(text):
        hour, separator, minute, second = match.groups()
        yield Match("colon_clock" if separator == ":" else "dotted_clock", *match.span(), _clock(hour, minute, second))


def _clock(hour: str, minute: str, second: str | None) -> WrittenClock:
    return WrittenClock(hour, int(minute), int(second) if second else None)


def offsets(text: str) -> Iterator[Match]:
    """Offsets from UTC, each as a `zone`."""
    for match in _NAMED_OFFSET.finditer(text):
        yield Match("zone", *match.span(), _zone(match))
    for match in _BARE_OFFSET.finditer(text):
        yield Match("zone", *match.span("offset"), _zone(match))


def _zone(match: re.Match[str]) -> timezone:
    offset = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
    return timezone(offset if (match["sign"] or "").lower() in ("+", "plus") else -offset)
