"""Single days. A `date` is one that names its month."""

from dataclasses import replace
from datetime import datetime

from dietlite.values.chart import Rules
from dietlite.values.durations import Duration
from dietlite.values.holidays import holiday_time
from dietlite.values.language import Language
from dietlite.values.times import SECONDS, Period, Time, add, floor, monthly, once, unit_at, weekly, yearly

rules = Rules()

rules.same("month", "<clear_month>")
rules.same("weekday", "<clear_weekday>")
rules.same("counted", "<word:unit|night_unit|currency|cent|percent|meridiem|oclock|hour_mark>")
rules.same("day", "on|the? <date>", "on the <date>", "on|day_article <day:named_day>", "<day:named_day>")


@rules.add("day", "<relative_day>")
def from_today(relative_day: int, now: datetime) -> Time:
    return once(unit_at(now, "day", relative_day))


@rules.add("named_day", "<weekday:clear_weekday>", "this|coming <weekday>", "<weekday> coming_after")
@rules.add("day", "on <weekday>", "<weekday> &alone")
@rules.add("bare_day", "<weekday>")
def coming_weekday(weekday: int, now: datetime) -> Time:
    """On a Tuesday, "Tuesday" is a week away."""
    return replace(weekly(weekday), earliest=unit_at(now, "day").end)


@rules.add("named_day", "the? next <weekday>", "the? <weekday> next_after")
def next_weekday(weekday: int, now: datetime, language: Language) -> Time:
    if language.next_skips_this_week:
        return once(*weekly(weekday).around(now, 1))
    return once(*coming_weekday(weekday, now).readings(now))


@rules.add("named_day", "the? last <weekday>", "the? <weekday> last_after")
def last_weekday(weekday: int, now: datetime) -> Time:
    return once(*weekly(weekday).before(add(now, -1, "day")))


@rules.add("named_day", "<weekday> comma|of|in? <week>", "<week> comma|on? <weekday>")
def weekday_of_week(weekday: int, week: Time) -> Time:
    return week.narrowed_to(weekly(weekday))


@rules.add("first", "<ordinal>")
def first(ordinal: int) -> int | None:
    """French counts its days, but for "le 1er"."""
    return ordinal if ordinal == 1 else None


rules.same("dotted_day", "<whole> +day_dot")


@rules.add("day_number", "<number:whole|ordinal|dotted_day>")
def day_number(number: int) -> int | None:
    return number if 1 <= number <= 31 else None


@rules.add("bare_day", "the? <number:ordinal>", "day_article <number:day_number>", "the <number:whole>")
@rules.add(
    "day",
    "on? ordinal_day_article <number:digit_ordinal> &pause",
    "on the? <number:ordinal|dotted_day> &pause",
    "on the <number:whole> &pause",
    "<number:digit_ordinal> &at",
    "day_article <number:whole|first> &pause",
)
def day_of_month(number: int) -> Time | None:
    return monthly(number) if 1 <= number <= 31 else None


@rules.add(
    "day",
    "on? ordinal_day_article <number:ordinal|dotted_day> !counted|ranked",
    "on <number:digit_ordinal|dotted_day> !counted|ranked",
    "day_article <number:whole> !counted|ranked",
)
def late_day_of_month(number: int) -> Time | None:
    """Whatever follows, "the 18th" is probably a day, and "the 2nd" is not."""
    return day_of_month(number) if number > 5 else None


@rules.add("named_day", "the? <weekday> dot|comma? the? <day_number> !counted|ranked|dash|colon")
def weekday_and_number(weekday: int, day_number: int) -> Time:
    return monthly(day_number).each(lambda day: [day] if day.start.weekday() == weekday else [])


@rules.add(
    "yearless_date",
    "<day_number> of|dash|slash? <month>",
    "<day_number> day_word of <month>",
)
def day_and_month(day_number: int, month: int, now: datetime) -> Time:
    """Like Duckling, this takes an earlier day of the present month to be in this year."""
    return replace(yearly(month).narrowed_to(monthly(day_number)), earliest=floor(now, "month"))


@rules.add("yearless_date", "<month> dot|dash|slash? the? <day_number> !counted|colon")
def month_and_day(month: int, day_number: int, now: datetime, language: Language) -> Time | None:
    return day_and_month(day_number, month, now) if language.day_may_follow_month else None


@rules.add("yearless_date", "<holiday>")
def on_holiday(holiday: str) -> Time:
    return holiday_time(holiday)


@rules.add(
    "date",
    "<date:yearless_date> dot? comma|of|in|dash|slash? <year:year|relative_year|short_year>",
    "<year> +dash|slash +<date:yearless_date>",
)
def in_year(date: Time, year: Time) -> Time:
    return year.narrowed_to(date)


rules.same("date", "<yearless_date>")
# The date is trusted where its weekday disagrees.
rules.same(
    "named_day",
    "the|this|coming|next? weekday|short_weekday dot? comma? on? the? <date>",
    "<date> comma? on? clear_weekday",
)


@rules.add("date", "<written:written_date> !counted|part_of", "<written:dotted_date> +day_dot")
@rules.add("day", "on|day_article <written:dotted_date> &pause")
def in_digits(written: tuple[int | None, int, int], now: datetime) -> Time | None:
    year, month, day = written
    if not (1 <= month <= 12 and 1 <= day <= 31):
        return None
    date = day_and_month(day, month, now)
    if year is None:
        return date
    return once(*date.around(now.replace(year, 1, 1))) if 1000 <= year < 3000 else None


@rules.add("date", "<day_number> of? <month:relative_month>", "<day_number> of the? month_word")
def day_of_relative_month(day_number: int, month: Time | None = None) -> Time:
    return month.narrowed_to(monthly(day_number)) if month else monthly(day_number)


@rules.add("day", "in? <month:any_month> comma? on the <day_number> &pause")
def day_after_its_month(month: Time, day_number: int) -> Time:
    return day_of_relative_month(day_number, month)


@rules.add("date", "<ordinal> <weekday> of|in <month:any_month>", "last <weekday> of|in <month:any_month>")
def weekday_of_month(weekday: int, month: Time, ordinal: int | None = None) -> Time:
    def chosen(period: Period) -> list[Period]:
        days = [day for day in weekly(weekday).after(period.start, 5) if day.start < period.end]
        return days[ordinal - 1 : ordinal] if ordinal else days[-1:]

    return month.each(chosen)


@rules.add(
    "date", "<ordinal> day_word of|in <period:period|bare_period>", "last day_word of <period:period|bare_period>"
)
def day_of_period(period: Time, ordinal: int | None = None) -> Time | None:
    if ordinal is None:
        return period.each(lambda whole: [unit_at(whole.end, "day", -1)])
    return period.each(lambda whole: [unit_at(whole.start, "day", ordinal - 1)]) if ordinal <= 31 else None


@rules.add("shifted_day", "<length> <direction> <day>", "the day_word <direction> <day>")
def shifted(day: Time, direction: int, now: datetime, length: Duration | None = None) -> Time | None:
    """As in "two weeks from Friday" and "the day before Christmas"."""
    span = length or Duration(((1, "day"),))
    if SECONDS[span.unit] < SECONDS["day"]:
        return None
    return once(*(unit_at(span.after(start.start, direction), "day") for start in day.readings(now)))


@rules.add("shifted_day", "<day> <length:week_later>")
def weeks_later(day: Time, length: int, now: datetime) -> Time | None:
    """As in "lundi en huit"."""
    return shifted(day, 1, now, Duration(((length, "week"),)))


@rules.add("named_day", "<weekday> in_future <length>", "in_future <length> on <weekday>")
def weekday_in_weeks(weekday: int, length: Duration, now: datetime, direction: int = 1) -> Time | None:
    return once(*weekly(weekday).around(length.after(now, direction))) if length.unit == "week" else None


@rules.add("named_day", "<weekday> <length> ago", "<weekday> ago_before <length>")
def weekday_weeks_ago(weekday: int, length: Duration, now: datetime) -> Time | None:
    return weekday_in_weeks(weekday, length, now, -1)
