"""The weekly commands and the report, on a model with `model.multi_intent`."""

import json
import re
from pathlib import Path

import pytest
from helpers import TINY, write_jsonl

import dietlite

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    texts = {"card": "my card", "pin": "the pin", "lost+card": "i lost my card", "lost+pin": "i lost the pin"}
    rows = [{"text": text + end, "intent": label} for label, text in texts.items() for end in ("", " now", " today")]
    folder = tmp_path_factory.mktemp("several")
    dietlite.fit(folder, TINY | {"model.multi_intent": True, "trainer.max_epochs": 60}, train=rows)
    return folder


def test_each_intent_that_applies_is_explained(run, cli):
    explanation = json.loads(cli("explain", run, "i lost my card", "--json")[1])
    assert {intent["name"] for intent in explanation["top_intents"][:2]} == {"lost", "card"}


def test_triage_guesses_all_of_them(run, cli):
    Path("log.txt").write_text("oh i lost my card")
    [message] = json.loads(cli("triage", run, "log.txt", "--out", "out", "--json")[1])["messages"]
    assert message["guess"] == "lost+card"


def test_a_comparison_counts_each_intent_in_any_order(run, cli):
    write_jsonl(Path("a.jsonl"), [{"text": "i lost my card", "intent": "card+lost"}])
    comparison = json.loads(cli("compare", run, run, "a.jsonl", "--json")[1])
    assert {name: score["new"] for name, score in comparison["intents"].items()} == {"card": 1, "lost": 1}
    assert comparison["scores"]["intent"]["new"] == 1


def test_the_report_files_a_mistake_under_the_intents_that_differ(run, cli):
    write_jsonl(Path("a.jsonl"), [{"text": "i lost my card", "intent": "lost+pin"}])
    cli("evaluate", run, "a.jsonl", "--out", "out")
    page = Path("out/report.html").read_text("utf-8")
    links = dict(re.findall(r'href="#mistakes-(\d+)" data-filter="([^"]*)"', page))
    showing = {links[number] for number in re.findall(r'data-filters="([^"]*)"', page)[-1].split()}
    assert {"pin → card", "intent: pin", "intent: card"} < showing
    assert "intent: lost" not in showing
