"""Values in Duckling's shape."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from dietlite.values.durations import Duration
from dietlite.values.grammar.money import Amount, AmountRange
from dietlite.values.numerals import tidy
from dietlite.values.times import SECONDS, Period, Time

_MOST_READINGS = 3


def details_of(value: Any, now: datetime) -> dict[str, Any] | None:
    """What Duckling calls the value, and Rasa `additional_info`. None for a time that never comes."""
    match value:
        case Time():
            readings = value.readings(now, _MOST_READINGS)
            return {"values": [_period(one) for one in readings], **_period(readings[0])} if readings else None
        case Duration(count=count, unit=unit):
            normalized = {"value": count * SECONDS[unit], "unit": "second"}
            return {"value": count, unit: count, "type": "value", "unit": unit, "normalized": normalized}
        case Amount():
            return _amount(value) | {"type": "value"}
        case AmountRange(least=least, most=most):
            sides = {"to": most, "from": least}
            return {side: _amount(amount) for side, amount in sides.items() if amount} | {"type": "interval"}
        case Mapping():
            return {**value, "type": "value"}
        case _:
            return {"value": tidy(value), "type": "value"}


def _amount(amount: Amount) -> dict[str, Any]:
    return {"value": tidy(amount.value), "unit": amount.unit}


def _period(period: Period) -> dict[str, Any]:
    start = _moment(period.start, period.grain)
    holiday = {"holidayBeta": period.holiday} if period.holiday else {}
    if period.shape == "value":
        return start | holiday | {"type": "value"}
    if period.shape == "interval":
        return {"to": _moment(period.end, period.grain), "from": start, "type": "interval"}
    return {period.shape: start, "type": "interval"}


def _moment(moment: datetime, grain: str) -> dict[str, Any]:
    on_the_clock = moment.astimezone(UTC).astimezone(moment.tzinfo)  # moves a time that daylight saving skips
    return {"value": on_the_clock.isoformat(timespec="milliseconds"), "grain": grain}
