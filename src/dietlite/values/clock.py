"""Times of day, and parts of the day."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo

from dietlite.values.times import SECONDS, Period, Time, finer

# From which hour to which. These are Duckling's for English.
PARTS_OF_DAY = {"morning": (0, 12), "lunch": (12, 14), "afternoon": (12, 19), "evening": (18, 24), "night": (18, 24)}


@dataclass(frozen=True, slots=True)
class Clock:
    """A time of day. "Ten to five" has the hour 5 and the minute -10."""

    hour: int
    minute: int = 0
    second: int = 0
    grain: str = "hour"
    is_ambiguous: bool = False  # it may also mean twelve hours later
    zone: tzinfo | None = None  # if the text names one

    def on(self, midnight: datetime) -> list[Period]:
        """Its one or two readings on the day that begins at this moment."""
        periods = []
        for hour in (self.hour, self.hour + 12) if self.is_ambiguous else (self.hour,):
            start = midnight + timedelta(hours=hour, minutes=self.minute, seconds=self.second)
            if self.zone:
                start = start.replace(tzinfo=self.zone).astimezone(midnight.tzinfo)
            periods.append(Period(start, start + timedelta(seconds=SECONDS[self.grain]), self.grain))
        return periods

    def daily(self) -> Time:
        """This time on every day."""
        return Time("day", self.on)

    def at_minute(self, minute: int) -> "Clock | None":
        """So many minutes from this full hour. None if it has its minutes already."""
        return replace(self, minute=minute, grain="minute") if self.grain == "hour" else None

    def during(self, part: str) -> "Clock":
        """This time in a part of the day: 7 in the evening is 19."""
        return replace(self, hour=hour_during(self.hour, part), is_ambiguous=False)


def hour_during(hour: int, part: str) -> int:
    """The hour from 0 to 24 that is meant in this part of the day."""
    if hour > 12:
        return hour
    if part == "morning":
        return hour % 12
    if part == "lunch" and hour >= 10:
        return hour
    if part in ("evening", "night") and hour % 12 <= (5 if part == "night" else 2):
        return hour % 12
    return hour % 12 + 12


def daily_part(part: str) -> Time:
    """A part of every day."""
    first, last = PARTS_OF_DAY[part]
    return Time(
        "day", lambda day: [Period(day + timedelta(hours=first), day + timedelta(hours=last), "hour", "interval")]
    )


def daily_range(first: Clock, last: Clock) -> Time:
    """From one time of day to the next at which the clock shows the other."""

    def periods_in(midnight: datetime) -> list[Period]:
        ends = last.on(midnight) + last.on(midnight + timedelta(days=1)) + last.on(midnight + timedelta(days=2))
        periods = []
        for start in first.on(midnight):
            end = next((end for end in ends if end.start > start.start), ends[-1])
            periods.append(Period(start.start, end.end, finer(first.grain, last.grain), "interval"))
        if not last.is_ambiguous:  # "from 3 to 5 pm" begins at 3 pm
            return [min(periods, key=lambda period: period.end - period.start)]
        return periods

    return Time("day", periods_in)
