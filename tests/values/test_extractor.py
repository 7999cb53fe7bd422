"""Each table gives a text, and its values in short. Now is Tuesday 15 March 2022, 09:00, in Paris."""

import cProfile
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from dateutil.relativedelta import relativedelta
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dietlite.values.extractor import Extractor, Value
from dietlite.values.options import DIMENSIONS, REGIONS
from dietlite.values.times import add

NOW = datetime(2022, 3, 15, 9)
TABLES = Path(__file__).parent / "tables"


def find(text, locale="en_GB", dimensions=DIMENSIONS, now=NOW):
    return Extractor(locale, "Europe/Paris").parse(text, now).values(dimensions)


def short_time(side):
    """As `03-16 15:00`: without this year, without the offset, and without midnight."""
    return side["value"][:16].removeprefix("2022-").removesuffix("T00:00").replace("T", " ")


def short(value):
    details = value.details
    if value.dimension == "time":
        write = short_time
    elif value.dimension in ("amount-of-money", "duration"):
        write = "{0[value]} {0[unit]}".format
    else:
        write = ("#{0[value]}" if value.dimension == "ordinal" else "{0[value]}").format
    if details["type"] == "interval":
        return "..".join(write(details[side]) if side in details else "" for side in ("from", "to"))
    return write(details)


def table(locale):
    lines = (TABLES / f"{locale}.txt").read_text("utf-8").splitlines()
    rows = [line.partition(" =>") for line in lines if line and not line.startswith("#")]
    return {text: wanted.strip() for text, _, wanted in rows}


@pytest.mark.parametrize("locale", sorted(path.stem for path in TABLES.glob("*.txt")))
def test_values(locale):
    wanted = table(locale)
    assert {text: " ; ".join(map(short, find(text, locale))) for text in wanted} == wanted


@pytest.mark.parametrize(
    ("text", "body", "details"),
    [
        ("about twelve", "twelve", {"value": 12, "type": "value"}),
        ("send 20 euros", "20 euros", {"value": 20, "unit": "EUR", "type": "value"}),
        ("🙂 under £5", "under £5", {"to": {"value": 5, "unit": "£"}, "type": "interval"}),
        (
            "see www.Example.com/a.",
            "www.Example.com/a",
            {"value": "www.Example.com/a", "domain": "example.com", "type": "value"},
        ),
        (
            "for 2 hours and 30 minutes",
            "2 hours and 30 minutes",
            {
                "value": 150,
                "minute": 150,
                "unit": "minute",
                "type": "value",
                "normalized": {"value": 9000, "unit": "second"},
            },
        ),
    ],
)
def test_the_shape_is_ducklings(text, body, details):
    (value,) = find(text)
    assert (text[value.start : value.end], value.details) == (body, details)


def test_a_time_has_its_grain_and_its_next_readings():
    fridays = ["2022-03-18T00:00:00.000+01:00", "2022-03-25T00:00:00.000+01:00", "2022-04-01T00:00:00.000+02:00"]
    readings = [{"value": friday, "grain": "day", "type": "value"} for friday in fridays]
    assert find("Friday")[0].details == {"values": readings, **readings[0]}
    grains = {
        "2019": "year",
        "this quarter": "quarter",
        "May": "month",
        "next week": "week",
        "3pm": "hour",
        "3:15": "minute",
    }
    assert {text: find(f"in {text}")[0].details["grain"] for text in grains} == grains


@pytest.mark.parametrize(
    ("now", "text", "wanted"),
    [
        ("2022-03-26T12:00", "tomorrow at noon", "2022-03-27T12:00:00.000+02:00"),
        ("2022-03-26T12:00", "in 1 day", "2022-03-27T12:00:00.000+02:00"),
        ("2022-03-26T12:00", "in 24 hours", "2022-03-27T13:00:00.000+02:00"),
        ("2022-03-26T12:00", "tomorrow at 2:30 am", "2022-03-27T03:30:00.000+02:00"),  # the clock skips that time
        ("2022-10-30T02:30+02:00", "in 1 hour", "2022-10-30T02:30:00.000+01:00"),
        ("2022-12-31T23:30", "tomorrow", "2023-01-01T00:00:00.000+01:00"),
        ("2022-12-31T23:30+00:00", "today", "2023-01-01T00:00:00.000+01:00"),  # in Paris
        ("2022-12-30T10:00", "3 January", "2023-01-03T00:00:00.000+01:00"),
        ("2022-12-30T10:00", "next week", "2023-01-02T00:00:00.000+01:00"),
        ("2023-01-02T10:00", "last December", "2022-12-01T00:00:00.000+01:00"),
        ("2022-01-31T10:00", "in a month", "2022-02-28T00:00:00.000+01:00"),
        ("2022-02-01T10:00", "the 31st", "2022-03-31T00:00:00.000+02:00"),
    ],
)
def test_daylight_saving_and_the_turn_of_the_year(now, text, wanted):
    assert [value.details["value"] for value in find(text, now=datetime.fromisoformat(now))] == [wanted]


@pytest.mark.parametrize(
    ("text", "readings"),
    [
        ("I paid on 20 February", ["02-20", "2023-02-20", "2024-02-20"]),
        ("I paid on 6 March", ["03-06", "2023-03-06", "2024-03-06"]),
        ("it broke on Friday", ["03-11", "03-18", "03-25"]),
        ("tomorrow at 3", ["03-16 15:00", "03-16 03:00"]),
    ],
)
def test_the_other_reading_is_kept(text, readings):
    (value,) = find(text)
    assert list(map(short_time, value.details["values"])) == readings


@pytest.mark.parametrize("text", ["Christmas", "Christmas morning", "before Christmas", "Christmas at 3pm"])
def test_a_holiday_is_named_at_the_top_level_only(text):
    (value,) = find(text)
    assert value.details["holidayBeta"] == "Christmas"
    assert not any("holidayBeta" in reading for reading in value.details["values"])


def test_alternatives_keep_their_own_words():
    text = "on the 3rd or 4th of May. Friday at 3pm or at 5pm"
    bodies = [text[value.start : value.end] for value in find(text)]
    assert bodies == ["on the 3rd", "4th of May", "Friday at 3pm", "at 5pm"]


def test_months_are_added_as_dateutil_adds_them():
    moments = [datetime(2023, 12, 1, 9) + timedelta(days=days) for days in range(0, 100, 3)]
    for count in range(-14, 15):
        assert [add(one, count, "month") for one in moments] == [one + relativedelta(months=count) for one in moments]


def test_threads_may_each_use_their_own_locale_and_zone():
    def read(settings):
        values = Extractor(*settings).parse("1.000 euro, 3/4", NOW).values(DIMENSIONS)
        return [value.details["value"] for value in values]

    wanted = {
        ("de_AT", "Europe/Vienna"): [1000, "2022-04-03T00:00:00.000+02:00"],
        ("en_US", "America/New_York"): [1, "2022-03-04T00:00:00.000-05:00"],
        ("en_NZ", "UTC"): [1, "2022-04-03T00:00:00.000+00:00"],
    }
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(read, list(wanted) * 10)) == list(wanted.values()) * 10


def test_without_now_it_counts_from_the_clock():
    (value,) = Extractor("en_US", "Asia/Tokyo").parse("in 60 seconds").values(["time"])
    assert 50 < (datetime.fromisoformat(value.details["value"]) - datetime.now(UTC)).total_seconds() <= 60


def test_a_value_inside_another_comes_only_if_that_one_is_not_asked_for():
    text = "send 20 euros in 3 days to example.com/3/4"
    assert list(map(short, find(text, dimensions=["number"]))) == ["20", "3"]
    assert list(map(short, find(text, dimensions=["number", "time"]))) == ["20", "03-18 09:00"]
    assert list(map(short, find(text, dimensions=["duration"]))) == ["3 day"]


@pytest.mark.parametrize(
    ("marked", "dimension", "wanted"),
    [
        ("[7]", "time", "03-15 19:00"),
        ("[18th]", "time", "03-18"),
        ("from [3] to 10 May", "time", "05-03"),
        ("from the 3rd to [10 May]", "time", "05-10"),
        ("from 28 Dec to the [2nd]", "time", "2023-01-02"),
        ("next [Friday]", "time", "03-25"),
        ("[tomorrow] at 7pm", "time", "03-16"),
        ("tomorrow at [7] pm", "time", "03-16 19:00"),
        ("from 3 to [5pm] tomorrow", "time", "03-16 17:00"),
        ("[from 3 to 5 May]", "time", "05-03..05-06"),
        ("[3]/16", "time", "03-16"),
        ("[20]", "amount-of-money", "20 unknown"),
        ("over [20] euros", "amount-of-money", "20 EUR"),
        ("[two adults] and 3 children", "number", "2"),
        ("[a] room", "number", "1"),
        ("[three] nights", "duration", "3 day"),
        ("[whenever]", "time", None),
        ("I paid on [Friday]", "time", "03-11"),
        ("I was away from [3] to 5 February", "time", "02-03"),
        ("the [3rd] or 4th of May", "time", "05-03"),
        ("tomorrow at [3]", "time", "03-16 15:00"),
        ("[$2] mil", "amount-of-money", "2000000 $"),
        ("the [Friday] after the wedding", "time", None),
        ("the [Tuesday] after Easter", "time", "04-19"),
        ("a week [tomorrow]", "time", "03-23"),
        ("the day before [Christmas]", "time", "12-24"),
        ("$[10]-15k", "amount-of-money", "10000 $"),
    ],
)
def test_a_stretch_of_a_known_dimension_is_read_in_its_context(marked, dimension, wanted):
    parsed = Extractor("en_GB", "Europe/Paris").parse(re.sub(r"[][]", "", marked), NOW)
    details = parsed.resolve(marked.index("["), marked.index("]") - 1, dimension)
    assert (details and short(Value(dimension, 0, 0, details))) == wanted


@pytest.mark.parametrize(
    ("text", "wanted"), [("maybe 7?", ["03-15 19:00"]), ("7 people", []), ("8pm", ["03-15 20:00"])]
)
def test_a_bare_number_is_a_time_if_one_is_expected(text, wanted):
    values = Extractor("en_GB", "Europe/Paris").parse(text, NOW).values(["time"], expected=["time"])
    assert list(map(short, values)) == wanted


@pytest.mark.slow
def test_every_listed_locale_works():
    for language, regions in REGIONS.items():
        for region in regions.split():
            assert list(map(short, find("2022-04-03, 20 €", f"{language}_{region}"))) == ["04-03", "20 EUR"]


def words_of(locale):
    return sorted({word for text in table(locale) for word in re.findall(r"\w+|\S", text)} | {"0", "9" * 30, "٣", "²"})


@pytest.mark.parametrize("locale", ["en_GB", "fr_FR", "de_DE", "es_ES"])
def test_any_text_gives_values_in_order_and_apart(locale):
    pieces = (
        st.sampled_from(words_of(locale))
        | st.sampled_from(sorted(table(locale)))
        | st.text(st.characters(), max_size=2)
    )

    @settings(max_examples=60, derandomize=True, deadline=None, database=None)
    @given(st.lists(pieces, max_size=8), st.sampled_from([" ", ""]))
    @example(["thanks", "\ud83d"], " ")  # a lone surrogate, on which text2num panics
    @example(["two", "\udc00", "3pm", "@", "İ"], "")
    def check(words, space):
        text = space.join(words)
        offsets = [offset for value in find(text, locale) for offset in (value.start, value.end)]
        assert offsets == sorted(offsets)
        assert all(0 <= offset <= len(text) for offset in offsets)

    check()


@pytest.mark.slow
@pytest.mark.parametrize("piece", ["1,", "1.", "9", "a@", "one ", "2 days after ", "from 3 to ", "1 h ", "at 3 or 4 "])
def test_the_work_grows_in_step_with_the_text(piece):
    def calls(count):
        with cProfile.Profile() as profile:
            find(piece * count + " Friday")
        return sum(function.callcount for function in profile.getstats())

    calls(1)
    assert calls(80) < 6 * calls(20)  # 16 times as many, if it grew with the square
