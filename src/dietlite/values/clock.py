"""Times of day, and parts of the day."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from dietlite.values.times import SECONDS, HalfDay, Period, Time, finer

_BEFORE_NOON = ("morning", "early morning", "mid morning", "late morning", "early day")
_AROUND_NOON = ("lunch", "mid day")
# The last hour after midnight that still belongs to each part: "5 at night" is 05:00, and "5 in the evening" 17:00.
_LAST_SMALL_HOUR = {"evening": 2, "late evening": 2, "night": 5, "late night": 5}


@dataclass(frozen=True, slots=True)
class Clock:
    """A time of day. "Ten to five" has the hour 5 and the minute -10."""

    hour: int
    minute: int = 0
    second: int = 0
    grain: str = "hour"
    is_ambiguous: bool = False  # it may also mean twelve hours later
    is_usually_pm: bool = False  # and mostly does

    def on(self, midnight: datetime) -> list[Period]:
        """Its one or two readings on the day that begins at `midnight`."""
        hours: dict[int, HalfDay | None] = {self.hour: None}
        if self.is_ambiguous:
            hours = {self.hour: "small hours" if self.is_usually_pm else "am", self.hour + 12: "pm"}
        periods = []
        for hour, half_day in hours.items():
            start = midnight + timedelta(hours=hour, minutes=self.minute, seconds=self.second)
            periods.append(Period(start, start + timedelta(seconds=SECONDS[self.grain]), self.grain, half_day=half_day))
        return periods

    def daily(self) -> Time:
        """This time on every day."""
        return Time("day", self.on)

    def at_minute(self, minute: int) -> "Clock | None":
        """This full hour plus `minute` minutes. None if the clock has its minutes already."""
        return replace(self, minute=minute, grain="minute") if self.grain == "hour" else None

    def during(self, part: str) -> "Clock":
        """This time in a part of the day: 7 in the evening is 19."""
        hour = _hour_during(self.hour, part)
        if self.hour == 12 and part in _LAST_SMALL_HOUR:
            hour = 24  # the day's end, not its start
        elif self.hour == 12 and self.minute < 0:
            hour = 12  # a quarter to twelve in the morning
        return replace(self, hour=hour, is_ambiguous=False)

    def later_in(self, part: str) -> "Clock":
        """Like `during`, but a night's small hours are those of the next day: "Saturday night at 1" is on Sunday."""
        clock = self.during(part)
        return replace(clock, hour=clock.hour + 24) if part in _LAST_SMALL_HOUR and clock.hour < 12 else clock


def _hour_during(hour: int, part: str) -> int:
    """The hour from 0 to 24 that is meant in this part of the day."""
    if hour > 12 or (part in _AROUND_NOON and hour >= 10):
        return hour
    if part in _BEFORE_NOON or hour % 12 <= _LAST_SMALL_HOUR.get(part, -1):
        return hour % 12
    return hour % 12 + 12


def moved_into(period: Period, part: str) -> Period:
    """Reads a time of day as one in this part of its day: 7:00 becomes 19:00 in the evening."""
    step = timedelta(hours=Clock(period.start.hour).later_in(part).hour - period.start.hour)
    return replace(period, start=period.start + step, end=period.end + step, half_day=None)


def daily_hours(first: int, last: int) -> Time:
    """From one full hour to another, on every day."""
    return Time(
        "day", lambda day: [Period(day + timedelta(hours=first), day + timedelta(hours=last), "hour", "interval")]
    )


def daily_range(first: Clock, last: Clock) -> Time:
    """The interval from `first` to the next `last` after it, on every day."""
    grain = finer(first.grain, last.grain)
    step = timedelta(seconds=SECONDS[grain])

    def periods_in(midnight: datetime) -> list[Period]:
        ends = [end.start for days in range(3) for end in last.on(midnight + timedelta(days=days))]
        periods = []
        for start in first.on(midnight):
            end = next((end for end in ends if end > start.start), ends[-1])
            periods.append(Period(start.start, end + step, grain, "interval", half_day=start.half_day))
        if not last.is_ambiguous:  # "from 3 to 5 pm" begins at 3 pm
            return [replace(min(periods, key=lambda period: period.end - period.start), half_day=None)]
        return periods

    return Time("day", periods_in)
