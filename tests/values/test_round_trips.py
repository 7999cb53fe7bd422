"""Values that Babel and num2words write in each locale's usual forms must read back. The draws are seeded."""

from datetime import date, datetime, time, timedelta
from random import Random

import pytest
from babel.dates import format_date, format_datetime, format_time, format_timedelta
from babel.numbers import format_currency, format_decimal
from num2words import num2words

from dietlite.values.extractor import Extractor
from dietlite.values.options import DIMENSIONS

NOW = datetime(2022, 3, 15, 9)
LOCALES = "en_US en_GB en_IN en_CA en_ZA fr_FR fr_CA fr_CH de_DE de_AT de_CH es_ES es_MX es_AR".split()  # noqa: SIM905
SPELLED_LOCALES = ["en_US", "fr_FR", "fr_BE", "de_DE", "es_ES"]
DRAWS = range(8)


def misread(locale, wanted, dimension, read=lambda details: details.get("value")):
    """The texts that do not give just their wanted value, with what they give."""
    extractor = Extractor(locale, "UTC")
    found = {text: extractor.parse(text, NOW).values(DIMENSIONS) for text in wanted}
    found = {text: [(one.dimension, read(one.details)) for one in values] for text, values in found.items()}
    return {text: values for text, values in found.items() if values != [(dimension, wanted[text])]}


def iso(moment):
    return f"{moment:%Y-%m-%dT%H:%M}:00.000+00:00"


def some_day(random):
    return date(1970, 1, 1) + timedelta(days=random.randrange(365 * 75))


def some_whole_number(random):
    return random.randrange(2, 10 ** random.randint(1, 9))


@pytest.mark.parametrize("locale", LOCALES)
def test_dates(locale):
    random = Random(locale)
    days = [some_day(random) for _ in DRAWS] + [date(2023, month, 9) for month in range(1, 13)]
    wanted = {format_date(day, form, locale): iso(day) for day in days for form in ("short", "medium", "long", "full")}
    assert misread(locale, wanted, "time") == {}


@pytest.mark.parametrize("locale", LOCALES)
def test_times_of_day_and_moments(locale):
    random = Random(locale)
    wanted = {}
    for _ in DRAWS:
        clock = time(
            random.randrange(7, 24), random.randrange(60)
        )  # on a dial of 24 hours, 3:15 would be read as 15:15
        moment = datetime.combine(some_day(random), clock)
        coming = datetime.combine(NOW.date() + timedelta(days=clock < NOW.time()), clock)
        wanted |= {format_datetime(moment, form, locale=locale): iso(moment) for form in ("short", "medium", "long")}
        if clock >= NOW.time():
            wanted[format_time(clock, "short", locale=locale)] = iso(coming)
    assert misread(locale, wanted, "time") == {}


@pytest.mark.parametrize("locale", LOCALES)
def test_times_from_now(locale):
    random = Random(locale)
    wanted = {}
    for _ in DRAWS:
        unit = random.choice(["minute", "hour", "day"])
        step = timedelta(**{f"{unit}s": random.choice([-1, 1]) * random.randint(1, 6)})
        wanted[format_timedelta(step, unit, threshold=1, add_direction=True, locale=locale)] = iso(NOW + step)
    assert misread(locale, wanted, "time") == {}


@pytest.mark.parametrize("locale", LOCALES)
def test_numbers_and_amounts_in_digits(locale):
    random = Random(locale)
    numbers = [some_whole_number(random) / 100 for _ in DRAWS]
    assert misread(locale, {format_decimal(one, locale=locale): one for one in numbers}, "number") == {}

    wanted = {}
    for number in numbers:
        for code in ("EUR", "CHF"):
            wanted[format_currency(number, code, locale=locale)] = (number, code)
            wanted[format_currency(-number, code, locale=locale)] = (-number, code)
            wanted[format_currency(number, code, locale=locale, format_type="name")] = (number, code)
    assert misread(locale, wanted, "amount-of-money", lambda details: (details.get("value"), details.get("unit"))) == {}


@pytest.mark.parametrize("locale", SPELLED_LOCALES)
def test_numbers_and_amounts_in_words(locale):
    random = Random(locale)
    numbers = [some_whole_number(random) for _ in range(5 * len(DRAWS))]
    assert misread(locale, {num2words(one, lang=locale): one for one in numbers}, "number") == {}

    ranks = random.sample(range(9, 32), len(DRAWS))  # "achte" is a German verb too
    assert misread(locale, {num2words(one, lang=locale, to="ordinal"): one for one in ranks}, "ordinal") == {}

    prices = [random.randrange(100, 10**6) / 100 for _ in DRAWS]
    wanted = {num2words(one, lang=locale, to="currency", currency="EUR"): one for one in prices}
    assert misread(locale, wanted, "amount-of-money") == {}
