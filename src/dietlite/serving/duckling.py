"""Dates, numbers and amounts from a Duckling server."""

import asyncio
import json
import logging
import time
import urllib.request
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from typing import Any
from urllib.parse import urlencode

from dietlite.storage import to_json

log = logging.getLogger(__name__)

_WAIT_SECONDS = 2
_REST_SECONDS = 5  # after it was found down, so that not every request waits for it
_REPLY_BYTES = 1_000_000


class Duckling:
    """`options` are fields of its form, such as `locale`, `tz` and `dims`."""

    def __init__(self, url: str, options: Mapping[str, str]) -> None:
        self._url, self._options = f"{url.rstrip('/').removesuffix('/parse')}/parse", options
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # users' text goes to no proxy
        self._threads = ThreadPoolExecutor(16)
        self._down_until = 0.0

    async def entities(self, text: str) -> list[dict[str, Any]] | None:
        """None if there is no answer."""
        if not text.strip():
            return []
        if time.monotonic() < self._down_until:
            return None
        try:
            async with asyncio.timeout(_WAIT_SECONDS):
                return await asyncio.wrap_future(self._threads.submit(self._ask, text))
        except (OSError, HTTPException, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            if time.monotonic() >= self._down_until:
                log.warning("Duckling gave no answer (%s), so replies lack its entities.", type(error).__name__)
            if isinstance(error, TimeoutError) or isinstance(getattr(error, "reason", None), TimeoutError):
                self._down_until = time.monotonic() + _REST_SECONDS
            return None

    def _ask(self, text: str) -> list[dict[str, Any]]:
        form = urlencode({**self._options, "text": text}, errors="replace").encode()
        with self._opener.open(self._url, form, _WAIT_SECONDS) as reply:
            matches = json.loads(reply.read(_REPLY_BYTES))
        wanted = json.loads(self._options.get("dims", "[]"))  # Duckling may add others
        entities = [_to_entity(match, text) for match in matches if not wanted or match["dim"] in wanted]
        to_json(entities)  # refuses NaN and infinity
        return entities


def _to_entity(match: Mapping[str, Any], text: str) -> dict[str, Any]:
    start, end, details = int(match["start"]), int(match["end"]), match["value"]
    is_interval = details.get("type") == "interval"
    ends = {side: details.get(side, {}).get("value") for side in ("to", "from")} if is_interval else None
    return {
        "entity": str(match["dim"]),
        "start": start,
        "end": end,
        "text": text[start:end],
        "value": ends or details.get("value"),
        "confidence": 1.0,
        "additional_info": details,
        "extractor": "DucklingEntityExtractor",
    }


def merged(own: list[dict[str, Any]], ducklings: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Where both have one type at one span, Duckling's worked-out value joins the model's role and group."""
    by_place = {(entity["start"], entity["end"], entity["entity"]): entity for entity in own}
    for entity in ducklings:
        place = (entity["start"], entity["end"], entity["entity"])
        by_place[place] = by_place.get(place, {}) | entity
    return sorted(by_place.values(), key=lambda entity: entity["start"])
