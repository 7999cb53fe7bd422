"""Single days. A `date` is one that names its month, and a `shifted_day` is counted from another day."""

from dataclasses import replace
from datetime import datetime

from dietlite.values.chart import Rules
from dietlite.values.durations import Duration
from dietlite.values.holidays import holiday_time
from dietlite.values.language import Language
from dietlite.values.notations import WrittenDate
from dietlite.values.times import NEVER, SECONDS, Time, add, annually, floor, monthly, once, unit_at, weekly

rules = Rules()

rules.same("day", "on|day_the? <date>", "on the <date>", "on|day_article <day:named_day>", "<day:named_day>")
rules.same("any_day", "<day:day|shifted_day>")


@rules.add("day", "<relative_day>")
def from_today(relative_day: int, now: datetime) -> Time:
    return once(unit_at(now, "day", relative_day))


@rules.add("named_day", "<weekday:clear_weekday>", "<weekday:weekdays> &hours|hour_range|likely_hours|any_part")
@rules.add("named_day", "this <weekday>", "<weekday:weekday|short_weekday> +dot? &at_time")
@rules.add("day", "on <weekday>", "on|day_article <weekday:short_weekday> +dot")
@rules.add("lone_time", "on|for|day_article? <weekday:weekday|short_weekday>")
@rules.add("bare_day", "<weekday>")
def any_weekday(weekday: int, now: datetime) -> Time:
    """On a Tuesday, "Tuesday" is a week away."""
    day = weekly(weekday).counted_from(lambda period: [period])  # so today's night does not count either
    return replace(day, earliest=unit_at(now, "day").end)


@rules.add("named_day", "the|this? coming <weekday>", "this? <weekday> coming_after")
def coming_weekday(weekday: int, now: datetime) -> Time:
    return weekly(weekday).next_or_last(1, now)


@rules.add("named_day", "the|this? <offset:which> <weekday>", "the|this? <weekday> <offset:which_after>")
@rules.add("named_day", "<weekday> <offset:which> &stop")
def next_or_last_weekday(offset: int, weekday: int, now: datetime, language: Language) -> Time | None:
    if offset == 1 and language.next_skips_this_week:
        return once(*weekly(weekday).around(now, 1))
    return weekly(weekday).next_or_last(offset, now) if offset else None


@rules.add("named_day", "<count:whole> <weekday:weekdays> from_now", "in_future <count:whole> <weekday:weekdays>")
def weekdays_away(count: int, weekday: int, now: datetime, direction: int = 1) -> Time | None:
    """As in "three Fridays from now". Today does not count."""
    return weekly(weekday).next_or_last(direction * count, now) if 0 < count <= 12 else None


@rules.add("named_day", "<count:whole> <weekday:weekdays> ago", "ago_before <count:whole> <weekday:weekdays>")
def weekdays_ago(count: int, weekday: int, now: datetime) -> Time | None:
    return weekdays_away(count, weekday, now, -1)


@rules.add("named_day", "the? <weekday> comma|of|in|from? <week>", "<week> comma|on|possessive|day_article? <weekday>")
def weekday_of_week(weekday: int, week: Time) -> Time:
    return week.narrowed_to(weekly(weekday))


@rules.add("first", "<ordinal>")
def first(ordinal: int) -> int | None:
    """French dates use cardinal numbers, except for "le 1er"."""
    return ordinal if ordinal == 1 else None


rules.fixed("dash_month", True, "dash month")
rules.same("dotted_day", "<whole> +day_dot")


@rules.add("day_number", "<number:whole|ordinal|dotted_day>")
def day_number(number: int) -> int | None:
    return number if 1 <= number <= 31 else None


@rules.add("bare_day", "day_the? <number:ordinal>", "day_the <number:day_number>")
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
    "day_article <number:whole> !counted|ranked|dash_month",
)
def late_day_of_month(number: int) -> Time | None:
    """Whatever follows, "the 18th" is probably a day, and "the 2nd" is not."""
    return day_of_month(number) if number > 5 else None


@rules.add("day", "the? <offset:which> <number:digit_ordinal> &pause")
def next_or_last_day_of_month(offset: int, number: int, now: datetime) -> Time | None:
    """As in "last 13th"."""
    day = day_of_month(number)
    return day and day.next_or_last(offset, now)


@rules.add("named_day", "the? <weekday> dot|comma? day_the? <day_number> !counted|ranked|dash|colon")
def weekday_and_number(weekday: int, day_number: int) -> Time:
    return monthly(day_number).each(lambda day: [day] if day.start.weekday() == weekday else [])


@rules.add("yearless_date", "<day_number> of|dash|slash? <month>", "<day_number> day_word of <month>")
@rules.add("yearless_date", "<month> dot? <day_number> &stop|dash")
def day_and_month(day_number: int, month: int, now: datetime) -> Time:
    """Like Duckling, this takes an earlier day of the present month to be in this year."""
    return replace(annually(month, day_number), earliest=floor(now, "month"))


@rules.add("yearless_date", "<month> dot|dash|slash? day_the? <day_number> !counted|colon")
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
    "the|this|coming|next|last? weekday|short_weekday dot? comma? on? day_the? <date>",
    "<date> comma? on? clear_weekday",
)


@rules.add("date", "<written:written_date> !counted|part_of", "<written:dotted_date> +day_dot")
@rules.add("day", "on|day_article <written:dotted_date> &pause", "day_article <written:loose_date> &pause")
@rules.add("bare_date", "<written:dotted_date> &pause")
def in_digits(written: WrittenDate, now: datetime) -> Time | None:
    """32.04.2026 has no value, and neither have its parts. Without a year, 32/4 is no date at all."""
    is_possible = 1 <= written.month <= 12 and 1 <= written.day <= 31
    if written.year is None:
        return day_and_month(written.day, written.month, now) if is_possible else None
    if not 1000 <= written.year < 3000:
        return None
    if not is_possible:
        return NEVER if written.day < 40 and written.month < 20 else None
    return once(*day_and_month(written.day, written.month, now).around(now.replace(written.year, 1, 1)))


@rules.add("date", "<day_number> of? <month:relative_month>", "<day_number> of the|every? month_word")
def day_of_relative_month(day_number: int, month: Time | None = None) -> Time:
    return month.narrowed_to(monthly(day_number)) if month else monthly(day_number)


@rules.add("day", "in? <month:any_month> comma? on the <day_number> &pause")
@rules.add("day", "<month:relative_month> comma? on|day_article <day_number> &pause")
def day_after_its_month(month: Time, day_number: int) -> Time:
    return day_of_relative_month(day_number, month)


@rules.add("shifted_day", "<length> <direction> <day>")
@rules.add("shifted_day", "<length> from_now &on|weekday <day>", "<length:weeks> &on|weekday|relative_day|this <day>")
def shifted(length: Duration, day: Time, direction: int = 1) -> Time | None:
    """As in "two days before Christmas" and "a week on Friday"."""
    if SECONDS[length.unit] < SECONDS["day"]:
        return None
    return day.counted_from(lambda start: [unit_at(length.after(start.start, direction), "day")])


@rules.add("shifted_day", "<length:weeks> &last <day>")
def weeks_earlier(length: Duration, day: Time) -> Time | None:
    """As in "a week last Friday"."""
    return shifted(length, day, -1)


@rules.add("weeks", "<length>")
def whole_weeks(length: Duration) -> Duration | None:
    return length if length.parts == ((14, "day"),) or length.unit == "week" else None


@rules.add("shifted_day", "the? <days:day_beside> <day>", "the day_word <days:direction> <day>")
def beside(days: int, day: Time) -> Time | None:
    """As in "the eve of 3 May" and "le lendemain du 13 février"."""
    return shifted(Duration(((abs(days), "day"),)), day, 1 if days > 0 else -1)


@rules.add("shifted_day", "<day> <weeks:week_later>", "<day> <weeks:bare_week_later> &pause")
def weeks_later(day: Time, weeks: int) -> Time | None:
    """As in "Friday week" and "lundi en huit", which on a Monday count from today."""
    return shifted(Duration(((weeks, "week"),)), replace(day, earliest=None) if day.cycle == "week" else day)


@rules.add("shifted_day", "<relative_day> <shift>", "<shift> <relative_day>")
def shifted_from_today(relative_day: int, shift: tuple[Duration, int], now: datetime) -> Time | None:
    """As in "morgen in einer Woche" and "a year ago today"."""
    length, direction = shift
    return shifted(length, from_today(relative_day, now), direction)


@rules.add("named_day", "the? <weekday> comma? <shift>", "<shift> comma? on|day_article? <weekday>")
def weekday_weeks_away(weekday: int, shift: tuple[Duration, int], now: datetime) -> Time | None:
    """As in "Wednesday in two weeks". "In acht Tagen" and "dans quinze jours" are whole weeks."""
    length, direction = shift
    if length.unit == "week" or (length.unit == "day" and length.count in (7, 8, 14, 15)):
        weeks = length.count if length.unit == "week" else length.count // 7
        return once(*weekly(weekday).around(add(now, direction * weeks, "week")))
    return None


@rules.add("date", "<time:yearless_date> <shift>")
@rules.add("period", "<time:named_month> <shift>")
def years_away(time: Time, shift: tuple[Duration, int], now: datetime) -> Time | None:
    """As in "March in two years"."""
    length, direction = shift
    return once(*time.around(length.after(now, direction))) if length.unit == "year" else None
