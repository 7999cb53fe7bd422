import json

import pytest
from helpers import ROOT, write_files

import dietlite
from dietlite.formats import read_corpus
from dietlite.serving.settings import Settings
from dietlite.serving.shortcuts import read_shortcut
from dietlite.serving.slot import open_model

NLU = "nlu:\n- intent: greet\n  examples: |\n    - hello\n"


@pytest.mark.parametrize(
    ("files", "intents"),
    [
        ({"config.yml": "pipeline: null\n"}, []),
        ({"domain.yml": "intents: [greet, no]\n"}, ["greet", "no"]),
        ({"domain.yml": "intents:  # all\r\n# first\r\n- greet:\r\n    use_entities: []\r\n- 7\r\n"}, ["greet", "7"]),
        (
            {"domain/a.yml": "intents:\n  - pay\nresponses: {}\n", "domain/b.yml": "intents:\n  - stop\n"},
            ["pay", "stop"],
        ),
        ({"config.yml": "pipeline: null\n", "data/other.yml": "intents:\n- tag: greet\n  patterns: [hi]\n"}, []),
    ],
)
def test_a_domains_intents_are_read(files, intents, tmp_path):
    write_files(tmp_path / "bot", {"data/nlu.yml": NLU, **files})
    assert read_corpus(tmp_path / "bot").resources.domain_intents == intents


@pytest.mark.parametrize(
    ("text", "name", "confidence", "entities"),
    [
        ("/restart", "restart", 1, []),
        (
            ' /order @0.8{"drink": ["tea", "cola"], "n": 2} ',
            "order",
            0.8,
            [("drink", "tea"), ("drink", "cola"), ("n", 2)],
        ),
        ("/a@7", "a", 1, []),
        ("/a@0.1.2", "a", 0, []),
        ('/a{"b": }', "a", 1, []),
        ('/a{"b": 1e999}', "a", 1, []),
    ],
)
def test_a_shortcut_names_its_intent_confidence_and_entities(text, name, confidence, entities):
    reply = read_shortcut(text)
    assert reply["intent_ranking"] == [reply["intent"]] == [{"name": name, "confidence": confidence}]
    assert [(one["entity"], one["value"]) for one in reply["entities"]] == entities
    assert all(json.loads(text[one["start"] : one["end"]]) for one in reply["entities"])


@pytest.mark.parametrize(
    "text",
    [
        "/home/jo/bot is full",
        "/etc/hosts",
        "/greet me please",
        '/order{"n": 2} ok',
        "/jo@example.org",
        "/?",
        "/ ",
        "a/b",
    ],
)
def test_a_message_that_only_begins_like_a_shortcut_is_none(text):
    assert read_shortcut(text) is None


def test_a_domain_names_the_shortcuts_and_without_one_any_plain_or_learnt_name_is_one():
    names = ["greet", "button_only", "faq/hours", "Leave chat", "card+lost", "नमस्ते", "restart", "tmp"]

    def shortcuts(**known):
        return [name for name in names if read_shortcut(f"/{name}", learnt=["greet", "faq/hours"], **known)]

    assert shortcuts() == [name for name in names if name != "Leave chat"]
    assert shortcuts(domain=["greet", "button_only", "Leave chat"]) == ["greet", "button_only", "Leave chat", "restart"]


def test_the_server_takes_the_domain_from_its_model(monkeypatch):
    monkeypatch.setattr(dietlite.Model, "domain_intents", ["button_only"], raising=False)
    loaded = open_model(ROOT / "tests/saved/v2/diet", Settings("model"))
    assert [bool(loaded.read_shortcut(text)) for text in ("/button_only", "/tmp")] == [True, False]
