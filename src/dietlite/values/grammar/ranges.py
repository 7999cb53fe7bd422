"""Intervals of time. As in Duckling, one ends after its last day, hour or minute."""

from dataclasses import replace
from datetime import datetime

from dietlite.values.chart import Rules
from dietlite.values.clock import Clock, daily_range
from dietlite.values.durations import Duration
from dietlite.values.grammar.moments import from_now
from dietlite.values.language import Language
from dietlite.values.times import Period, Time, finer, floor, monthly, once, unit_at

rules = Rules()

_CYCLES = ("day", "week", "month", "year", None)  # from the least telling to the most

rules.same("time", "<time:day|shifted_day|period|moment>")
rules.same("end_of_range", "<time:time|present|bare_day|bare_period>")
rules.same("until_or_to", "<word:to|until|dash>")


@rules.add(
    "hour_range",
    "from? <first:clock> until_or_to <last:clock>",
    "from <first:bare_clock> until_or_to <last:clock>",
    "from? <first:clock> until_or_to <last:bare_clock> &pause",
    "between <first:any_clock> and|until_or_to <last:clock>",
    "between <first:clock> and|until_or_to <last:bare_clock> !counted",
)
@rules.add(
    "likely_range",
    "from <first:bare_clock> until_or_to <last:bare_clock> !counted",
    "between <first:bare_clock> and <last:bare_clock> !counted",
)
def between_clocks(first: Clock, last: Clock) -> Time:
    return daily_range(first, last)


@rules.add("hour_range", "<first:bare_clock> !at|at_marked until_or_to <last:clock>")
def between_clocks_unannounced(first: Clock, last: Clock) -> Time | None:
    """Takes "5 to 7 pm", but leaves "20 to 7 pm" to be twenty minutes before seven."""
    could_be_minutes = first.grain == last.grain == "hour" and first.hour in (5, 10, 15, 20)
    if could_be_minutes and first.hour >= (last.hour if last.hour <= 12 or first.hour > 12 else last.hour - 12):
        return None
    return daily_range(first, last)


rules.same("bare_hours", "<likely_range>")


@rules.add(
    "range",
    "from? <first:time|present> until_or_to <last:time|present>",
    "from <first:end_of_range> until_or_to <last:end_of_range> !counted|ranked",
    "between <first:end_of_range> and|until_or_to <last:end_of_range> !counted|ranked",
    "<first:bare_day> until_or_to <last:day>",
    "<first:day> until_or_to <last:bare_day> !counted|ranked",
    "from? <first:moment|present> until_or_to <last:hours>",
    "between <first:moment|present> and <last:hours>",
    "from|between|the|day_article? <first:numbered_day> until_or_to the? <last:date>",
    "<first:named_month> until_or_to <last:period>",
    "between the? <first:numbered_day> and the? <last:date>",
    "from|on? <first:date> until_or_to <last:numbered_day> !counted|colon",
    "between <first:date> and <last:numbered_day> !counted|colon",
    "from_day <first:numbered_day> to_day <last:numbered_day> !counted|ranked",
)
def between(first: Time, last: Time, now: datetime) -> Time | None:
    """The end that tells more fixes the other: "3 to 5 May" begins in May, and "28 May to the 3rd" ends in June."""
    starts = first.readings(now)
    ends = last.readings(now)
    if not (starts and ends):
        return None
    if last.cycle == "day" and starts[0].shape == "interval":  # "ce soir à 20h"
        return None
    is_coming_weekday = first.cycle == "week" and starts[0].start < ends[0].start
    if _CYCLES.index(last.cycle) > _CYCLES.index(first.cycle) and not is_coming_weekday:
        starts = first.before(ends[0].start)
    elif last.cycle:
        ends = last.after(starts[0].end if starts[0].shape == "value" else starts[0].start)
    if not (starts and ends) or starts[0].start > ends[0].start:
        return None
    return once(Period(starts[0].start, ends[0].end, finer(starts[0].grain, ends[0].grain), "interval"))


@rules.add("numbered_day", "<day_number>")
def numbered_day(day_number: int) -> Time:
    return monthly(day_number)


@rules.add("range", "between|from <first:numbered_day> and|until_or_to <last:numbered_day> <month:relative_month>")
def days_of_month(first: Time, last: Time, month: Time, now: datetime) -> Time | None:
    return between(month.narrowed_to(first), month.narrowed_to(last), now)


@rules.add("range", "from|starting <start:time|hours> for <length>", "for <length> from|starting <start:time|hours>")
def lasting(start: Time, length: Duration, now: datetime) -> Time | None:
    for first in start.readings(now):
        grain = finer(first.grain, length.unit)
        return once(Period(first.start, unit_at(length.after(first.start), grain).end, grain, "interval"))
    return None


@rules.add("range", "within <length:any_length>", "within the? next <length>")
def within(length: Duration, now: datetime) -> Time:
    end = from_now((length, 1), now).readings(now)[0].start
    return once(Period(floor(now, "second"), end, "second", "interval"))


rules.same("bound", "<time:time|present|hours|bare_period>", "<time:bare_day> &pause")
rules.same("hour_bound", "<hours>")


@rules.add("hour_bound", "<bare_hours> &pause")
def bare_bound(bare_hours: Time, language: Language) -> Time | None:
    return None if language.hours_need_a_mark else bare_hours


@rules.add("open_range", "starting <time:bound>", "from <time:bound> onwards", "<time> onwards")
@rules.add("hours", "starting <time:hour_bound>", "from <time:hour_bound> onwards")
def starting(time: Time) -> Time:
    return time.each(lambda period: [replace(period, shape="from")])


@rules.add("open_range", "open_from <time:time|hours>")
def from_coming(time: Time, now: datetime) -> Time | None:
    """As in "from Monday". But "a payment from yesterday" was made on that day."""
    is_coming = any(period.start > now for period in time.readings(now))
    return starting(time) if is_coming else None


@rules.add("open_range", "after <time:bound>")
@rules.add("hours", "after <time:hour_bound>")
def after(time: Time) -> Time:
    return time.each(lambda period: [replace(_at_its_end(period), shape="from")])


@rules.add("open_range", "since <time:bound>")
def since(time: Time, now: datetime) -> Time:
    return starting(once(*time.before(now)) if time.cycle else time)


@rules.add("range", "the? rest_of <period:relative_unit|the_unit>")
def rest_of(period: Time, now: datetime) -> Time:
    today = floor(now, "day")
    return period.each(lambda whole: [Period(max(today, whole.start), max(today, whole.end), "day", "interval")])


@rules.add("open_range", "since <length>")
def since_so_long(length: Duration, now: datetime) -> Time:
    """As in "depuis trois jours"."""
    return starting(from_now((length, -1), now))


@rules.add("open_range", "before <time:bound>")
@rules.add("hours", "before <time:hour_bound>")
def before(time: Time) -> Time:
    return time.each(lambda period: [replace(period, shape="to")])


@rules.add("open_range", "until <time:bound>", "by <time>")
@rules.add("hours", "until <time:hour_bound>", "by <time:hours>")
def until(time: Time) -> Time:
    return time.each(lambda period: [replace(_at_its_end(period), shape="to")])


def _at_its_end(period: Period) -> Period:
    """After the weekend is from its end on. After 5 pm is from 5 pm on."""
    return replace(period, start=period.end) if period.shape == "interval" else period
