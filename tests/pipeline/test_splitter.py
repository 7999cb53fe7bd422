import json
import re

import pytest
from pipelines import fitted, run
from running_server import serving

import dietlite
from dietlite.pipeline.splitter import Splitter
from dietlite.schema import FALLBACK, Entity, Intent

VERBS = ("block", "send", "order", "fly", "show")


class ByVerb(dietlite.Component):
    """Knows an intent by its verb, and takes anything else for `inform`. Capitals mark an entity."""

    name = "by_verb"

    def __call__(self, docs):
        for doc in docs:
            verbs = [word for word in re.findall(r"\w+", doc.text.lower()) if word in VERBS]
            intent = Intent(verbs[0], 0.99 / len(set(verbs))) if verbs else Intent("inform", 0.9)
            doc.intent = doc.guess = Intent(FALLBACK, 0.4) if "xyzzy" in doc.text and not verbs else intent
            names = re.finditer(r"(?<= )[A-Z]\w+(?: & [A-Z]\w+ \w+ \w+)?|^[A-Z]\w+ [A-Z]\w+$", doc.text)
            doc.entities = [Entity(*name.span(), "name", name[0], confidence=1.0) for name in names]


def parts_of(text):
    return [text[part.start : part.end] for part in run(fitted(ByVerb(), Splitter(), intents=VERBS), text).parts]


@pytest.mark.parametrize(
    "joiner", [" and ", ", ", ". ", "? also, ", " AND THEN ", ";", "\n", " et puis ", " - ", "。", ", and   then "]
)
def test_two_requests_are_cut_at_what_joins_them(joiner):
    assert parts_of(f" block my card{joiner}send 20 to Sam. ") == ["block my card", "send 20 to Sam."]


def test_only_the_joiners_between_requests_count():
    text = "order ham and cheese, fly between Oslo and Bergen and then block my card"
    assert parts_of(text) == ["order ham and cheese", "fly between Oslo and Bergen", "block my card"]


def test_one_intent_may_come_twice():
    assert parts_of("send 20 to Sam and send 5 to Ann") == ["send 20 to Sam", "send 5 to Ann"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        " and , ",
        "order ham and cheese",
        "order some ham and some cheese",
        "fly between Oslo and Bergen",
        "fly between the north and the south",
        "send 20 to Sam and Ann Lee",
        "send 1,000.50 to example.org today",
        "order from Smith & Sons show room",
        "block my card and block it now",
        "block my card and xyzzy plugh",
    ],
)
def test_one_request_stays_whole(text):
    assert parts_of(text) == []


def test_the_model_reads_a_bounded_multiple_of_a_long_text():
    text = ", ".join(["block my card", "send the money"] * 100)
    asked = []

    class Counting(ByVerb):
        def __call__(self, docs):
            asked.extend(doc.text for doc in docs)
            super().__call__(docs)

    parts = run(fitted(Counting(), Splitter(), intents=VERBS), text).parts
    assert len(parts) == 200
    assert sum(map(len, asked)) < 17 * len(text)


@pytest.mark.slow
def test_each_door_gives_the_same_parts(demo_run, cli):
    text = "add milk and eggs to my shopping list and wake me up at 7am"
    settings = {"builtin": "time", "timezone": "UTC"}
    reply = dietlite.load(demo_run, split=True, **settings).parse(text, now="2022-03-15T09:00").to_dict()
    first, second = reply["parts"]
    assert (first["intent"]["name"], second["intent"]["name"]) == ("add_to_list", "set_alarm")
    assert (first["start"], first["end"], text[second["start"] : second["end"]]) == (0, 37, "wake me up at 7am")
    assert [text[entity["start"] : entity["end"]] for entity in first["entities"]] == ["milk", "eggs"]
    assert "2022-03-16T07:00:00.000+00:00" in [entity["value"] for entity in second["entities"]]
    assert "parts" not in dietlite.load(demo_run).parse(text).to_dict()

    flags = ("--split", "--builtin", "time", "--timezone", "UTC")
    assert json.loads(cli("predict", demo_run, text, "--now", "2022-03-15T09:00", *flags)[1]) == reply
    with serving(demo_run, *flags) as server:
        assert server.ask("/model/parse", {"text": text, "reference_time": "2022-03-15T09:00"})[1] == reply
