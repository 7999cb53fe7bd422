"""Times of day. A `clock` is surely one, and a `bare_clock` needs a word such as "at" or "pm"."""

from dataclasses import replace

from dietlite.values.chart import Rules
from dietlite.values.clock import Clock
from dietlite.values.language import Language
from dietlite.values.notations import WrittenClock
from dietlite.values.times import Time

rules = Rules()

_LAST_SPOKEN_AFTERNOON_HOUR = 6

rules.same("bare_clock", "<hour>", "<hour> +letter_h", "hour_article <bare_clock>")
rules.same("marked_hour", "<hour> oclock|hour_mark", "<hour:named_clock>")
rules.same(
    "clock",
    "<marked_hour>",
    "<written_clock>",
    "<written_clock> !zone_before_place oclock|hour_mark|hour_unit",
    "<bare_clock> oclock",
    "hour_article <clock>",
)
rules.same("clock", "<clock:clock|bare_clock> sharp", "<bare_clock> &closing_zone|zone_before_place")
rules.fixed("closing_zone", True, "zone &pause")  # "3 PT sessions" has no time
rules.same("any_clock", "<clock:clock|bare_clock>")
rules.same("full_hour", "<hour:hour|marked_hour>")


@rules.add("hour", "<hour:digits|spelled|number_word>")
def hour_of_day(hour: str | float, language: Language) -> Clock | None:
    if len(str(hour)) > 2 or not 0 <= int(hour) <= 24:
        return None
    if str(hour).startswith("0"):
        return Clock(int(hour))
    last_afternoon_hour = language.last_afternoon_hour if isinstance(hour, str) else _LAST_SPOKEN_AFTERNOON_HOUR
    is_usually_pm = int(hour) <= last_afternoon_hour
    is_ambiguous = is_usually_pm or int(hour) <= language.last_ambiguous_hour
    return Clock(int(hour), is_ambiguous=is_ambiguous, is_usually_pm=is_usually_pm)


@rules.add("written_clock", "<written:colon_clock>")
@rules.add("bare_clock", "<written:dotted_clock>")
@rules.add("timestamp_clock", "<written:iso_clock>")
def in_digits(written: WrittenClock, language: Language) -> Clock | None:
    hour = hour_of_day(written.hour, language)
    grain = "minute" if written.second is None else "second"
    return hour and replace(hour, minute=written.minute, second=written.second or 0, grain=grain)


@rules.add("named_clock", "<named_hour>")
def noon_or_midnight(named_hour: int) -> Clock:
    return Clock(named_hour)


@rules.add("minute", "<minute:digits|spelled>")
def minute_of_hour(minute: str | float) -> int | None:
    """Minutes are written as two digits, or in words."""
    is_minute = len(minute) == 2 if isinstance(minute, str) else isinstance(minute, int)
    return int(minute) if is_minute and int(minute) < 60 else None


@rules.add("minute", "oh <whole>")
def after_zero(whole: int) -> int | None:
    return whole if whole < 10 else None


@rules.add("late_hour", "<hour> hour_mark")
@rules.add("likely_hours", "<hour> +letter_h")
def late_hour(hour: Clock) -> Time | None:
    """In French, "vingt heures" is likelier a time than a duration, and "deux heures" is not."""
    return hour.daily() if 12 < hour.hour < 24 else None


@rules.add(
    "clock",
    "<hour:marked_hour> <minute> minute_word? !thing|unit|night_unit|currency|symbol|percent|month",
    "<hour:marked_hour> and|past_by <minute:whole> minute_word",
    "<hour> +letter_h +<minute>",  # 14h30, whatever follows
    "<hour:marked_hour> and? <minute:past_minutes>",  # midi et quart
    "<minute:minutes_before|fraction_of_hour> dash? past <hour:full_hour> +letter_h?",
    "<minute:half_past> <hour> &pause|oclock|meridiem|part_link",  # half seven
    "hour_article <hour> hour_and <minute> minute_word? &pause",  # las once y veinte
    "hour_article <hour> <minute:past_minutes>",
)
@rules.add("bare_clock", "<hour> <minute>", "<hour> +dash &spelled <minute>")
@rules.add("bare_clock", "<hour> and? <minute:past_minutes>", "<hour> hour_and <minute> minute_word?")
def past(hour: Clock, minute: int) -> Clock | None:
    return hour.at_minute(minute) if minute < 60 else None


@rules.add("clock", "<hour> hour_mark <minute> minute_word <second:minute> second_mark")
def to_the_second(hour: Clock, minute: int, second: int) -> Clock:
    return replace(hour, minute=minute, second=second, grain="second")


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
    "<minute:fraction_of_hour> to_hour|of_hour|to_the_hour <hour:full_hour>",
    "<minute:whole> minute_word to_hour|to_the_hour <hour:full_hour>",
    "<hour:marked_hour> less <minute:minutes_before|fraction_of_hour>",  # huit heures moins dix
    "<hour:clock> less <minute:fraction_of_hour>",
    "hour_article <hour> less <minute:minutes_before|fraction_of_hour>",
    "<minute:short_of> <hour:hour|marked_hour> !thing|unit|currency|month",  # halb acht, dreiviertel acht
)
@rules.add("bare_clock", "<hour> less <minute:minutes_before|fraction_of_hour>")
def to(hour: Clock, minute: int) -> Clock | None:
    return hour.at_minute(-minute) if minute < 60 else None


@rules.add("clock", "<minutes:minutes_before> past &short_of <clock>")
def past_a_half(minutes: int, clock: Clock) -> Clock:
    """As in "zehn nach halb drei"."""
    return replace(clock, minute=clock.minute + minutes)


@rules.add("clock", "<minutes:minutes_before> to_hour &short_of <clock>")
def to_a_half(minutes: int, clock: Clock) -> Clock:
    return past_a_half(-minutes, clock)


@rules.add("bare_clock", "<minute:whole> to_hour <hour>")
@rules.add("clock", "<minute:whole> to_hour <hour:marked_hour>", "<minute:spelled> to_the_hour <hour>")
@rules.add("clock", "<minute:whole> !to|until to_hour <hour> &pause")  # 5 vor 12
def round_minutes_to(minute: int, hour: Clock) -> Clock | None:
    return hour.at_minute(-minute) if minute in (5, 10, 15, 20, 25) else None


@rules.add("clock", "<minute:whole> to_the_hour <hour> &pause|meridiem|linked_part")
def many_minutes_to(minute: int, hour: Clock) -> Clock | None:
    """Takes "20 para las 8", but not "mesa para 5 para las 8"."""
    return round_minutes_to(minute, hour) if minute > 5 else None


@rules.add("clock", "<minute:whole> to_hour <hour> &pause")
def surely_minutes_to(minute: int, hour: Clock) -> Clock | None:
    """Unlike "5 to 8", "20 to 2" is no range."""
    return round_minutes_to(minute, hour) if minute > hour.hour else None


# A `linked_part` of the day has its preposition, as "in the morning" has, and a `part_of_day` has none.
rules.same("linked_part", "part_link <part_of_day>")
rules.same("any_part", "<part:linked_part|part_of_day>")


@rules.add("part_of_day", "<third:early_or_late> dash? <part:part_of_day>")
@rules.add("linked_part", "<third:early_or_late> <part:linked_part>", "<part:linked_part> <third:early_or_late>")
@rules.add("linked_part", "in|at|at_marked? the? <third> of|part_link? the? <part:part_of_day>")
@rules.add("linked_part", "in|at|at_marked? the? <third> of the? <part:whole_day>")
def third_of_part(third: str, part: str, language: Language) -> str | None:
    """As in "late in the morning"."""
    narrower = f"{third} {part}"
    return narrower if narrower in language.hours else None


@rules.add("clock", "<clock:any_clock> <part:meridiem|linked_part>", "<clock> <part:part_of_day>")
@rules.add("clock", "<clock:written_clock> +<part:meridiem_letter>")
@rules.add("bare_clock", "<clock:hour> <part:part_of_day>", "<clock:hour> +<part:meridiem_letter>")
def in_part_of_day(clock: Clock, part: str) -> Clock:
    return clock.during(part)


@rules.add("clock", "<part:linked_part> comma? at|at_marked|around <clock:any_clock> !counted")
@rules.add("clock", "<part:part_of_day> at <clock:any_clock> !counted", "<part:linked_part> <clock>")
def after_part_of_day(part: str, clock: Clock) -> Clock:
    return clock.later_in(part)


@rules.add("clock", "<bare_clock> <part_of_day>")
def before_part_of_day(bare_clock: Clock, part_of_day: str) -> Clock | None:
    """Takes "8 30 night", but not "1 night"."""
    return bare_clock.during(part_of_day) if bare_clock.grain != "hour" else None


@rules.add("clock", "<digits> <meridiem>", "at <digits> <meridiem:linked_part>")
def without_colon(digits: str, meridiem: str) -> Clock | None:
    hour, minute = divmod(int(digits), 100)
    return Clock(hour, minute, grain="minute").during(meridiem) if 1 <= hour <= 12 and minute < 60 else None


@rules.add("late_hour", "<digits> hour_unit")
def military(digits: str) -> Time | None:
    """As in "0900 hours"."""
    hour, minute = divmod(int(digits), 100)
    return Clock(hour, minute, grain="minute").daily() if len(digits) == 4 and hour < 10 and minute < 60 else None
