"""Which day or time of day a part of a longer phrase means: in "3 to 7 May", "3" is the 3rd of May."""

from collections.abc import Sequence
from datetime import datetime

from dietlite.values.times import SECONDS, Period, add, unit_at


def meant_within(whole: Period, readings: Sequence[Period]) -> Period | None:
    """The first or last unit of the whole phrase, if one of the part's own readings bears it out."""
    ends = [whole.start]
    if whole.shape == "interval":
        ends.append(add(whole.end, -1, whole.grain))
    has_clock = SECONDS[whole.grain] < SECONDS["day"]
    points = [reading for reading in readings if reading.shape == "value"]
    days = [reading.start for reading in points if reading.grain == "day"]

    for reading in points:
        if has_clock and SECONDS[reading.grain] < SECONDS["day"]:
            for end in ends:
                if _on_the_dial(end) == _on_the_dial(reading.start):
                    return unit_at(end, reading.grain)
    same_number = [end for end in ends for day in days if end.day == day.day]
    same_weekday = [end for end in ends for day in days if end.weekday() == day.weekday()]
    for end in same_number + same_weekday:
        return unit_at(end, "day")
    return None


def _on_the_dial(moment: datetime) -> tuple[int, int]:
    return moment.hour % 12, moment.minute
