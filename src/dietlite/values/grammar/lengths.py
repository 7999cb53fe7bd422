"""Durations."""

from dietlite.values.chart import Rules
from dietlite.values.durations import Duration, duration_of
from dietlite.values.language import Language
from dietlite.values.notations import WrittenClock
from dietlite.values.times import SECONDS

rules = Rules()

rules.same("duration", "<length>", "<set_length>", "lasting <length:length|set_length|clock_like_length>")
rules.same("any_length", "<length:duration|clock_like_length>")
rules.same("bare_duration", "<clock_like_length>")
rules.fixed("dash_old", True, "dash? old")


@rules.add("length", "<count:number|few> dash? more? <unit> !dash_old", "<count:few|pair> of <unit>")
def counted(count: float, unit: str) -> Duration | None:
    if count == 1 and unit == "second":  # "une seconde carte"
        return None
    return duration_of(count, unit)


@rules.add(
    "length", "<count:number> <unit> &pause|from_now|ago", "<count:fraction|written_fraction> of article? <unit>"
)
@rules.add("length", "<count:fraction> <unit> !ranked")
@rules.add("clock_like_length", "<count:article_as_one> <unit> &pause")
def counted_surely(count: float, unit: str) -> Duration | None:
    return duration_of(count, unit)


@rules.add("length", "article more? <unit>")
def one(unit: str) -> Duration | None:
    if unit in ("second", "quarter"):  # "a second card", "a quarter past two"
        return None
    return duration_of(1, unit)


@rules.add("length", "article? half dash|of? article? <unit>")
def half(unit: str) -> Duration | None:
    return duration_of(0.5, unit)


@rules.add(
    "length",
    "<count:whole> <unit> <part:and_a_part>",
    "article? <unit> <part:and_a_part>",
    "<count:whole|article_as_one> <part:and_a_part> <unit>",
)
def and_a_part(unit: str, part: float, count: int = 1) -> Duration | None:
    """As in "an hour and a quarter"."""
    return duration_of(count + part, unit)


rules.fixed("and_a_part", 0.5, "and_a_half")
rules.same("and_a_part", "and <fraction>")


@rules.add("and_a_part", "<minutes:past_minutes>")
def part_of_hour(minutes: int) -> float:
    return minutes / 60


@rules.add("set_length", "<minutes:minutes_phrase>")
def in_minutes(minutes: int) -> Duration | None:
    return duration_of(minutes, "minute")


@rules.add("length", "<longer:length> comma? and? <shorter:length|set_length>")
def joined(longer: Duration, shorter: Duration) -> Duration | None:
    """As in "a year and 2 months". The shorter part makes less than a few of the longer unit."""
    ratio = SECONDS[longer.unit] / SECONDS[shorter.parts[0][1]]
    if not 1 < ratio <= 366 or shorter.count * SECONDS[shorter.unit] > 3 * SECONDS[longer.unit]:
        return None
    return Duration(longer.parts + shorter.parts)


@rules.add(
    "clock_like_length",
    "<hours:whole> hour_mark",
    "<hours:whole> hour_mark <minute> minute_word?",
    "<hours:whole> +letter_h +<minute>",
    "<hours:whole|article_as_one> hour_unit and? <minute> &pause",
)
@rules.add("length", "<hours:whole> +letter_h <minute:whole> +letter_m")
def hours_and_minutes(hours: int, minute: int = 0) -> Duration | None:
    """As in "dans 1h30". Alone, that is a time of day."""
    return duration_of(hours + minute / 60, "hour")


@rules.add("length", "<hours:whole|article_as_one> !letter_h hour_unit <minute> &pause")
def hours_and_bare_minutes(hours: int, minute: int, language: Language) -> Duration | None:
    """As in "2 hours 30". In French, that is a time of day."""
    return None if language.hours_need_a_mark or minute < 10 else hours_and_minutes(hours, minute)


@rules.add("hour_unit", "<unit>")
def hour_unit(unit: str) -> bool | None:
    return unit == "hour" or None


@rules.add("clock_like_length", "<hours:whole> hour_mark less <minutes:minutes_before|fraction_of_hour>")
def hours_less_minutes(hours: int, minutes: int) -> Duration | None:
    return hours_and_minutes(hours, -minutes)


@rules.add("length", "<written:colon_clock> <unit>")
@rules.add("clock_like_length", "<written:colon_clock> letter_h")
def with_colon(written: WrittenClock, unit: str = "hour") -> Duration | None:
    """As in "2:30 hours" and "2:30 min". But "15:30 hours" is a time of day."""
    if unit == "hour" and 12 < int(written.hour) < 24:
        return None
    count = int(written.hour) + written.minute / 60 + (written.second or 0) / 3600
    return duration_of(count, unit) if unit in ("hour", "minute") else None


@rules.add("stay", "<count:whole|few> dash? more? night_unit", "article more? night_unit")
def nights(count: int = 1) -> Duration | None:
    return duration_of(count, "day")
