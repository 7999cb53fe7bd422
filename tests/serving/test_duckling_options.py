import pytest

from dietlite.errors import ConfigError
from dietlite.serving.duckling_options import duckling_options

NOTHING_GIVEN = {"url": "http://127.0.0.1:8000", "locale": None, "timezone": None, "dimensions": None}


@pytest.mark.parametrize(
    ("given", "field", "sent"),
    [
        ({}, "locale", "en_US"),
        ({"locale": "fr-fr"}, "locale", "fr_FR"),
        ({"locale": "de"}, "locale", "de_XX"),
        ({"timezone": "europe/paris"}, "tz", "Europe/Paris"),
        ({"dimensions": "Time, number,"}, "dims", '["time", "number"]'),
    ],
)
def test_options_are_spelt_as_duckling_reads_them(given, field, sent):
    assert duckling_options(**NOTHING_GIVEN | given)[field] == sent


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"url": "127.0.0.1:8000"}, "begins with http"),
        ({"url": "http://127.0.0.1:port"}, "begins with http"),
        ({"url": None, "locale": "fr_FR"}, "no effect without --duckling-url"),
        ({"locale": "french"}, "such as fr_FR"),
        ({"locale": "xx_XX"}, "no language 'xx'"),
        ({"timezone": "Europe/Pariss"}, "Did you mean Europe/Paris"),
        ({"timezone": "+01:00"}, "no time zone"),
        ({"dimensions": "time,numbers"}, "Did you mean number"),
    ],
)
def test_what_duckling_would_ignore_is_refused(given, message):
    with pytest.raises(ConfigError, match=message):
        duckling_options(**NOTHING_GIVEN | given)
