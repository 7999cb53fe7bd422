"""Intervals of time. As in Duckling, one ends after its last day, hour or minute."""

from dataclasses import replace
from datetime import datetime

from dietlite.values.chart import Rules
from dietlite.values.clock import Clock, daily_range
from dietlite.values.durations import Duration, duration_of
from dietlite.values.grammar.moments import from_now
from dietlite.values.language import Language
from dietlite.values.times import AHEAD, Outlook, Period, Shape, Time, finer, floor, monthly, once, unit_at, weekly

rules = Rules()

_CYCLES = ("day", "week", "month", "year", None)  # from the least telling to the most
_OPPOSITE_SIDE = {"starting": "before", "before": "starting", "after": "until", "until": "starting"}
_SHAPE_OF_SIDE: dict[str, Shape] = {"starting": "from", "after": "from", "before": "to", "until": "to", "by": "by"}

rules.same("time", "<time:day|shifted_day|period|shifted_period|part_moment|moment|shifted_moment>")
rules.same("end_of_range", "<time:time|present|bare_day|bare_period>")
rules.same("bare_hours", "<likely_range>")
rules.fixed("until_or_to", True, "to|until|dash")


@rules.add(
    "hour_range",
    "from? <first:clock> until_or_to <last:clock>",
    "from <first:bare_clock> until_or_to <last:clock>",
    "from? <first:clock> until_or_to <last:bare_clock> &pause",
    "between <first:any_clock> and|until_or_to <last:clock>",
    "between <first:clock> and|until_or_to <last:bare_clock> !counted",
    "from|between &hour_article <first:bare_clock> and|until_or_to <last:bare_clock> &pause",
    "after|starting <first:any_clock> comma? and|but? before|until|at_latest <last:clock>",
)
@rules.add(
    "likely_range",
    "from <first:bare_clock> until_or_to <last:bare_clock> !counted",
    "between <first:bare_clock> and|dash <last:bare_clock> !counted",
    "at_about <first:bare_clock> dash <last:bare_clock> !counted",
    "after <first:any_clock> comma? and|but before <last:bare_clock> !counted",
)
@rules.add("bare_range", "<first:bare_clock> !at|at_marked dash|to <last:bare_clock> &pause")
def between_clocks(first: Clock, last: Clock) -> Time:
    return daily_range(first, last)


@rules.add("hour_range", "<first:bare_clock> !at|at_marked until_or_to <last:clock>")
def between_clocks_unannounced(first: Clock, last: Clock) -> Time | None:
    """Takes "5 to 7 pm", but leaves "20 to 7 pm" to be twenty minutes before seven."""
    could_be_minutes = first.grain == last.grain == "hour" and first.hour in (5, 10, 15, 20)
    if could_be_minutes and first.hour >= (last.hour if last.hour <= 12 or first.hour > 12 else last.hour - 12):
        return None
    return daily_range(first, last)


@rules.add("numbered_day", "<day_number>")
def numbered_day(day_number: int) -> Time:
    return monthly(day_number)


rules.same("dated_day", "weekday|short_weekday? dot? comma? day_the? <date>")


@rules.add(
    "range",
    "from? <first:time|present> until_or_to <last:time|present>",
    "from <first:end_of_range> until_or_to <last:end_of_range> !counted|ranked",
    "between <first:end_of_range> and|until_or_to <last:end_of_range> !counted|ranked",
    "after|starting <first:time> comma? and|but? before|until|at_latest <last:time>",
    "<first:bare_day> until_or_to !last <last:day>",
    "<first:day> until_or_to <last:bare_day> !counted|ranked",
    "from? <first:moment|part_moment|present> until_or_to <last:hours>",
    "from <first:moment> until_or_to <last:bare_hours> &pause",
    "between <first:moment|present> and <last:hours>",
    "from|between|day_the|on? <first:numbered_day> until_or_to !last <last:dated_day|bare_date>",
    "<first:named_month> until_or_to <last:period>",
    "between the|day_the? <first:numbered_day> and <last:dated_day>",
    "from|on? <first:date> until_or_to <last:numbered_day> !counted|colon",
    "between <first:date> and <last:numbered_day> !counted|colon",
    "from_day <first:numbered_day> to_day <last:numbered_day> !counted|ranked",
)
def between(first: Time, last: Time, now: datetime) -> Time | None:
    """The end that tells more fixes the other: "3 to 5 May" begins in May, and "28 May to the 3rd" ends in June."""
    coming_start = first.coming(now)
    coming_end = last.coming(now)
    if not (coming_start and coming_end):
        return None
    if last.cycle == "day" and coming_start.shape == "interval" and coming_end.shape == "value":  # "ce soir à 20h"
        return None

    def up_to(end: Period) -> list[Period]:
        return _spanning(AHEAD.likeliest_first(first.before(end.start, 2 if coming_start.half_day else 1)), [end])

    def onward_from(start: Period) -> list[Period]:
        if last.cycle is None:
            return _spanning([start], [coming_end])
        moment = start.end if start.shape == "value" else start.start
        # "From 11 pm until 3" ends in the night, but "from Friday at 3 to Sunday at 4" does not.
        count = 2 if coming_end.half_day and last.cycle != "day" else 1
        return _spanning([start], AHEAD.likeliest_first(last.after(moment, count)))

    is_coming_weekday = first.cycle == "week" and coming_start.start < coming_end.start
    if _CYCLES.index(last.cycle) <= _CYCLES.index(first.cycle):
        interval = first.counted_from(onward_from)
    elif is_coming_weekday:
        interval = once(*onward_from(coming_start))
    else:
        interval = last.counted_from(up_to)
    return interval if interval.coming(now) else None


def _spanning(starts: list[Period], ends: list[Period]) -> list[Period]:
    """The interval from the first of the starts to the first of the ends, if they are in order."""
    return [
        Period(start.start, end.end, finer(start.grain, end.grain), "interval", half_day=start.half_day or end.half_day)
        for start, end in zip(starts[:1], ends, strict=False)
        if start.start <= end.start
    ]


@rules.add("range", "between|from <first:numbered_day> and|until_or_to <last:numbered_day> <month:relative_month>")
def days_of_month(first: Time, last: Time, month: Time, now: datetime) -> Time | None:
    return between(month.narrowed_to(first), month.narrowed_to(last), now)


@rules.add("range", "from? <first:weekday> until_or_to <last:weekday> comma|of|in? <week>")
@rules.add("range", "between <first:weekday> and <last:weekday> comma|of|in? <week>")
@rules.add("range", "<week> comma? from? <first:weekday> until_or_to <last:weekday>")
def days_of_week(first: int, last: int, week: Time, now: datetime) -> Time | None:
    return between(week.narrowed_to(weekly(first)), weekly(last), now)


@rules.add("range", "in_future <least:whole> to|until|dash <most:whole> <unit>")
def so_long_from_now(least: int, most: int, unit: str, now: datetime) -> Time | None:
    """As in "in 2 to 3 days"."""
    shorter, longer = duration_of(least, unit), duration_of(most, unit)
    if not (shorter and longer):
        return None
    return between(from_now((shorter, 1), now), from_now((longer, 1), now), now)


@rules.add("range", "from|starting <start:time|hours> for <length>", "for <length> from|starting <start:time|hours>")
def lasting(start: Time, length: Duration) -> Time:
    def stretched(first: Period) -> list[Period]:
        grain = finer(first.grain, length.unit)
        end = unit_at(length.after(first.start), grain).end
        return [Period(first.start, end, grain, "interval", half_day=first.half_day)]

    return start.counted_from(stretched)


@rules.add("range", "within <length:any_length>", "within the? next <length>")
def within(length: Duration, now: datetime) -> Time:
    end = from_now((length, 1), now).readings(now)[0].start
    return once(Period(floor(now, "second"), end, "second", "interval"))


@rules.add("range", "the? rest_of <period:relative_unit|the_unit>", "the? rest_of the whole_day")
def rest_of(now: datetime, period: Time | None = None) -> Time:
    today = floor(now, "day")
    period = period or once(unit_at(now, "day"))
    return period.each(lambda whole: [Period(max(today, whole.start), max(today, whole.end), "day", "interval")])


# Open intervals. A `side` is the word that says where one lies from its `bound`.
rules.same("bound", "<time:time|present|hours|bare_period>", "<time:bare_day> &pause")
rules.same("hour_bound", "<hours>")
rules.fixed("side", "starting", "starting")
rules.fixed("side", "after", "after")
rules.fixed("side", "before", "before")
rules.fixed("side", "until", "until|at_latest")
rules.fixed("side_after", "starting", "onwards !bound", "or !open_range|hours later")
rules.fixed("side_after", "until", "at_latest_after !bound", "or !open_range|hours earlier")


@rules.add("hour_bound", "<bare_hours> &pause")
def bare_bound(bare_hours: Time, language: Language) -> Time | None:
    return None if language.hours_need_a_mark else bare_hours


@rules.add("open_range", "<side> <time:bound>", "from <time:bound> <side:side_after>", "<time> <side:side_after>")
@rules.add("hours", "<side> <time:hour_bound>", "from <time:hour_bound> <side:side_after>")
@rules.add("hours", "<time:hours> <side:side_after>")
def beside(side: str, time: Time) -> Time:
    """An open interval: "after the weekend" begins at its end, and "after 5 pm" at 5 pm."""

    def opened(period: Period) -> list[Period]:
        start = period.end if period.shape == "interval" and side in ("after", "until", "by") else period.start
        return [replace(period, start=start, shape=_SHAPE_OF_SIDE[side])]

    return time.each(opened)


@rules.add("open_range", "negation <side> <time:bound>", "<side> <time:bound> not_after &stop")
@rules.add("hours", "negation <side> <time:hour_bound>", "<side> <time:hour_bound> not_after &stop")
def not_beside(side: str, time: Time) -> Time:
    return beside(_OPPOSITE_SIDE[side], time)


@rules.add("hours", "negation past <time:hours>")
def not_past(time: Time) -> Time:
    return beside("until", time)


@rules.add("open_range", "by <time>")
@rules.add("hours", "by <time:hours>")
@rules.add("likely_hours", "by <time:hour_bound>")
def by(time: Time) -> Time:
    return beside("by", time)


@rules.add("open_range", "open_from <time:time|hours>")
def from_coming(time: Time, now: datetime) -> Time | None:
    """As in "from Monday". But "a payment from yesterday" was made on that day."""
    coming = time.coming(now)
    return beside("starting", time) if coming and coming.start > now else None


@rules.add("open_range", "since <time:bound>")
def since(time: Time, now: datetime) -> Time:
    return beside("starting", once(*time.readings(now, Outlook("past"))[:1]))


@rules.add("open_range", "since <length>")
def since_so_long(length: Duration, now: datetime) -> Time:
    """As in "depuis trois jours"."""
    return beside("starting", from_now((length, -1), now))
