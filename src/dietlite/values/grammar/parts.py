"""Parts of a longer time, and what lies beside one: "the last Friday of May", "mid-June", "the week after Easter"."""

from datetime import datetime

from dietlite.values.chart import Rules
from dietlite.values.durations import Duration, duration_of
from dietlite.values.grammar.periods import weekend
from dietlite.values.language import Language
from dietlite.values.times import INSTANT, NEVER, Period, Time, add, every, finer, once, unit_at, weekly

rules = Rules()

_UNIT_OF_THIRDS = {"week": "day", "month": "day", "quarter": "month", "year": "month"}
_MOST_POSITIONS = 366

# A `position` counts from 1 at the start, or from -1 at the end. A `series` is what it counts.
rules.same("position", "<position:ordinal|dotted_day>")
rules.fixed("position", -1, "last")
rules.fixed("position", -2, "last_but_one")


@rules.add("position", "<ordinal> dash? to? dash? last")
def from_the_end(ordinal: int) -> int:
    return -ordinal


@rules.add("day_series", "<weekday>", "day_word")
def days(weekday: int | None = None) -> Time:
    return every("day") if weekday is None else weekly(weekday)


@rules.add("series", "<unit>", "weekend")
def longer_than_days(unit: str | None = None) -> Time | None:
    if unit is None:
        return weekend()
    return every(unit) if unit in ("week", "month", "quarter") else None


@rules.add(
    "date",
    "<position> <series:day_series> of|in <whole:any_period|bare_unit>",
    "<position> <series:day_series> <whole:period>",
)
@rules.add("period", "the? <position> <series> of|in <whole:any_period|bare_unit>")
@rules.add("week", "the? <position> &week_word <series> of|in <whole:any_period>")
def within_whole(position: int, series: Time, whole: Time) -> Time | None:
    """As in "the last Friday of May". Weeks must lie wholly within, and of a weekend its Saturday."""

    def is_within(member: Period, period: Period) -> bool:
        if member.shape == "interval":
            return period.start <= add(member.end, -2, "day") < period.end
        return period.start <= member.start and member.end <= period.end

    def chosen(period: Period) -> list[Period]:
        step = 1 if position > 0 else -1
        edge = period.start if position > 0 else period.end - INSTANT
        skipped = 0 if is_within(series.around(edge)[0], period) else step
        return [one for one in series.around(edge, skipped + position - step) if is_within(one, period)]

    return whole.each(chosen) if 0 < abs(position) <= _MOST_POSITIONS else None


@rules.add("range", "the? <position> <length> of <whole:any_period>")
@rules.add("range", "the? <count:whole> <position> <unit> of <whole:any_period|bare_unit>")
def first_or_last_units(
    position: int, whole: Time, length: Duration | None = None, count: int = 1, unit: str = "day"
) -> Time | None:
    """As in "the last three days of May"."""
    span = length or duration_of(count, unit)
    if abs(position) != 1 or span is None:
        return None

    def part(period: Period) -> list[Period]:
        near = period.start if position > 0 else period.end
        far = span.after(near, position)
        return [Period(min(near, far), max(near, far), finer(span.unit, "day"), "interval")]

    return whole.each(part)


@rules.add("shifted_day", "on? the? <count:ordinal>? <series:day_series> <direction> <time:day|period>")
@rules.add("shifted_period", "the <count:ordinal>? <series> <direction> <time:day|period>")
def beyond(series: Time, direction: int, time: Time, count: int = 1) -> Time | None:
    """As in "the Tuesday after Easter"."""

    def chosen(period: Period) -> list[Period]:
        edge = period.end if direction > 0 else period.start - INSTANT
        nearest = series.around(edge)[0]
        is_beyond = nearest.start >= period.end if direction > 0 else nearest.end <= period.start
        return series.around(edge, direction * (count - is_beyond))

    return time.counted_from(chosen) if 0 < count <= _MOST_POSITIONS else None


@rules.add("period", "the? <third> of|dash? around? <whole:any_month|year|relative_unit|the_unit|yearly_period>")
def third_of(third: str, whole: Time, language: Language) -> Time:
    """As in "the end of May". A season has no agreed parts."""

    def part(period: Period) -> list[Period]:
        if period.shape != "value" or period.grain not in _UNIT_OF_THIRDS:
            return []
        unit = _UNIT_OF_THIRDS[period.grain]
        first, last = language.thirds[period.grain][third]
        return [
            Period(add(period.start, first, unit), min(add(period.start, last, unit), period.end), unit, "interval")
        ]

    return whole.each(part)


@rules.add("period", "the? <third> of|dash? <unit>", "the? <unit:end_of_unit>")
def third_of_unit(unit: str, now: datetime, language: Language, third: str = "late") -> Time | None:
    return third_of(third, once(unit_at(now, unit)), language) if unit in _UNIT_OF_THIRDS else None


@rules.add("lone_time", "at? the? <unit:start_of_unit>")
def start_of_unit(unit: str, now: datetime, language: Language) -> Time | None:
    return third_of_unit(unit, now, language, "early")


@rules.add("period", "the? <position> half_word of|in? <whole:any_month|year|relative_year|the_unit>")
def half_of(position: int, whole: Time) -> Time:
    """A half of a month or a year. As in Duckling, the second half of a month begins on the 15th."""

    def part(period: Period) -> list[Period]:
        if period.grain == "month":
            first_end, second_start, grain = add(period.start, 15, "day"), add(period.start, 14, "day"), "day"
        elif period.grain == "year":
            first_end = second_start = add(period.start, 6, "month")
            grain = "month"
        else:
            return []
        start, end = (period.start, first_end) if position == 1 else (second_start, period.end)
        return [Period(start, end, grain, "interval")]

    return whole.each(part) if position in (1, 2, -1) else NEVER
