"""Keeps a fault that repeats from filling the disk with its log."""

import logging
from dataclasses import dataclass

from dietlite import console

_PERIOD_SECONDS = 60
_MOST_IN_PERIOD = 10


@dataclass
class _Period:
    start: float
    count: int = 0


class RateLimit(logging.Filter):
    """Lets each line of code log ten times a minute. Its next message then says how many were left out."""

    def __init__(self) -> None:
        super().__init__()
        self._periods: dict[tuple[str, int], _Period] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place = (record.pathname, record.lineno)
        period = self._periods.setdefault(place, _Period(record.created))
        if not 0 <= record.created - period.start < _PERIOD_SECONDS:
            left_out = period.count - _MOST_IN_PERIOD
            if left_out > 0:
                record.msg = f"{record.getMessage()} ({left_out:,} more like this were left out.)"
                record.args = ()
            period = self._periods[place] = _Period(record.created)
        period.count += 1
        return period.count <= _MOST_IN_PERIOD


def limit_log() -> None:
    """Applies the limit to dietlite's own log, and to those of uvicorn and asyncio."""
    for handler in console.log.handlers:
        handler.addFilter(RateLimit())
    for library in ("uvicorn.error", "asyncio"):
        logging.getLogger(library).addFilter(RateLimit())
