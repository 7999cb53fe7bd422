"""When holidays and seasons fall. The files in `languages/` use these names."""

from dataclasses import replace
from datetime import date, datetime, timedelta

from dateutil.easter import easter
from dateutil.relativedelta import TH, relativedelta

from dietlite.values.times import Period, Time, add, unit_at

_BY_MONTH_AND_DAY = {
    "New Year's Day": (1, 1),
    "Valentine's Day": (2, 14),
    "St Patrick's Day": (3, 17),
    "May Day": (5, 1),
    "Independence Day": (7, 4),
    "Assumption": (8, 15),
    "Halloween": (10, 31),
    "All Saints' Day": (11, 1),
    "Christmas Eve": (12, 24),
    "Christmas": (12, 25),
    "Boxing Day": (12, 26),
    "New Year's Eve": (12, 31),
}
_DAYS_AFTER_EASTER = {
    "Good Friday": -2,
    "Easter Sunday": 0,
    "Easter Monday": 1,
    "Ascension Day": 39,
    "Pentecost": 49,
    "Whit Monday": 50,
}
_DAYS_AFTER_THANKSGIVING = {"Thanksgiving Day": 0, "Black Friday": 1}
_SEASONS = ("spring", "summer", "autumn", "winter")
_SEASON_STARTS = ((3, 20), (6, 21), (9, 23), (12, 21))
_SOUTHERN_REGIONS = ("AR", "AU", "BO", "CL", "NZ", "PE", "PY", "UY", "ZA")


def holiday_time(name: str) -> Time:
    """The holiday in every year."""

    def periods_in(january: datetime) -> list[Period]:
        day = _date_of(name, january.year)
        return [replace(unit_at(january.replace(month=day.month, day=day.day), "day"), holiday=name)]

    return Time("year", periods_in)


def _date_of(name: str, year: int) -> date:
    if name in _BY_MONTH_AND_DAY:
        return date(year, *_BY_MONTH_AND_DAY[name])
    if name in _DAYS_AFTER_EASTER:
        return easter(year) + timedelta(days=_DAYS_AFTER_EASTER[name])
    thanksgiving = date(year, 11, 1) + relativedelta(weekday=TH(4))
    return thanksgiving + timedelta(days=_DAYS_AFTER_THANKSGIVING[name])


def season_time(name: str, region: str) -> Time:
    """The season in every year, up to and with the first day of the next one."""
    index = _SEASONS.index(name)
    if region in _SOUTHERN_REGIONS:
        index = (index + 2) % 4

    def periods_in(january: datetime) -> list[Period]:
        start = january.replace(january.year, *_SEASON_STARTS[index])
        last_day = january.replace(january.year + (index + 1) // 4, *_SEASON_STARTS[(index + 1) % 4])
        return [Period(start, add(last_day, 1, "day"), "day", "interval")]

    return Time("year", periods_in)
