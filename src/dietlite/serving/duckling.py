"""Dates, numbers and amounts from a Duckling server."""

import asyncio
import json
import logging
import time
import urllib.request
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from http.client import HTTPException
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from dietlite.files import to_json
from dietlite.schema import value_in

log = logging.getLogger(__name__)

_WAIT_SECONDS = 2
_REST_SECONDS = 5  # after it was found down, so that not every request waits for it
_REPLY_BYTES = 1_000_000
_DEFAULT_ZONE = "America/Los_Angeles"  # that of Duckling's server
_THREADS = 16
_THREADS_FOR_BATCHES = 12  # the rest stay free for single texts
_FAILURES = (OSError, HTTPException, ValueError, LookupError, TypeError, AttributeError, RecursionError)

Entities = list[dict[str, Any]]


class Duckling:
    """A client of one Duckling server. `options` are fields of its form, such as `locale`, `tz` and `dims`."""

    def __init__(self, url: str, options: Mapping[str, str]) -> None:
        self._url = url.rstrip("/").removesuffix("/parse") + "/parse"
        self._options = options
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))  # users' text goes to no proxy
        self._threads = ThreadPoolExecutor(_THREADS)
        self._batch_turns = asyncio.Semaphore(_THREADS_FOR_BATCHES)
        self._down_until = 0.0

    async def entities_of_each(self, texts: Sequence[str], now: datetime | None = None) -> list[Entities | None]:
        """`entities` for each text of a request. A text's time limit starts when its turn has come."""
        if len(texts) == 1:
            return [await self.entities(texts[0], now)]

        async def in_turn(text: str) -> Entities | None:
            async with self._batch_turns:
                return await self.entities(text, now)

        return await asyncio.gather(*(in_turn(text) for text in texts))

    async def entities(self, text: str, now: datetime | None = None) -> Entities | None:
        """Duckling's entities in Rasa's shape, or None if it gives no answer."""
        if not text.strip():
            return []
        if time.monotonic() < self._down_until:
            return None
        try:
            async with asyncio.timeout(_WAIT_SECONDS):
                return await asyncio.wrap_future(self._threads.submit(self._ask, text, now))
        except _FAILURES as error:
            if time.monotonic() >= self._down_until:
                log.warning("Duckling gave no answer (%s), so replies lack its entities.", type(error).__name__)
            if isinstance(error, TimeoutError) or isinstance(getattr(error, "reason", None), TimeoutError):
                self._down_until = time.monotonic() + _REST_SECONDS
            return None

    def _ask(self, text: str, now: datetime | None) -> Entities:
        fields = {**self._options, "text": text}
        if now:
            zone = now.tzinfo or ZoneInfo(fields.get("tz", _DEFAULT_ZONE))
            fields["reftime"] = str(round(now.replace(tzinfo=zone).timestamp() * 1000))
        form = urlencode(fields, errors="replace").encode()
        with self._opener.open(self._url, form, _WAIT_SECONDS) as reply:
            matches = json.loads(reply.read(_REPLY_BYTES))
        wanted = json.loads(self._options.get("dims", "[]"))  # Duckling may add others
        entities = [_to_entity(match, text) for match in matches if not wanted or match["dim"] in wanted]
        to_json(entities)  # refuses NaN and infinity
        return entities


def _to_entity(match: Mapping[str, Any], text: str) -> dict[str, Any]:
    start = int(match["start"])
    end = int(match["end"])
    details = match["value"]
    return {
        "entity": str(match["dim"]),
        "start": start,
        "end": end,
        "text": text[start:end],
        "value": value_in(details),
        "confidence": 1.0,
        "additional_info": details,
        "extractor": "DucklingEntityExtractor",
    }


def merged(own: Entities, ducklings: Entities) -> Entities:
    """Where both have one type at one span, Duckling's worked-out value joins the model's role and group."""
    by_place = {(entity["start"], entity["end"], entity["entity"]): entity for entity in own}
    for entity in ducklings:
        place = (entity["start"], entity["end"], entity["entity"])
        by_place[place] = by_place.get(place, {}) | entity
    return sorted(by_place.values(), key=lambda entity: entity["start"])
