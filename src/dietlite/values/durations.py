"""Lengths of time."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from dietlite.values.times import SECONDS, add

_LONGEST_SECONDS = 500 * SECONDS["year"]
# Units that Duckling lacks, in those that it has.
_IN_DAYS = {"fortnight": 14, "workday": 1}
_IN_YEARS = {"decade": 10}
# How a fraction of each unit is given.
_SMALLER = {
    "year": (12, "month"),
    "quarter": (3, "month"),
    "month": (30, "day"),
    "week": (7, "day"),
    "day": (24, "hour"),
    "hour": (60, "minute"),
    "minute": (60, "second"),
}


@dataclass(frozen=True, slots=True)
class Duration:
    """Whole numbers of units, from the longest to the shortest: two hours and ten minutes."""

    parts: tuple[tuple[int, str], ...]
    skips_weekends: bool = False

    @property
    def unit(self) -> str:
        """The shortest unit."""
        return self.parts[-1][1]

    @property
    def count(self) -> int:
        """The whole length in the shortest unit."""
        if self.unit == "month":
            return sum(count * (SECONDS[unit] // SECONDS["month"]) for count, unit in self.parts)
        return round(sum(count * SECONDS[unit] for count, unit in self.parts) / SECONDS[self.unit])

    def after(self, moment: datetime, direction: int = 1) -> datetime:
        """The moment plus this duration, or minus it if `direction` is -1."""
        if self.skips_weekends:
            return _after_workdays(moment, self.count, direction)
        for count, unit in self.parts:
            moment = add(moment, direction * count, unit)
        return moment


def duration_of(count: float, unit: str) -> Duration | None:
    """A duration of `count` units, in a smaller unit if `count` is not whole. None if negative or over 500 years."""
    skips_weekends = unit == "workday"
    if unit in _IN_DAYS:
        count *= _IN_DAYS[unit]
        unit = "day"
    if unit in _IN_YEARS:
        count *= _IN_YEARS[unit]
        unit = "year"
    if not 0 <= count * SECONDS[unit] <= _LONGEST_SECONDS:
        return None
    while round(count, 6) % 1 and unit in _SMALLER:
        factor, unit = _SMALLER[unit]
        count *= factor
    return Duration(((round(count), unit),), skips_weekends and unit == "day")


def _after_workdays(moment: datetime, count: int, direction: int) -> datetime:
    weeks = max(count - 1, 0) // 5
    moment += timedelta(weeks=direction * weeks)
    for _ in range(count - 5 * weeks):
        moment += timedelta(days=direction)
        while moment.weekday() >= 5:
            moment += timedelta(days=direction)
    return moment
