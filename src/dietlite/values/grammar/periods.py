"""Weeks, weekends, months, quarters, seasons and years."""

from datetime import datetime, timedelta

from dietlite.values.chart import Rules
from dietlite.values.durations import Duration, duration_of
from dietlite.values.holidays import season_time
from dietlite.values.language import Language
from dietlite.values.times import Period, Time, add, floor, once, unit_at, yearly

rules = Rules()

# Where the beginning, the middle and the end of each unit start and stop, in a smaller unit. None is its last moment.
_THIRDS: dict[str, tuple[str, list[tuple[int, int | None]]]] = {
    "day": ("hour", [(0, 9), (11, 14), (17, None)]),
    "week": ("day", [(0, 3), (1, 4), (4, None)]),
    "month": ("day", [(0, 10), (10, 20), (20, None)]),
    "quarter": ("month", [(0, 1), (1, 2), (2, None)]),
    "year": ("month", [(0, 3), (4, 8), (8, None)]),
}

rules.same(
    "period", "<period:relative_unit|dated_month>", "in <period:year|any_month|yearly_period>", "year_word <year>"
)
rules.same("bare_period", "<period:year|any_month|yearly_period|the_unit>")
rules.same("any_month", "<month:named_month|dated_month|relative_month>")


@rules.add("shift_of_unit", "the? <offset:which> <unit>", "the? <unit> <offset:which_after>")
def shift_of_unit(offset: int, unit: str) -> tuple[int, str] | None:
    return (offset, unit) if unit in ("week", "month", "quarter", "year") else None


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


@rules.add("which", "this")
@rules.add("which_after", "this_after")
def this() -> int:
    return 0


@rules.add("which", "next|coming")
@rules.add("which_after", "next_after|coming_after")
def following() -> int:
    return 1


@rules.add("which", "last")
@rules.add("which_after", "last_after")
def previous() -> int:
    return -1


@rules.add("the_unit", "the <unit>")
def the_unit(unit: str, now: datetime) -> Time | None:
    return once(unit_at(now, unit)) if unit in _THIRDS else None


@rules.add("year", "<year:digits|spelled> !counted|colon")
def year_number(year: str | float, now: datetime) -> Time | None:
    if len(str(year)) != 4 or not 1900 <= float(year) <= 2099:
        return None
    return once(unit_at(now.replace(int(year), 1, 1), "year"))


@rules.add("short_year", "apostrophe? <digits> &pause")
def short_year(digits: str, now: datetime) -> Time | None:
    """As in "15 April 87". A lower number could be an hour or a day."""
    return year_number("19" + digits, now) if int(digits) >= 50 else None


@rules.add("year", "<century:spelled> <year:spelled> !counted")
def spoken_year(century: float, year: float, now: datetime) -> Time | None:
    return year_number(century * 100 + year, now) if century in (19, 20) and 10 <= year < 100 else None


@rules.add("named_month", "the_month_of? <month>")
@rules.add("period", "<month:clear_month>", "the_month_of <month>", "<month> &alone")
def named_month(month: int) -> Time:
    return yearly(month)


@rules.add("dated_month", "the_month_of? <month> dot? comma|of|in|dash|slash? <year:year|relative_year|short_year>")
def month_in_year(month: int, year: Time) -> Time:
    return year.narrowed_to(yearly(month))


@rules.add("dated_month", "<written:written_month>")
def month_in_digits(written: tuple[int, int, None], now: datetime) -> Time:
    year, month, _ = written
    return once(unit_at(now.replace(year, month, 1), "month"))


@rules.add("yearly_period", "the? <season>")
@rules.add("period", "the <season> &pause", "<season> &alone")
def named_season(season: str, language: Language) -> Time:
    return season_time(season, language.region)


@rules.add("yearly_period", "the? <ordinal> <unit>", "quarter_letter +<ordinal:whole>")
@rules.add("period", "the <ordinal> <unit>", "quarter_letter +<ordinal:whole>")
def quarter(ordinal: int, unit: str = "quarter") -> Time | None:
    if unit != "quarter" or not 1 <= ordinal <= 4:
        return None
    return Time("year", lambda january: [unit_at(january, "quarter", ordinal - 1)])


@rules.add("period", "<period:yearly_period> of|dash? <year:year|relative_year>", "<year> dash? <period:yearly_period>")
def period_in_year(period: Time, year: Time) -> Time:
    return year.narrowed_to(period)


@rules.add("period", "the? <offset:which> <time:named_month|yearly_period>")
@rules.add("period", "<time:named_month|yearly_period> <offset:which_after>")
@rules.add("date", "<offset:which> <time:yearless_date>", "<time:yearless_date> <offset:which_after>")
def this_next_or_last(offset: int, time: Time, now: datetime) -> Time:
    """Next March and last March are not the present one."""
    present = [period for period in time.before(now) if period.end > now]
    if offset < 0:
        return once(*time.before(present[0].start - timedelta(seconds=1) if present else now))
    return once(*time.after(present[0].end if present and offset > 0 else now))


@rules.add("period", "the? weekend")
def weekend() -> Time:
    """From Friday evening on, as Duckling has it."""
    return Time(
        "week",
        lambda monday: [Period(monday + timedelta(days=4, hours=18), add(monday, 1, "week"), "hour", "interval")],
    )


@rules.add("period", "the? <offset:which> weekend", "the? weekend <offset:which_after>")
def which_weekend(offset: int, now: datetime, language: Language) -> Time:
    if offset > 0 and not language.next_skips_this_week:
        return this_next_or_last(offset, weekend(), now)
    return once(*weekend().around(now, offset))


@rules.add("week", "the? week_of <day:day|bare_day>")
@rules.add("period", "the? week_of <day:day|bare_day>")
def week_of(day: Time, now: datetime) -> Time:
    return once(*(unit_at(period.start, "week") for period in day.readings(now)))


@rules.add("period", "week_number <number:whole> &pause")
def numbered_week(number: int) -> Time | None:
    """By ISO 8601, whose first week holds 4 January."""
    if not 1 <= number <= 53:
        return None
    return Time("year", lambda january: [unit_at(january.replace(day=4), "week", number - 1)])


@rules.add("period", "the? weekend of <day>")
def weekend_of(day: Time, now: datetime) -> Time:
    return week_of(day, now).narrowed_to(weekend())


@rules.add(
    "period",
    "the? <ordinal> week_word of|in <month:any_month|year>",
    "the? last week_word of|in <month:any_month|year>",
)
def week_of_month(month: Time, ordinal: int | None = None) -> Time | None:
    """The first week begins on the month's first Monday, and the last one ends on its last Sunday."""
    if ordinal is None:
        return month.each(lambda whole: [unit_at(whole.end, "week", -1)])
    return month.each(lambda whole: [unit_at(add(whole.start, -1, "day"), "week", ordinal)]) if ordinal <= 5 else None


@rules.add("period", "the? <ordinal> weekend of|in <month:any_month>", "the? last weekend of|in <month:any_month>")
def weekend_of_month(month: Time, ordinal: int | None = None) -> Time:
    def chosen(whole: Period) -> list[Period]:
        weekends = [
            one for one in weekend().after(add(whole.start, 1, "day"), 5) if add(one.end, -2, "day") < whole.end
        ]
        return weekends[ordinal - 1 : ordinal] if ordinal else weekends[-1:]

    return month.each(chosen)


@rules.add("period", "the? <third> of|dash? <whole:any_month|year|relative_unit|the_unit>", "the? <third> of <unit>")
def third_of(third: int, now: datetime, whole: Time | None = None, unit: str = "") -> Time | None:
    def part(period: Period) -> list[Period]:
        smaller, thirds = _THIRDS[period.grain]
        first, last = thirds[third]
        end = period.end if last is None else add(period.start, last, smaller)
        return [Period(add(period.start, first, smaller), end, smaller, "interval")]

    whole = whole or the_unit(unit, now)
    return whole.each(part) if whole else None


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
    if offset == 0 or length is None:
        return None
    near = floor(now, length.unit) if offset < 0 else unit_at(now, length.unit).end
    far = length.after(near, offset)
    return once(Period(min(near, far), max(near, far), length.unit, "interval"))
