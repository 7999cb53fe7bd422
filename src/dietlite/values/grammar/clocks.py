"""Times of day. A `clock` is surely one, and a `bare_clock` needs a word such as "at" or "pm"."""

from dataclasses import replace
from zoneinfo import ZoneInfo

from dietlite.values.chart import Rules
from dietlite.values.clock import Clock
from dietlite.values.language import Language
from dietlite.values.times import Time

rules = Rules()

rules.same("pause", "<word:function_word|relative_day|clear_weekday|this|next|last>")
rules.same("bare_clock", "<hour>")
rules.same("marked_hour", "<hour> oclock|hour_mark", "<hour:named_clock>")
rules.same("clock", "<marked_hour>", "<written_clock> oclock|hour_mark?", "<bare_clock> oclock", "<clock> sharp")
rules.same("clock", "<bare_clock> sharp")
rules.same("linked_part", "part_link <part_of_day>", "early_or_late <part:linked_part|part_of_day>")
rules.same("part_of_day", "early_or_late <part_of_day>")
rules.same("any_clock", "<clock:clock|bare_clock>")


@rules.add("hour", "<hour:digits|spelled|number_word>")
def hour_of_day(hour: str | float, language: Language) -> Clock | None:
    if len(str(hour)) > 2 or not 0 <= int(hour) <= 24:
        return None
    has_leading_zero = str(hour).startswith("0")
    return Clock(int(hour), is_ambiguous=not has_leading_zero and int(hour) <= language.last_ambiguous_hour)


@rules.add("named_clock", "<named_hour>")
def noon_or_midnight(named_hour: int) -> Clock:
    return Clock(named_hour)


@rules.add("minute", "<minute:digits|spelled>")
def minute_of_hour(minute: str | float) -> int | None:
    """Two digits, or words."""
    is_minute = len(minute) == 2 if isinstance(minute, str) else isinstance(minute, int)
    return int(minute) if is_minute and int(minute) < 60 else None


@rules.add("late_hour", "<hour> hour_mark")
def late_hour(hour: Clock) -> Time | None:
    """In French, "vingt heures" is likelier a time than a duration, and "deux heures" is not."""
    return hour.daily() if 12 < hour.hour < 24 else None


@rules.add(
    "clock",
    "<hour:marked_hour> <minute> minute_word? !counted|any_currency|month",
    "<hour:marked_hour> and <minute> minute_word",
    "<hour> +letter_h +<minute>",  # 14h30, whatever follows
    "<hour:marked_hour> and? <minute:past_minutes>",  # midi et quart
    "<minute:minutes_before|fraction_of_hour> dash? past <hour:hour|marked_hour>",
    "<minute:half_past> <hour> &pause|oclock|meridiem|part_link",  # half seven
)
@rules.add("bare_clock", "<hour> <minute>", "<hour> +dash &spelled <minute>")
@rules.add("bare_clock", "<hour> and? <minute:past_minutes>", "<hour> oh <minute>", "<hour> hour_and <minute>")
def past(hour: Clock, minute: int) -> Clock | None:
    return hour.at_minute(minute)


@rules.add("clock", "<hour> <minute> &pause", "<hour> +dash &spelled <minute> &pause")
def spoken_alone(hour: Clock, minute: int, language: Language) -> Clock | None:
    """As in "seven thirty" and "6 45"."""
    is_round = minute % 5 == 0 and minute != 5 and not language.hours_need_a_mark
    return hour.at_minute(minute) if is_round else None


@rules.add("minutes_before", "<whole> minute_word?")
def minutes_before(whole: int) -> int | None:
    return whole if 0 < whole < 60 else None


@rules.add(
    "clock",
    "<minute:fraction_of_hour> to_hour <hour:hour|marked_hour>",
    "<minute:whole> minute_word to_hour <hour:hour|marked_hour>",
    "<hour:marked_hour> less <minute:minutes_before|fraction_of_hour>",  # huit heures moins dix
    "<minute:half_to> <hour:hour|marked_hour>",  # halb acht
)
@rules.add("bare_clock", "<hour> less <minute:minutes_before|fraction_of_hour>")
def to(hour: Clock, minute: int) -> Clock | None:
    return hour.at_minute(-minute) if minute < 60 else None


@rules.add("bare_clock", "<minute:whole> to_hour <hour>")
@rules.add("clock", "<minute:whole> to_hour <hour:marked_hour>")
def round_minutes_to(minute: int, hour: Clock) -> Clock | None:
    return hour.at_minute(-minute) if minute in (5, 10, 15, 20, 25) else None


@rules.add("clock", "<minute:whole> to_hour <hour> &pause")
def surely_minutes_to(minute: int, hour: Clock) -> Clock | None:
    """Unlike "5 to 8", "20 to 2" is no range."""
    return round_minutes_to(minute, hour) if minute > hour.hour else None


@rules.add("clock", "<clock:any_clock> <part:meridiem|linked_part>")
@rules.add("clock", "<part:linked_part> comma? at|at_marked|around <clock:any_clock> !counted")
@rules.add("bare_clock", "<clock:hour> <part:part_of_day>")
def in_part_of_day(clock: Clock, part: str) -> Clock:
    return clock.during(part)


@rules.add("clock", "<clock> <part_of_day>", "<bare_clock> <part_of_day>")
def before_part_of_day(part_of_day: str, clock: Clock | None = None, bare_clock: Clock | None = None) -> Clock | None:
    """Takes "8 30 night", but not "1 night"."""
    if bare_clock and bare_clock.grain != "hour":
        clock = bare_clock
    return clock.during(part_of_day) if clock else None


@rules.add("clock", "<digits> <meridiem>")
def without_colon(digits: str, meridiem: str) -> Clock | None:
    hour, minute = divmod(int(digits), 100)
    return Clock(hour, minute, grain="minute").during(meridiem) if 1 <= hour <= 12 and minute < 60 else None


@rules.add("clock", "<clock> <zone>")
def in_zone(clock: Clock, zone: str) -> Clock:
    return replace(clock, zone=ZoneInfo(zone))
