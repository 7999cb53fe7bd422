"""Resolves a learnt entity that covers one end of a range: in "3 to 7 May", "3" is the 3rd of May."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from dietlite.values.grammar.money import Amount, AmountRange
from dietlite.values.times import SECONDS, Outlook, Period, Time, add, once, unit_at

_SHARED_SCALES = (1, 100, 10**3, 10**6, 10**9)


def matching_end(whole: Any, readings: Sequence[Any], now: datetime, outlook: Outlook) -> Time | Amount | None:
    """The end of the range `whole` that agrees with one of the entity's own `readings`, or None."""
    if isinstance(whole, AmountRange):
        ends = [end for end in (whole.least, whole.most) if end]
        sums = [reading.value for reading in readings if isinstance(reading, Amount)][:1]
        return next((end for scale in _SHARED_SCALES for end in ends if end.value / scale in sums), None)
    if isinstance(whole, Time):
        periods = [period for reading in readings for period in reading.readings(now)]
        for likeliest in whole.readings(now, outlook)[:1]:
            if meant := _end_of_period(likeliest, periods):
                return once(meant)
    return None


def _end_of_period(whole: Period, readings: Sequence[Period]) -> Period | None:
    ends = [whole.start]
    if whole.shape == "interval":
        ends.append(add(whole.end, -1, whole.grain))
    has_clock = SECONDS[whole.grain] < SECONDS["day"]
    points = [reading for reading in readings if reading.shape == "value"]
    days = [reading.start for reading in points if reading.grain == "day"]

    for reading in points:
        if has_clock and SECONDS[reading.grain] < SECONDS["day"]:
            for end in ends:
                if _twelve_hour_time(end) == _twelve_hour_time(reading.start):
                    return unit_at(end, reading.grain)
    same_number = [end for end in ends for day in days if end.day == day.day]
    same_weekday = [end for end in ends for day in days if end.weekday() == day.weekday()]
    for end in same_number + same_weekday:
        return unit_at(end, "day")
    return None


def _twelve_hour_time(moment: datetime) -> tuple[int, int]:
    return moment.hour % 12, moment.minute
