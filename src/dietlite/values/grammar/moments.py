"""Times of day on a day, and times that count from now. `hours` are a time or a stretch of any day."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from dietlite.values.chart import Rules
from dietlite.values.clock import Clock, daily_part, hour_during
from dietlite.values.durations import Duration
from dietlite.values.times import Period, Time, once, unit_at, weekly

rules = Rules()

# "In 2 hours" is known to the minute. These are Duckling's, but for years.
_GRAIN_OF_SHIFT = {"second": "second", "minute": "second", "hour": "minute", "day": "hour"}


class DayPart(NamedTuple):
    """Such as tomorrow evening."""

    day: Time
    part: str


rules.same("any_day", "<day:day|shifted_day>")


@rules.add("hours", "at|at_marked|around? <clock>", "at around <clock>", "at around? <clock:bare_clock> &pause")
@rules.add("bare_hours", "<clock:bare_clock>")
@rules.add("likely_hours", "at|around <clock:bare_clock> !counted|ranked|colon|currency_sign")
def every_day(clock: Clock) -> Time:
    return clock.daily()


@rules.add("hours", "<part_of_day:linked_part>")
@rules.add("bare_hours", "<part_of_day>")
def part_of_every_day(part_of_day: str) -> Time:
    return daily_part(part_of_day)


@rules.add(
    "day_part", "<day:any_day> <part:part_of_day|linked_part>", "the|part_link <part:part_of_day> of <day:any_day>"
)
def part_of_a_day(day: Time, part: str) -> DayPart:
    return DayPart(day, part)


@rules.add("day_part", "<weekday> <part:part_of_day|linked_part> comma|of? <week>")
def part_of_weekday(weekday: int, part: str, week: Time) -> DayPart:
    return DayPart(week.narrowed_to(weekly(weekday)), part)


@rules.add("day_part", "this <part:part_of_day>", "<part:part_of_today>")
def part_of_today(part: str, now: datetime) -> DayPart:
    return DayPart(once(unit_at(now, "day")), part)


@rules.add("day_part", "<part:part_of_yesterday>")
def part_of_yesterday(part: str, now: datetime) -> DayPart:
    return DayPart(once(unit_at(now, "day", -1)), part)


@rules.add("moment", "<day_part>")
def whole_part(day_part: DayPart) -> Time:
    return day_part.day.narrowed_to(daily_part(day_part.part))


@rules.add(
    "moment",
    "<day_part> comma|for? <hours:hours|hour_range|likely_hours|likely_range>",
    "<hours:hours|hour_range|likely_hours|likely_range> comma? <day_part>",
)
def within_part(day_part: DayPart, hours: Time) -> Time:
    def moved(day: Period) -> list[Period]:
        period = hours.around(day.start)[0]
        hour = hour_during(period.start.hour, day_part.part)
        if day_part.part in ("evening", "night") and hour < 12:
            hour += 24  # "tonight at 1" is tomorrow
        step = timedelta(hours=hour - period.start.hour)
        return [replace(period, start=period.start + step, end=period.end + step)]

    return day_part.day.each(moved)


@rules.add(
    "moment",
    "<day:any_day|day_from_now> comma|dash|for? <hours:hours|hour_range|likely_hours|likely_range>",
    "<hours:hours|hour_range|likely_hours|likely_range> comma|of? <day:any_day|day_from_now>",
)
def on_day(day: Time, hours: Time) -> Time:
    return day.narrowed_to(hours)


@rules.add("moment", "<day:date> +<clock:iso_clock>")
def iso(day: Time, clock: Clock) -> Time:
    return day.narrowed_to(clock.daily())


@rules.add("moment", "now_word &alone")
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


@rules.add("moment", "<shift>")
def from_now(shift: tuple[Duration, int], now: datetime) -> Time:
    length, direction = shift
    return once(unit_at(length.after(now, direction), _GRAIN_OF_SHIFT.get(length.unit, "day")))


@rules.add("day_from_now", "<shift>")
def day_from_now(shift: tuple[Duration, int], now: datetime) -> Time | None:
    length, direction = shift
    if length.unit in ("second", "minute", "hour"):
        return None
    return once(unit_at(length.after(now, direction), "day"))


@rules.add("moment", "<length:any_length> <direction> <time:moment|hours> !dash|to|until")
def from_moment(length: Duration, direction: int, time: Time) -> Time | None:
    """As in "an hour before noon"."""
    if length.unit not in ("minute", "hour"):
        return None
    return time.each(lambda period: [unit_at(length.after(period.start, direction), "minute")])
