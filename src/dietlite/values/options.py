"""Checks the settings of built-in values. It imports none of the libraries that find them."""

import re
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from difflib import get_close_matches
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from dietlite.errors import ConfigError, DataError

DIMENSIONS = ("time", "duration", "number", "ordinal", "amount-of-money", "email", "url", "phone-number")
DEFAULT_LOCALE = "en_US"
# A language alone means its first region.
REGIONS = {
    "en": "US AU BZ CA GB IE IN JM KE MT NG NZ PH PK SG TT ZA",
    "fr": "FR BE CA CD CH CI CM DZ LU MA MC SN TN",
    "de": "DE AT BE CH LI LU",
    "es": "ES AR BO CL CO CR CU DO EC GT HN MX NI PA PE PR PY SV US UY VE",
}
_YEARS = range(1900, 3000)  # of the present. Every phrase then stays within the years that Python knows


def read_settings(
    builtin: str | Iterable[str] | None,
    types: Mapping[str, str] | None,
    locale: str | None,
    timezone: str | None,
    prefix: str = "",
) -> dict[str, Any]:
    """Checks the settings that are not None, and returns them in canonical spelling. `prefix` is for errors."""
    settings: dict[str, Any] = {}
    if builtin is not None:
        settings["builtin"] = list(read_dimensions(builtin, f"{prefix}builtin"))
    if types is not None:
        settings["types"] = {name: read_dimension(its, f"{prefix}types.{name}") for name, its in types.items()}
    if locale is not None:
        settings["locale"] = read_locale(locale, f"{prefix}locale")
    if timezone is not None:
        settings["timezone"] = read_timezone(timezone, f"{prefix}timezone")
    return settings


def read_dimensions(written: str | Iterable[str], setting: str = "builtin") -> tuple[str, ...]:
    """The dimensions in a list, or in a text such as `time,number`. There are also `all` and `none`."""
    if not isinstance(written, str):
        written = ",".join(map(str, written))
    names = written.replace(",", " ").split()
    if names == ["none"]:
        return ()
    if "all" in names:
        names = [*DIMENSIONS, *(name for name in names if name != "all")]
    return tuple(dict.fromkeys(read_dimension(name, setting) for name in names))


def read_dimension(written: str, setting: str) -> str:
    """One dimension, as Duckling spells it."""
    name = str(written).lower().replace("_", "-")
    if name not in DIMENSIONS:
        advice = suggestion(name, DIMENSIONS)
        raise ConfigError(f"{setting}: {written!r} is no built-in value.{advice} There are: {', '.join(DIMENSIONS)}.")
    return name


def read_locale(written: str, setting: str = "locale") -> str:
    """Reads `fr_FR`, `fr-fr` or `fr`, and returns `fr_FR`."""
    language, _, region = str(written).strip().replace("-", "_").partition("_")
    language = language.lower()
    regions = REGIONS.get(language, "").split()
    if regions and region.upper() in ("", "XX"):  # XX is Duckling's spelling of no region
        region = regions[0]
    if region.upper() not in regions:
        locales = ", ".join(f"{name}_{place}" for name, places in REGIONS.items() for place in places.split())
        raise ConfigError(f"{setting}: built-in values have no locale {written!r}. They have: {locales}.")
    return f"{language}_{region.upper()}"


def read_timezone(written: str, setting: str = "timezone") -> str:
    """A time zone's name, in its proper case."""
    name = str(written).strip()
    zones = _zones_by_lower_case()
    if name.lower() not in zones:
        advice = suggestion(name, zones.values()) or " Name one such as Europe/Berlin."
        raise ConfigError(f"{setting}: there is no time zone {name!r}.{advice}")
    return zones[name.lower()]


def read_now(written: object, setting: str = "now") -> datetime:
    """Reads the reference time: a `datetime`, ISO 8601, or milliseconds since 1970 as Rasa and Duckling have it."""
    problem = DataError(
        f"{setting} must be a time such as 2022-03-15T09:00 or 2022-03-15T09:00+01:00, or milliseconds since 1970, "
        f"in the years {_YEARS[0]} to {_YEARS[-1]}, but is {repr(written)[:60]}."
    )
    try:
        if isinstance(written, datetime):
            now = written
        elif re.fullmatch(r"\d{12,14}(\.\d*)?", str(written)):  # fewer digits are probably seconds
            now = datetime.fromtimestamp(float(str(written)) / 1000).astimezone()
        elif isinstance(written, int | float):
            raise problem
        else:
            now = datetime.fromisoformat(str(written).strip())
    except ValueError:
        raise problem from None
    if now.year not in _YEARS:
        raise problem
    return now


def suggestion(written: str, known: Collection[str]) -> str:
    """A sentence that names the closest known word, if one is close."""
    close = get_close_matches(written, known, n=1)
    return f" Did you mean {close[0]}?" if close else ""


@cache
def _zones_by_lower_case() -> dict[str, str]:
    return {zone.lower(): zone for zone in available_timezones()}
