"""Periods of time, and recurring times such as "Friday" and "3 March"."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Literal, NamedTuple

from dateutil.relativedelta import relativedelta

SECONDS = {
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": 86_400,
    "week": 7 * 86_400,
    "month": 30 * 86_400,
    "quarter": 90 * 86_400,
    "year": 365 * 86_400,
}
INSTANT = timedelta(seconds=1)
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_MOST_CYCLES = 16  # enough to reach the next 29 February, or Friday the 13th
_MOST_READINGS = 3
_RECENT = timedelta(days=60)

# What a reply gives of a period: its start, both ends, or an interval from its start, to it, or from now to it.
Shape = Literal["value", "interval", "from", "to", "by"]
# Which of its two readings an hour such as "at 3" has. Few people mean the one in the small hours.
HalfDay = Literal["small hours", "am", "pm"]


def add(moment: datetime, count: int, unit: str) -> datetime:
    """Adds `count` units to a moment.

    Across a change of daylight saving, hours are elapsed time, while days and longer units keep the time on the clock.
    """
    if count == 0:
        return moment
    if unit in _MONTHS:
        years, month = divmod(moment.month - 1 + count * _MONTHS[unit], 12)
        first = moment.replace(moment.year + years, month + 1, 1)
        return first if moment.day == 1 else first + relativedelta(day=moment.day)  # which is slow, but knows February
    step = timedelta(seconds=count * SECONDS[unit])
    if unit in ("day", "week"):
        return moment + step
    return (moment.astimezone(UTC) + step).astimezone(moment.tzinfo)


def floor(moment: datetime, unit: str) -> datetime:
    """The start of the hour, week or other unit that holds this moment. Weeks begin on Monday."""
    if unit == "second":
        return moment.replace(microsecond=0)
    if unit == "minute":
        return moment.replace(second=0, microsecond=0)
    if unit == "hour":
        return moment.replace(minute=0, second=0, microsecond=0)
    midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    if unit == "day":
        return midnight
    if unit == "week":
        return midnight - timedelta(days=moment.weekday())
    return midnight.replace(month=moment.month - (moment.month - 1) % _MONTHS[unit], day=1)


def finer(first: str, second: str) -> str:
    """The shorter of two units."""
    return min(first, second, key=SECONDS.__getitem__)


@dataclass(frozen=True, slots=True)
class Period:
    """The half-open interval from `start` to `end`. `grain` is its precision, such as `hour` or `day`."""

    start: datetime
    end: datetime
    grain: str
    shape: Shape = "value"
    holiday: str | None = None
    half_day: HalfDay | None = None  # if the text leaves it open
    expires: datetime | None = None  # when it is no longer the coming one, if that is not at its end


def unit_at(moment: datetime, unit: str, offset: int = 0) -> Period:
    """The day, week or other unit that holds this moment, or the one that is `offset` of them later."""
    start = add(floor(moment, unit), offset, unit)
    return Period(start, add(start, 1, unit), unit)


class Outlook(NamedTuple):
    """What the words around a time say about its reading: the tense, and the unlikely halves of the day."""

    # "Recent" is for a plan that was made in the past. Its date is the coming one, unless it has only just been.
    tense: Literal["coming", "recent", "past"] = "coming"
    unlikely: tuple[HalfDay, ...] = ("small hours",)

    def likeliest_first(self, periods: Iterable[Period]) -> list[Period]:
        """The periods in their order, but with the unlikely halves of the day last."""
        return sorted(periods, key=lambda period: period.half_day in self.unlikely)


AHEAD = Outlook()


@dataclass(frozen=True, slots=True)
class Time:
    """All that a phrase such as "Friday" may mean: some periods in each cycle of a day, week, month or year."""

    cycle: str | None  # None if it does not come round again
    periods_in: Callable[[datetime], list[Period]]  # the cycle that begins at this moment
    earliest: datetime | None = None  # periods that are over by then are past. The default is now
    _known: dict[tuple[date, tzinfo | None], list[Period]] = field(default_factory=dict, init=False, compare=False)

    def around(self, moment: datetime, offset: int = 0) -> list[Period]:
        """Its periods in the cycle that holds this moment, or in the one that is `offset` cycles later."""
        if self.cycle is None:
            return self.periods_in(moment)
        start = add(floor(moment, self.cycle), offset, self.cycle)
        key = (start.date(), start.tzinfo)
        if key not in self._known:  # each rule that tries this time in a range asks for the same cycles
            self._known[key] = self.periods_in(start)
        return self._known[key]

    def after(self, moment: datetime, count: int = 1) -> list[Period]:
        """Its first periods that are not over at this moment."""
        found: list[Period] = []
        for offset in range(-1, _MOST_CYCLES) if self.cycle else [0]:
            found += [period for period in self.around(moment, offset) if (period.expires or period.end) > moment]
            if len(found) >= count:
                break
        return found[:count]

    def before(self, moment: datetime, count: int = 1) -> list[Period]:
        """Its last periods that have begun at this moment, the latest first."""
        found: list[Period] = []
        for offset in range(_MOST_CYCLES) if self.cycle else [0]:
            found += [period for period in reversed(self.around(moment, -offset)) if period.start <= moment]
            if len(found) >= count:
                break
        return found[:count]

    def readings(self, now: datetime, outlook: Outlook = AHEAD) -> list[Period]:
        """Up to three periods that it may mean now, likeliest first. Empty for 30 February."""
        coming = self.after(self.earliest or now, _MOST_READINGS)
        if not (coming or self.cycle):
            coming = self.periods_in(now)
        coming = outlook.likeliest_first(coming)
        past = self._past_reading(now, outlook)
        return (past + [period for period in coming if period not in past])[:_MOST_READINGS]

    def _past_reading(self, now: datetime, outlook: Outlook) -> list[Period]:
        if outlook.tense == "coming":
            return []
        skips_today = self.earliest is not None and self.earliest > now
        latest = floor(now, "day") - INSTANT if skips_today else now
        past = self.before(latest, 2)
        if len(past) == 2 and past[0].start.date() == past[1].start.date() != now.date():
            past.reverse()  # "last Friday at 8" is in the morning, as "next Friday at 8" is
        past = outlook.likeliest_first(past)[:1]
        if outlook.tense == "recent":
            return [period for period in past if self.cycle == "year" and now - period.start < _RECENT]
        return past

    def coming(self, now: datetime) -> Period | None:
        """Its likeliest reading where the tense says nothing."""
        first = self.after(self.earliest or now)
        if first and first[0].half_day is None:
            return first[0]
        return next(iter(self.readings(now)), None)

    def each(self, change: Callable[[Period], list[Period]]) -> "Time":
        """This time, with each period replaced by what `change` makes of it."""

        def periods_in(start: datetime) -> list[Period]:
            return [
                replace(new, expires=old.expires) if old.expires else new
                for old in self.periods_in(start)
                for new in change(old)
            ]

        return replace(self, periods_in=periods_in)

    def counted_from(self, change: Callable[[Period], list[Period]]) -> "Time":
        """Like `each`, but this time decides which is the coming one: "a week on Friday" counts from next Friday."""
        return self.each(lambda old: [replace(new, expires=old.end) for new in change(old)])

    def narrowed_to(self, inner: "Time") -> "Time":
        """The part of this time that `inner` names: next week, narrowed to Friday."""

        def narrow(outer: Period) -> list[Period]:
            parts = inner.around(outer.start)
            return [replace(part, holiday=outer.holiday) for part in parts] if outer.holiday else parts

        return self.each(narrow)

    def next_or_last(self, offset: int, now: datetime) -> "Time":
        """The period that is `offset` cycles away. In March, "next March" and "last March" are not this one."""
        if offset == 0:
            return self
        present = [period for period in self.before(now) if period.end > now]
        if offset < 0:
            found = self.before(present[0].start - INSTANT if present else now, -offset)
        else:
            found = self.after(present[0].end if present else now, offset)
        return once(*found[-1:])


def once(*periods: Period) -> Time:
    """A time that does not recur."""
    return Time(None, lambda _: list(periods))


NEVER = once()


def every(unit: str) -> Time:
    """Each day, week or other unit."""
    return Time(unit, lambda start: [unit_at(start, unit)])


def weekly(weekday: int) -> Time:
    """A day of the week, where Monday is 0."""
    return Time("week", lambda monday: [unit_at(monday, "day", weekday)])


def monthly(day: int) -> Time:
    """A day of the month, in the months that have it."""

    def periods_in(first: datetime) -> list[Period]:
        period = unit_at(first, "day", day - 1)
        return [period] if period.start.month == first.month else []

    return Time("month", periods_in)


def yearly(month: int) -> Time:
    """A month, where January is 1."""
    return Time("year", lambda january: [unit_at(january.replace(month=month), "month")])


def annually(month: int, day: int) -> Time:
    """A date, in the years that have it."""

    def periods_in(january: datetime) -> list[Period]:
        start = january.replace(month=month) + timedelta(days=day - 1)
        return [Period(start, start + timedelta(days=1), "day")] if start.month == month else []

    return Time("year", periods_in)
