"""Checks what is passed on to Duckling. It refuses nothing itself: it takes English, UTC or all dimensions instead."""

import json
import re
from urllib.parse import urlsplit

from dietlite.errors import ConfigError
from dietlite.values.options import DEFAULT_LOCALE, read_timezone, suggestion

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


def duckling_options(
    url: str | None, locale: str | None, timezone: str | None, dimensions: str | None
) -> dict[str, str]:
    """The fields of Duckling's form, from the flags of `dietlite serve`."""
    if not url:
        if locale or timezone or dimensions:
            raise ConfigError("Duckling's locale, time zone and dimensions have no effect without --duckling-url.")
        return {}
    _check_url(url)
    options = {"locale": _read_locale(locale or DEFAULT_LOCALE)}
    if timezone:
        options["tz"] = read_timezone(timezone, "--duckling-timezone")
    if dimensions:
        options["dims"] = json.dumps(_read_dimensions(dimensions))
    return options


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise ConfigError("--duckling-url begins with http:// or https:// and a host, as in http://127.0.0.1:8000.")


def _read_locale(written: str) -> str:
    match = _LOCALE.fullmatch(written.strip())
    if not match:
        raise ConfigError(f"--duckling-locale is a language and a region, such as fr_FR, but is {written!r}.")
    language = match["language"].lower()
    if language not in _LANGUAGES.split():
        raise ConfigError(f"--duckling-locale: Duckling has no language {language!r}. It has: {_LANGUAGES}.")
    region = match["region"] or "XX"  # Duckling's own spelling of no region; it reads a bare language as English
    return f"{language}_{region.upper()}"


def _read_dimensions(written: str) -> list[str]:
    names = written.lower().replace(",", " ").split()
    for name in names:
        if name not in _DIMENSIONS:
            advice = suggestion(name, _DIMENSIONS) or f" It has: {', '.join(_DIMENSIONS)}."
            raise ConfigError(f"--duckling-dimensions: Duckling has no dimension {name!r}.{advice}")
    return names
