"""Stretches of time, and times that come round again, such as "Friday" and "3 March"."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Literal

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
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_MOST_CYCLES = 16  # enough to reach the next 29 February, or Friday the 13th


def add(moment: datetime, count: int, unit: str) -> datetime:
    """Hours and less are time that passes. Days and more keep the time on the clock when daylight saving changes."""
    if unit in _MONTHS:
        return moment + relativedelta(months=count * _MONTHS[unit])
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
    """From `start` up to, but without, `end`. `shape` says which of the two the reply gives."""

    start: datetime
    end: datetime
    grain: str
    shape: Literal["value", "interval", "from", "to"] = "value"
    holiday: str | None = None


def unit_at(moment: datetime, unit: str, offset: int = 0) -> Period:
    """The day, week or other unit that holds this moment, or the one that is `offset` of them later."""
    start = add(floor(moment, unit), offset, unit)
    return Period(start, add(start, 1, unit), unit)


@dataclass(frozen=True, slots=True)
class Time:
    """What a phrase such as "Friday" may mean: some periods in each day, week, month or year."""

    cycle: str | None  # None if it does not come round again
    periods_in: Callable[[datetime], list[Period]]  # the cycle that begins at this moment
    earliest: datetime | None = None  # periods that are over by then are past. The default is now

    def around(self, moment: datetime, offset: int = 0) -> list[Period]:
        """Its periods in the cycle that holds this moment, or in the one that is `offset` cycles later."""
        if self.cycle is None:
            return self.periods_in(moment)
        return self.periods_in(add(floor(moment, self.cycle), offset, self.cycle))

    def after(self, moment: datetime, count: int = 1) -> list[Period]:
        """Its first periods that are not over at this moment."""
        found: list[Period] = []
        for offset in range(-1, _MOST_CYCLES) if self.cycle else [0]:
            found += [period for period in self.around(moment, offset) if period.end > moment]
            if len(found) >= count:
                break
        return found[:count]

    def before(self, moment: datetime) -> list[Period]:
        """Its last period that has begun at this moment, if there is one."""
        for offset in range(_MOST_CYCLES) if self.cycle else [0]:
            begun = [period for period in self.around(moment, -offset) if period.start <= moment]
            if begun:
                return begun[-1:]
        return []

    def readings(self, now: datetime, count: int = 1) -> list[Period]:
        """What it means now, likeliest first: the coming periods, or else the past ones. None, for 30 February."""
        coming = self.after(self.earliest or now, count)
        if coming or self.cycle:
            return coming
        return self.periods_in(now)[:count]

    def each(self, change: Callable[[Period], list[Period]]) -> "Time":
        """This time, with each period replaced by what `change` makes of it."""
        return replace(self, periods_in=lambda start: [new for old in self.periods_in(start) for new in change(old)])

    def narrowed_to(self, inner: "Time") -> "Time":
        """The part of this time that `inner` names: next week, narrowed to Friday."""
        return self.each(lambda period: inner.around(period.start))


def once(*periods: Period) -> Time:
    """A time that does not come round again."""
    return Time(None, lambda _: list(periods))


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
    return Time("year", lambda january: [unit_at(january, "month", month - 1)])
