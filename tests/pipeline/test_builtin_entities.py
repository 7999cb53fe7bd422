"""Built-in values through each door. tests/values/ has what is found in which text."""

import json
import subprocess
import sys
from datetime import datetime

import pytest
from helpers import ROOT
from running_server import serving

import dietlite
from dietlite import DataError

MODEL = ROOT / "tests/saved/v3/diet"
NOW = "2022-03-15T09:00"
TEXT = "vire deux cents euros demain"
FLAGS = ("--builtin", "time,amount-of-money", "--locale", "fr-FR", "--timezone", "europe/paris")
TOMORROW = {"value": "2022-03-16T00:00:00.000+01:00", "grain": "day", "type": "value"}
COMMON = {"confidence": 1.0, "extractor": "builtin"}
WANTED = [
    {"entity": "amount-of-money", "start": 5, "end": 21, "text": "deux cents euros", "value": 200, **COMMON}
    | {"additional_info": {"value": 200, "unit": "EUR", "type": "value"}},
    {"entity": "time", "start": 22, "end": 28, "text": "demain", "value": TOMORROW["value"], **COMMON}
    | {"additional_info": {"values": [TOMORROW], **TOMORROW}},
]


def built_in(reply):
    return [entity for entity in reply["entities"] if entity.get("extractor") == "builtin"]


def french():
    return dietlite.load(MODEL, builtin=["time", "amount-of-money"], locale="fr_FR", timezone="Europe/Paris")


@pytest.mark.parametrize("now", [datetime(2022, 3, 15, 9), NOW, "2022-03-15T08:00Z"])
def test_in_python(now):
    prediction = french().parse(TEXT, now=now)
    assert built_in(prediction.to_dict()) == WANTED
    assert hash(prediction) == hash(french().parse(TEXT, now=now))


def test_on_the_command_line(cli):
    assert built_in(json.loads(cli("predict", MODEL, TEXT, "--now", NOW, *FLAGS)[1])) == WANTED


@pytest.mark.slow
def test_over_http():
    with serving(MODEL, *FLAGS) as server:
        assert built_in(server.ask("/model/parse", {"text": TEXT, "reference_time": NOW})[1]) == WANTED
        _, replies = server.ask("/model/parse/batch", {"texts": [TEXT] * 2, "reference_time": 1647331200000})
        assert list(map(built_in, replies)) == [WANTED] * 2
        for wrong in ("soon", 1647331200, True, [NOW], "9999-12-31"):
            status, reply = server.ask("/model/parse", {"text": TEXT, "reference_time": wrong})
            assert (status, "reference_time" in reply["message"]) == (400, True)


def test_a_batch_takes_a_time_for_each_text():
    predictions = french().parse_batch(iter(["demain", " ", "demain"]), now=[NOW, None, "2023-01-01"])
    days = [[entity["value"][:10] for entity in built_in(one.to_dict())] for one in predictions]
    assert days == [["2022-03-16"], [], ["2023-01-02"]]
    with pytest.raises(DataError, match="2 texts, but now has 1"):
        french().parse_batch(["a", "b"], now=[NOW])


def test_a_dimension_can_be_expected():
    model = dietlite.load(MODEL, builtin="time", timezone="UTC")
    assert not built_in(model.parse("7", now=NOW).to_dict())
    assert built_in(model.parse("7", now=NOW, expect="time").to_dict())[0]["value"] == "2022-03-15T19:00:00.000+00:00"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--builtin", "tim"], "Did you mean time?"),
        (["--builtin", "time", "--locale", "it_IT"], "They have: en_US, "),
        (["--builtin", "time", "--timezone", "Europe/Pari"], "Did you mean Europe/Paris?"),
        (["--builtin", "time", "--now", "noon"], "--now must be a time such as"),
        (["--locale", "fr_FR"], "--builtin time"),
        (["--now", NOW], "--builtin time"),
    ],
)
def test_a_wrong_or_idle_flag_is_refused(cli, flags, message):
    status, out, err = cli("predict", MODEL, "hello", *flags)
    assert (bool(status), out, message in err) == (True, "", True)


@pytest.mark.slow
def test_the_libraries_load_only_when_asked_for():
    program = f"""
import sys, dietlite
libraries = {{"babel", "phonenumbers", "text_to_num", "tzlocal"}}
dietlite.load({str(MODEL)!r}).parse("tomorrow")
assert not libraries & set(sys.modules)
dietlite.load({str(MODEL)!r}, builtin="all").parse("tomorrow")
assert libraries <= set(sys.modules) and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
