"""Durations."""

from dietlite.values.chart import Rules
from dietlite.values.durations import Duration, duration_of
from dietlite.values.times import SECONDS

rules = Rules()

rules.same("duration", "<length>", "<set_length>", "lasting <length:length|set_length|clock_like_length>")
rules.same("any_length", "<length:duration|clock_like_length>")


@rules.add("length", "<count:number|few> dash? more? <unit> !dash_old", "<count:few> of <unit>")
def counted(count: float, unit: str) -> Duration | None:
    if count == 1 and unit == "second":  # "une seconde carte"
        return None
    return duration_of(count, unit)


@rules.add("length", "<count:number> <unit> &pause")
def counted_before_pause(count: float, unit: str) -> Duration | None:
    return duration_of(count, unit)


@rules.add("length", "article more? <unit>")
def one(unit: str) -> Duration | None:
    if unit in ("second", "quarter"):  # "a second card", "a quarter past two"
        return None
    return duration_of(1, unit)


@rules.add("length", "article? half dash? article? <unit>")
def half(unit: str) -> Duration | None:
    return duration_of(0.5, unit)


@rules.add("length", "<count:whole> <unit> and_a_half", "article? <unit> and_a_half")
def and_a_half(unit: str, count: int = 1) -> Duration | None:
    return duration_of(count + 0.5, unit)


@rules.add("set_length", "<minutes:minutes_phrase>")
def in_minutes(minutes: int) -> Duration | None:
    return duration_of(minutes, "minute")


@rules.add("length", "<longer:length> comma? and? <shorter:length>")
def joined(longer: Duration, shorter: Duration) -> Duration | None:
    ratio = SECONDS[longer.unit] / SECONDS[shorter.parts[0][1]]
    if not 1 < ratio <= 366:
        return None
    return Duration(longer.parts + shorter.parts)


@rules.add("clock_like_length", "<hours:whole> hour_mark", "<hours:whole> hour_mark <minute> minute_word?")
def hours_and_minutes(hours: int, minute: int = 0) -> Duration | None:
    """As in "dans 1h30". Alone, that is a time of day."""
    return duration_of(hours + minute / 60, "hour")


@rules.add("stay", "<count:whole|few> dash? more? night_unit", "article more? night_unit")
def nights(count: int = 1) -> Duration | None:
    return duration_of(count, "day")


rules.same("bare_duration", "<clock_like_length>")
rules.same("dash_old", "dash? <old>")
