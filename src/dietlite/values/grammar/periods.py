"""Weeks, weekends, months, quarters, seasons and years."""

from dataclasses import replace
from datetime import datetime, timedelta

from dietlite.values.chart import Rules
from dietlite.values.durations import Duration, duration_of
from dietlite.values.holidays import season_time
from dietlite.values.language import Language
from dietlite.values.notations import WrittenDate
from dietlite.values.times import INSTANT, Period, Time, add, floor, once, unit_at, yearly

rules = Rules()

_LONG_UNITS = ("week", "month", "quarter", "year")

rules.same("period", "<period:relative_unit|dated_month>", "in <period:year|any_month|yearly_period|relative_unit>")
rules.same("period", "year_word <year>")
rules.same("bare_period", "<period:year|any_month|yearly_period|the_unit>")
rules.same("any_month", "<month:named_month|dated_month|relative_month>")
rules.same("any_period", "<period:period|bare_period>")


@rules.add("shift_of_unit", "the? <offset:which> <unit>", "the? <unit> <offset:which_after>")
def shift_of_unit(offset: int, unit: str) -> tuple[int, str] | None:
    return (offset, unit) if unit in _LONG_UNITS else None


@rules.add("relative_unit", "<shift:shift_of_unit>")
def relative_unit(shift: tuple[int, str], now: datetime) -> Time:
    offset, unit = shift
    return once(unit_at(now, unit, offset))


@rules.add("week", "<shift:shift_of_unit>")
def relative_week(shift: tuple[int, str], now: datetime) -> Time | None:
    return relative_unit(shift, now) if shift[1] == "week" else None


@rules.add("relative_month", "<shift:shift_of_unit>")
def relative_month(shift: tuple[int, str], now: datetime) -> Time | None:
    return relative_unit(shift, now) if shift[1] == "month" else None


@rules.add("relative_year", "<shift:shift_of_unit>")
def relative_year(shift: tuple[int, str], now: datetime) -> Time | None:
    return relative_unit(shift, now) if shift[1] == "year" else None


@rules.add("the_unit", "the <unit>")
@rules.add("bare_unit", "<unit>")
def the_unit(unit: str, now: datetime) -> Time | None:
    """The present week, month or year. After "du" or "del", it has no article of its own."""
    return once(unit_at(now, unit)) if unit in _LONG_UNITS else None


@rules.add("year", "<year:digits|spelled> !counted|colon")
def year_number(year: str | float, now: datetime) -> Time | None:
    if len(str(year)) != 4 or not 1900 <= float(year) <= 2099:
        return None
    return once(unit_at(now.replace(int(year), 1, 1), "year"))


@rules.add("short_year", "<digits> &pause")
def short_year(digits: str, now: datetime) -> Time | None:
    """As in "15 April 87". A lower number could be an hour or a day."""
    return year_number("19" + digits, now) if int(digits) >= 50 else None


@rules.add("short_year", "apostrophe +<digits>")
def shortened_year(digits: str, now: datetime) -> Time | None:
    return short_year(digits, now) or year_number("20" + digits, now)


@rules.add("year", "<century:spelled> <year:spelled> !counted")
def spoken_year(century: float, year: float, now: datetime) -> Time | None:
    return year_number(century * 100 + year, now) if century in (19, 20) and 10 <= year < 100 else None


@rules.add("named_month", "the_month_of? <month>")
@rules.add("period", "<month:clear_month>", "the_month_of <month>")
@rules.add("lone_time", "for? <month>")
def named_month(month: int) -> Time:
    return yearly(month)


@rules.add("dated_month", "the_month_of? <month> dot? comma|of|in|dash|slash? <year:year|relative_year|short_year>")
def month_in_year(month: int, year: Time) -> Time:
    return year.narrowed_to(yearly(month))


@rules.add("dated_month", "<written:written_month>")
def month_in_digits(written: WrittenDate, now: datetime) -> Time:
    return once(unit_at(now.replace(written.year or now.year, written.month, 1), "month"))


@rules.add("yearly_period", "the? <season>")
@rules.add("period", "the <season> &pause")
@rules.add("lone_time", "for? <season>")
def named_season(season: str, language: Language) -> Time:
    return season_time(season, language.region)


@rules.add("yearly_period", "the? <ordinal:ordinal|dotted_day> <unit>", "quarter_letter +<ordinal:whole>")
@rules.add("period", "the <ordinal:ordinal|dotted_day> <unit>", "quarter_letter +<ordinal:whole>")
@rules.add("lone_time", "<ordinal:ordinal|dotted_day> <unit>")
def quarter(ordinal: int, unit: str = "quarter") -> Time | None:
    if unit != "quarter" or not 1 <= ordinal <= 4:
        return None
    return Time("year", lambda january: [unit_at(january, "quarter", ordinal - 1)])


@rules.add("period", "<period:yearly_period|period> of|dash? <year:year|relative_year>")
@rules.add("period", "<year> dash? <period:yearly_period>", "<year:relative_year> possessive <period:yearly_period>")
@rules.add("period", "in <year> <period:named_month> !day_number")
def period_in_year(period: Time, year: Time) -> Time | None:
    return year.narrowed_to(period) if period.cycle == "year" else None


@rules.add("period", "the? <offset:which> <time:named_month|yearly_period>")
@rules.add("period", "<time:named_month|yearly_period> <offset:which_after>")
@rules.add("date", "<offset:which> <time:yearless_date>", "<time:yearless_date> <offset:which_after>")
def this_next_or_last(offset: int, time: Time, now: datetime) -> Time:
    return time.next_or_last(offset, now)


@rules.add("period", "the|this? weekend", "the? weekend this_after")
def weekend() -> Time:
    """From Friday evening on, as Duckling has it."""
    return Time(
        "week",
        lambda monday: [Period(monday + timedelta(days=4, hours=18), add(monday, 1, "week"), "hour", "interval")],
    )


@rules.add("period", "the? coming weekend", "the? weekend coming_after")
def coming_weekend(now: datetime) -> Time:
    return weekend().next_or_last(1, now)


@rules.add("period", "on? the? <offset:which> weekend", "on? the? weekend <offset:which_after>")
def which_weekend(offset: int, now: datetime, language: Language) -> Time:
    if offset == 0 or (offset > 0 and not language.next_skips_this_week):
        return weekend().next_or_last(offset, now)
    return once(*weekend().around(now, offset))


@rules.add("period", "the? weekend of? <week>", "<week> on|at? the? weekend")
def weekend_of_week(week: Time) -> Time:
    return week.narrowed_to(weekend())


@rules.add("week", "the? week_of <day:day|bare_day>")
@rules.add("period", "the? week_of <day:day|bare_day>")
def week_of(day: Time) -> Time:
    return day.counted_from(lambda period: [unit_at(period.start, "week")])


@rules.add("week", "week_number <number:whole> &pause")
@rules.add("period", "week_number <number:whole> &pause")
def numbered_week(number: int) -> Time | None:
    """By ISO 8601, whose first week holds 4 January."""
    if not 1 <= number <= 53:
        return None
    return Time("year", lambda january: [unit_at(january.replace(day=4), "week", number - 1)])


@rules.add("period", "the? weekend of <day>", "<day:yearless_date> weekend")
def weekend_of(day: Time) -> Time:
    """The weekend of a day. For Easter Monday, that is the weekend before it."""
    return day.counted_from(
        lambda one: [replace(period, holiday=one.holiday) for period in weekend().around(one.start - INSTANT)]
    )


@rules.add(
    "range",
    "the? <offset:which> <length>",
    "the? <count:whole|few> <offset:which> <unit>",  # les 3 derniers jours
    "the <length> <offset:which_after>",
    "the <offset:which> hour_word",
    "in <offset:which> hour_word",
)
def last_or_next_units(
    offset: int, now: datetime, length: Duration | None = None, count: int = 1, unit: str = "hour"
) -> Time | None:
    """Whole units before or after the present one, as in Duckling."""
    length = length or duration_of(count, unit)
    if abs(offset) != 1 or length is None:
        return None
    near = floor(now, length.unit) if offset < 0 else unit_at(now, length.unit).end
    far = length.after(near, offset)
    return once(Period(min(near, far), max(near, far), length.unit, "interval"))


@rules.add("range", "<length> <offset:which_after>")
def several_units(length: Duration, offset: int, now: datetime) -> Time | None:
    """As in "3 semanas que vienen"."""
    return last_or_next_units(offset, now, length) if length.count > 1 else None
