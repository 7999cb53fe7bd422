"""Dates, numbers and amounts from a Duckling server."""

import asyncio
import json
import logging
import re
import time
import urllib.request
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from typing import Any
from urllib.parse import urlencode, urlsplit
from zoneinfo import ZoneInfo

from dietlite.errors import ConfigError
from dietlite.files import to_json
from dietlite.schema import value_in
from dietlite.values.options import DEFAULT_LOCALE, read_timezone, suggestion

log = logging.getLogger(__name__)

_WAIT_SECONDS = 2
_REST_SECONDS = 5  # after it was found down, so that not every request waits for it
_REPLY_BYTES = 1_000_000
_DEFAULT_ZONE = "America/Los_Angeles"  # that of Duckling's server
_THREADS = 16
_THREADS_FOR_BATCHES = 12  # the rest stay free for single texts
_FAILURES = (OSError, HTTPException, ValueError, LookupError, TypeError, AttributeError, RecursionError)

_LOCALE = re.compile(r"(?P<language>[a-z]{2})(?:[_-](?P<region>[a-z]{2}))?", re.IGNORECASE | re.ASCII)
_LANGUAGES = (
    "af ar bg bn ca cs da de el en es et fa fi fr ga gu he hi hr hu id is it ja ka "
    "km kn ko lo ml mn mr my nb ne nl pl pt ro ru sk sv sw ta te th tr uk vi zh"
)
_DIMENSIONS = (
    "amount-of-money",
    "credit-card-number",
    "distance",
    "duration",
    "email",
    "number",
    "ordinal",
    "phone-number",
    "quantity",
    "temperature",
    "time",
    "url",
    "volume",
)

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

    async def entities_of_each(self, texts: Sequence[tuple[str, Mapping[str, Any]]]) -> list[Entities | None]:
        """`entities` for each text of a request, with its options. A text's time limit starts with its turn."""
        if len(texts) == 1:
            return [await self.entities(*texts[0])]

        async def in_turn(text: str, about: Mapping[str, Any]) -> Entities | None:
            async with self._batch_turns:
                return await self.entities(text, about)

        return await asyncio.gather(*(in_turn(text, about) for text, about in texts))

    async def entities(self, text: str, about: Mapping[str, Any]) -> Entities | None:
        """Duckling's entities in Rasa's shape, or None if it gives no answer. `about` has the text's options."""
        if not text.strip():
            return []
        if time.monotonic() < self._down_until:
            return None
        try:
            async with asyncio.timeout(_WAIT_SECONDS):
                return await asyncio.wrap_future(self._threads.submit(self._ask, text, about))
        except _FAILURES as error:
            if time.monotonic() >= self._down_until:
                log.warning("Duckling gave no answer (%s), so replies lack its entities.", type(error).__name__)
            if isinstance(error, TimeoutError) or isinstance(getattr(error, "reason", None), TimeoutError):
                self._down_until = time.monotonic() + _REST_SECONDS
            return None

    def _ask(self, text: str, about: Mapping[str, Any]) -> Entities:
        fields = {**self._options, **form_fields(about), "text": text}
        if now := about.get("now"):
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
    """Joins the model's entities and Duckling's. Two of one type and span become one, with Duckling's value."""
    by_place = {(entity["start"], entity["end"], entity["entity"]): entity for entity in own}
    for entity in ducklings:
        place = (entity["start"], entity["end"], entity["entity"])
        by_place[place] = by_place.get(place, {}) | entity
    return sorted(by_place.values(), key=lambda entity: entity["start"])


def duckling_options(
    url: str | None, locale: str | None, timezone: str | None, dimensions: str | None
) -> dict[str, str]:
    """The fields of Duckling's form, from the flags of `dietlite serve`.

    They are checked here, since Duckling refuses nothing: it takes English, UTC or all dimensions instead.
    """
    if not url:
        if locale or timezone or dimensions:
            raise ConfigError("Duckling's locale, time zone and dimensions have no effect without --duckling-url.")
        return {}
    _check_url(url)
    options = {"locale": _read_locale(locale or DEFAULT_LOCALE, "--duckling-locale")}
    if timezone:
        options["tz"] = read_timezone(timezone, "--duckling-timezone")
    if dimensions:
        options["dims"] = json.dumps(_read_dimensions(dimensions))
    return options


def form_fields(about: Mapping[str, Any]) -> dict[str, str]:
    """The fields for a message's own locale and time zone. Raises `ConfigError` for what Duckling would ignore."""
    fields = {}
    if (locale := about.get("locale")) is not None:
        fields["locale"] = _read_locale(locale, "locale")
    if (timezone := about.get("timezone")) is not None:
        fields["tz"] = read_timezone(timezone)
    return fields


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise ConfigError("--duckling-url begins with http:// or https:// and a host, as in http://127.0.0.1:8000.")


def _read_locale(written: str, setting: str) -> str:
    match = _LOCALE.fullmatch(written.strip())
    if not match:
        raise ConfigError(f"{setting} is a language and a region, such as fr_FR, but is {written!r}.")
    language = match["language"].lower()
    if language not in _LANGUAGES.split():
        raise ConfigError(f"{setting}: Duckling has no language {language!r}. It has: {_LANGUAGES}.")
    region = match["region"] or "XX"  # Duckling's own spelling of no region; it reads a bare language as English
    return f"{language}_{region.upper()}"


def _read_dimensions(written: str) -> list[str]:
    names = written.lower().replace(",", " ").split()
    for name in names:
        if name not in _DIMENSIONS:
            advice = suggestion(name, _DIMENSIONS) or f" It has: {', '.join(_DIMENSIONS)}."
            raise ConfigError(f"--duckling-dimensions: Duckling has no dimension {name!r}.{advice}")
    return names
