"""`model=linear` from end to end."""

import json
import subprocess
import sys

import pytest
from helpers import ROOT, assert_answers_as_recorded, small_rows
from running_server import serving

import dietlite
from dietlite import Example, Span
from dietlite.errors import ConfigError
from dietlite.features.window import Window
from dietlite.lightning import build

LINEAR = {"model": "linear"}
DEMO_TEST = ROOT / "src/dietlite/data/demo/test.md"
TRIPS = """
nlu:
- intent: travel
  examples: |
    - from [Oslo]{"entity": "city", "role": "from"} to [Bern]{"entity": "city", "role": "to"}
    - from [Rome]{"entity": "city", "role": "from"} to [Riga]{"entity": "city", "role": "to"} please
    - to [Graz]{"entity": "city", "role": "to"} from [Bern]{"entity": "city", "role": "from"}
    - a ticket to [Oslo]{"entity": "city", "role": "to"}
    - a ticket from [Riga]{"entity": "city", "role": "from"}
- intent: greet
  examples: |
    - hello there
    - good morning
- lookup: city
  examples: |
    - Oslo
    - Bern
    - Rome
    - Riga
    - Graz
    - Den Haag
"""
WITHOUT_TORCH = """
import sys
from dietlite.cli import main
main(["train", "model=linear", f"features.encoder={sys.argv[1]}", "hydra.run.dir=run"])
main(["explain", "run", "rain in Oslo"])
assert not {"torch", "pytorch_lightning", "transformers"} & sys.modules.keys()
"""


@pytest.fixture(scope="module")
def linear_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linear")
    dietlite.fit(folder, LINEAR)
    return folder


def test_it_learns_the_demo_and_falls_back_on_other_topics(linear_run):
    scores = json.loads((linear_run / "metrics.json").read_text())["test"]
    assert scores["intent"]["micro"]["f1"] > 0.92
    assert scores["entity_exact"]["micro"]["f1"] > 0.88
    model = dietlite.load(linear_run)
    assert_answers_as_recorded(model, linear_run)
    assert model.parse("who painted Guernica").intent.name == "nlu_fallback"
    assert model.parse("don't play jazz").fallback_reason == "negated"
    assert all(entity.confidence > 0.7 for entity in model.parse("what's the weather in Oslo?").entities)


def test_the_same_seed_gives_the_same_model(linear_run, tmp_path):
    dietlite.fit("again", LINEAR)
    assert (tmp_path / "again/predictions.jsonl").read_bytes() == (linear_run / "predictions.jsonl").read_bytes()


def test_augmentation_teaches_it_values_that_it_never_saw(linear_run):
    plain = dietlite.fit("plain", LINEAR | {"model.training.variants": 0.0, "model.training.restyled": 0.0})
    augmented = json.loads((linear_run / "metrics.json").read_text())
    assert augmented["test"]["entity_exact"]["micro"]["f1"] > plain["test"]["entity_exact"]["micro"]["f1"]


def test_it_has_roles_and_lists(tmp_path):
    (tmp_path / "trips.yml").write_text(TRIPS)
    dietlite.fit("run", LINEAR, train="trips.yml")
    entities = dietlite.load("run").parse("to den haag from Graz").entities
    assert [(one.value.lower(), one.role) for one in entities] == [("den haag", "to"), ("graz", "from")]


def test_what_the_bot_expects_decides_the_type_of_a_bare_number():
    rows = [
        Example(f"{number}", "inform", (Span(0, 1, slot),), expect=(slot,))
        for number in range(1, 8)
        for slot in ("people", "hour")
    ]
    dietlite.fit("run", LINEAR | {"dataset.hold_out": 0}, train=rows)
    model = dietlite.load("run", disable=["expected_slot"])
    for slot in ("people", "hour"):
        assert [one.entity for one in model.parse("9", expect=[slot]).entities] == [slot]


@pytest.mark.parametrize("private", [True, False])
def test_a_pair_of_words_that_only_one_example_has_is_not_stored(private):
    secret = Example("secretly visit Oslo", "travel", (Span(15, 19, "city"),))
    dietlite.fit("run", LINEAR | {"dataset.private": private}, train=[*small_rows(), secret.to_dict()])
    tagger = dietlite.load("run").pipeline.components["crf_tagger"]
    pairs = Window(tagger.vocabulary).word_pairs(["secretly", "visit", "oslo"]).reshape(3, -1)
    before_the_city = pairs[2, 0]  # the template `word-2 word-1`
    assert (before_the_city in tagger.hashes) != private


def test_it_finds_several_intents():
    rows = [
        {"text": f"{opening} {verb} my {thing}", "intent": f"{verb}+{thing}"}
        for opening in ("please", "can you", "I want to")
        for verb in ("block", "open", "show")
        for thing in ("card", "account", "loan")
        if (verb, thing) != ("show", "loan")
    ]
    dietlite.fit("run", LINEAR | {"model.multi_intent": True}, train=rows)
    assert {intent.name for intent in dietlite.load("run").parse("show my loan").intents} == {"show", "loan"}


@pytest.mark.parametrize(("types", "scheme"), [(12, "bilou"), (13, "bio")])
def test_many_entity_types_get_the_scheme_with_fewer_tags(types, scheme):
    rows = [Example(f"take word{number}", "take", (Span(5, 9, f"type{number}"),)) for number in range(types)]
    dietlite.fit("run", LINEAR | {"model.training.variants": 0.0}, train=rows)
    assert dietlite.load("run").labels.tags.scheme == scheme


@pytest.mark.slow
def test_it_learns_from_sentence_vectors_and_imports_neither_torch_nor_lightning(tiny_bert):
    subprocess.run([sys.executable, "-c", WITHOUT_TORCH, tiny_bert], check=True, capture_output=True)
    classifier = dietlite.load("run").pipeline.components["linear_classifier"]
    assert classifier.landmarks.shape[1] == 16


def test_the_commands_take_it(linear_run, cli, tmp_path):
    status, out, _ = cli("explain", linear_run, "will it rain in Oslo", "--json")
    assert status == 0
    assert {"crf_tagger", "linear_classifier"} <= {step["component"] for step in json.loads(out)["trace"]}
    for command, page in (("evaluate", "report.html"), ("triage", "review.html")):
        assert cli(command, linear_run, DEMO_TEST, "--out", command)[0] == 0
        assert (tmp_path / command / page).exists()
    assert cli("export", linear_run, "--out", "exported")[0] == 0
    assert_answers_as_recorded(dietlite.load("exported"), linear_run)


@pytest.mark.slow
def test_the_server_takes_it(linear_run):
    with serving(linear_run) as server:
        status, reply = server.parse("will it rain in Oslo")
    assert (status, reply["intent"]["name"], reply["entities"][0]["value"]) == (200, "get_weather", "Oslo")


@pytest.mark.parametrize(
    "settings",
    [
        {"trainer.max_epochs": 3},
        {"trainer.accelerator": "gpu"},
        {"logger": "csv"},
        {"callbacks": "best"},
        {"search.population": 4},
        {"costs.energy": True},
        {"init_from": "earlier"},
        {"features.max_ngram": 3},
        {"features.vectors": "vectors.txt"},
        {"features.pooling": "cls"},
        {"features.sparse": False, "features.encoder": "bert"},
        {"inference.ridge": False},
        {"model.layers": 1},
        {"model.training.patience": 2},
        {"model.training.epochs": 3, "model.entity_loss": False},
        {"model.training.gibberish": 0.1, "model.entity_loss": False},
    ],
    ids=str,
)
def test_a_setting_that_it_cannot_honour_is_refused(settings, tmp_path):
    with pytest.raises(ConfigError, match=next(iter(settings))):
        dietlite.fit("run", LINEAR | settings, train=small_rows())
    assert not (tmp_path / "run").exists()


def test_what_needs_its_network_says_that_it_has_none(linear_run, cli):
    assert "has neither" in cli("export", linear_run, "--out", "exported", "--int8")[2]
    with pytest.raises(ConfigError, match="no network to go on from"):
        dietlite.fit("run", {"init_from": linear_run})
    with pytest.raises(ConfigError, match="no module to build"):
        build(LINEAR)
