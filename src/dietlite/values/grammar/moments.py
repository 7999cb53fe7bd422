"""Times of day on a day, and times that count from now. `hours` are a time or a stretch of any day."""

from dataclasses import replace
from datetime import datetime, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

from dietlite.values.chart import Rules
from dietlite.values.clock import Clock, daily_hours, moved_into
from dietlite.values.durations import Duration
from dietlite.values.language import Language
from dietlite.values.times import SECONDS, Period, Time, once, unit_at, weekly

rules = Rules()

# "In 2 hours" is known to the minute. These are Duckling's, but for years.
_GRAIN_OF_SHIFT = {"second": "second", "minute": "second", "hour": "minute", "day": "hour"}


class DayPart(NamedTuple):
    """Such as tomorrow evening."""

    day: Time
    part: str


rules.fixed("at_about", True, "at|at_marked? around", "around at|around", "at")
rules.same("any_hours", "<hours:hours|hour_range|likely_hours|likely_range>")
rules.fixed("at_time", True, "hours|hour_range")


@rules.add(
    "hours",
    "at_about|at_marked? <clock>",
    "at around? <clock:bare_clock> &pause",
    "at_about &hour_article <clock:bare_clock> &pause",
)
@rules.add("hours", "at <clock:any_clock> hour_mark_after_at")
@rules.add("bare_hours", "<clock:bare_clock>")
@rules.add("likely_hours", "at_about <clock:bare_clock> !counted|ranked|colon|currency_sign")
def every_day(clock: Clock) -> Time:
    return clock.daily()


@rules.add("hours", "<part:linked_part>")
@rules.add("bare_hours", "<part:part_of_day>")
@rules.add("lone_time", "<part:part_of_day>")
def part_of_every_day(part: str, language: Language) -> Time:
    return daily_hours(*language.hours[part])


@rules.add(
    "day_part",
    "<day:any_day|day_from_now> comma? <part:any_part|part_after_day>",
    "on|day_article? <day:named_day> <part:part_after_weekday>",
    "the|part_link? <part:part_of_day> of <day:any_day>",
)
def part_of_a_day(day: Time, part: str) -> DayPart:
    return DayPart(day, part)


@rules.add("day_part", "on? <weekday> <part:any_part> comma|of|in? <week>")
def part_of_weekday(weekday: int, part: str, week: Time) -> DayPart:
    return DayPart(week.narrowed_to(weekly(weekday)), part)


@rules.add("day_part", "this <part:part_of_day>", "<part:part_of_today>")
def part_of_today(part: str, now: datetime) -> DayPart:
    return DayPart(once(unit_at(now, "day")), part)


@rules.add("day_part", "<part:part_of_yesterday>")
def part_of_yesterday(part: str, now: datetime) -> DayPart:
    return DayPart(once(unit_at(now, "day", -1)), part)


@rules.add("day_part", "<third:early_or_late> <day_part>", "<day_part> <third:early_or_late> &pause")
def third_of_day_part(third: str, day_part: DayPart, language: Language) -> DayPart | None:
    """As in "late tomorrow evening"."""
    narrower = f"{third} {day_part.part}"
    return DayPart(day_part.day, narrower) if narrower in language.hours else None


@rules.add("part_moment", "<day_part>")
def whole_part(day_part: DayPart, language: Language) -> Time:
    return day_part.day.narrowed_to(part_of_every_day(day_part.part, language))


@rules.add("moment", "<day_part> comma|for? <hours:any_hours>", "<hours:any_hours> comma|of? <day_part>")
@rules.add("lone_time", "<day_part> <hours:bare_hours>")
def within_part(day_part: DayPart, hours: Time) -> Time:
    return day_part.day.each(lambda day: [moved_into(hours.around(day.start)[0], day_part.part)])


@rules.add(
    "moment",
    "<day:any_day|day_from_now> comma|dash|for|possessive? <hours:any_hours>",
    "<hours:any_hours> comma|of? <day:any_day|day_from_now>",
    "<day:any_day> comma? <hours:bare_range>",
)
@rules.add("lone_time", "<day:any_day> at_marked? <hours:bare_hours>")
def on_day(day: Time, hours: Time) -> Time:
    return day.narrowed_to(hours)


@rules.add("moment", "<day:date> +<clock:timestamp_clock>")
def timestamp(day: Time, clock: Clock) -> Time:
    return day.narrowed_to(replace(clock, is_ambiguous=False).daily())


@rules.add("zone", "<zone_name>")
def named_zone(zone_name: str) -> tzinfo:
    return ZoneInfo(zone_name)


rules.same("zone", "open_bracket <zone> close_bracket")


@rules.add("hours", "<time:hours> <zone>")
@rules.add("hour_range", "<time:hour_range> <zone>")
@rules.add("moment", "<time:moment|part_moment> <zone>")
def in_zone(time: Time, zone: tzinfo) -> Time:
    def moved(period: Period) -> list[Period]:
        return [replace(period, start=period.start.replace(tzinfo=zone), end=period.end.replace(tzinfo=zone))]

    return time.each(moved)


@rules.add("lone_time", "now_word")
@rules.add("present", "now_word")
def at_present(now: datetime) -> Time:
    """Within a sentence, "now" is mostly a filler."""
    return once(unit_at(now, "second"))


@rules.add("shift", "in_future around? <length:any_length> in_time?", "<length:any_length> from_now")
def ahead(length: Duration) -> tuple[Duration, int]:
    return length, 1


@rules.add("shift", "<length:any_length> ago", "ago_before around? <length:any_length>")
def back(length: Duration) -> tuple[Duration, int]:
    return length, -1


@rules.add("shifted_moment", "<shift>")
def from_now(shift: tuple[Duration, int], now: datetime) -> Time:
    length, direction = shift
    return once(unit_at(length.after(now, direction), _GRAIN_OF_SHIFT.get(length.unit, "day")))


@rules.add("lone_time", "in_future <minutes:minutes_before>")
def minutes_from_now(minutes: int, now: datetime) -> Time | None:
    """As in "in 15"."""
    return from_now((Duration(((minutes, "minute"),)), 1), now) if minutes % 5 == 0 else None


@rules.add("day_from_now", "<shift>")
def day_from_now(shift: tuple[Duration, int], now: datetime) -> Time | None:
    length, direction = shift
    if length.unit in ("second", "minute", "hour"):
        return None
    return once(unit_at(length.after(now, direction), "day"))


@rules.add("shifted_moment", "<length:any_length> <direction> <time:moment|hours> !dash|to|until")
def from_moment(length: Duration, direction: int, time: Time) -> Time | None:
    """As in "an hour before noon"."""
    if length.unit not in ("minute", "hour") or length.count * SECONDS[length.unit] > SECONDS["week"]:
        return None
    return time.each(
        lambda period: [replace(unit_at(length.after(period.start, direction), "minute"), half_day=period.half_day)]
    )
