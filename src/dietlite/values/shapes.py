"""Values in Duckling's shape."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from dietlite.values.durations import Duration
from dietlite.values.grammar.money import Amount, AmountRange
from dietlite.values.numerals import tidy
from dietlite.values.times import AHEAD, SECONDS, Outlook, Period, Time, floor


def details_of(value: Any, now: datetime, outlook: Outlook = AHEAD) -> dict[str, Any] | None:
    """Duckling's JSON for a value, which Rasa calls `additional_info`. None if there is no value or no such date."""
    match value:
        case None:
            return None
        case Time():
            readings = value.readings(now, outlook)
            if not readings:
                return None
            holiday = {"holidayBeta": readings[0].holiday} if readings[0].holiday else {}
            return {"values": [_period(one, now) for one in readings], **_period(readings[0], now), **holiday}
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


def _period(period: Period, now: datetime) -> dict[str, Any]:
    def side(moment: datetime, grain: str = period.grain) -> dict[str, Any]:
        on_the_clock = moment.astimezone(UTC).astimezone(now.tzinfo)  # moves a time that daylight saving skips
        return {"value": on_the_clock.isoformat(timespec="milliseconds"), "grain": grain}

    match period.shape:
        case "value":
            return side(period.start) | {"type": "value"}
        case "interval":
            return {"to": side(period.end), "from": side(period.start), "type": "interval"}
        case "by" if period.start > now:
            return {"to": side(period.start), "from": side(floor(now, "second"), "second"), "type": "interval"}
        case "from":
            return {"from": side(period.start), "type": "interval"}
        case _:
            return {"to": side(period.start), "type": "interval"}
