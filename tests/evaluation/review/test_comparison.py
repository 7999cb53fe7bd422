import json
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import ROOT
from scipy.stats import binomtest

from dietlite import Entity, Example, Intent, Prediction, Span
from dietlite.corpus import Place, Record
from dietlite.evaluation.review.comparison import compare
from dietlite.evaluation.significance import holm, sign_test
from dietlite.labels import Labels
from dietlite.text.tags import TagSet

DEMO = ROOT / "src/dietlite/data/demo"


def answering(answers, entities=(), entity_types=("city",)):
    """Stands in for a model that gives these intents in turn."""
    replies = [Prediction("x", Intent(name, 0.9), entities=entities, guess=Intent(name, 0.9)) for name in answers]
    return SimpleNamespace(
        labels=Labels(tuple(answers), TagSet((), "bio")),
        entity_types=entity_types,
        parse_learnt=lambda *_, **__: replies,
    )


def labelled(intents, entities=()):
    return [Record(Example("x", name, entities), Place("a", line)) for line, name in enumerate(intents, 1)]


@pytest.mark.parametrize(("wins", "losses"), [(0, 1), (6, 0), (4, 4), (9, 20), (1400, 1500)])
def test_the_sign_test_is_scipys(wins, losses):
    assert sign_test(wins, losses) == pytest.approx(binomtest(wins, wins + losses).pvalue)


def test_holms_correction():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


@pytest.mark.parametrize(("broken", "verdict"), [(0, "same"), (5, "same"), (6, "worse")])
def test_only_a_significant_loss_is_worse(broken, verdict):
    gold = "a" * 10 + "b" * 10
    result = compare(answering(gold), answering("b" * broken + gold[broken:]), labelled(gold))
    assert result["verdict"] == verdict
    assert [case["line"] for case in result["broken"]] == list(range(1, broken + 1))
    assert (result["intents"]["a"]["new"], result["mended"]) == ((10 - broken) / 10, [])


def test_declining_an_intent_that_was_lost_is_not_right():
    result = compare(answering("a" * 8), answering(["nlu_fallback"] * 8), labelled("a" * 8))
    assert result["scores"]["served"]["new"] == 0
    assert result["intents"]["a"]["verdict"] == "worse"


def test_better_intents_do_not_make_up_for_worse_entities():
    old = answering(["nlu_fallback"] * 12, (Entity(0, 1, "city", confidence=1),))
    result = compare(old, answering("a" * 12), labelled("a" * 12, (Span(0, 1, "city"),)))
    assert (result["scores"]["served"]["verdict"], result["verdict"]) == ("better", "worse")
    assert (result["broken"][0]["broken"], result["broken"][0]["mended"]) == (["entities"], ["intent"])


def test_an_intent_whose_entities_broke_counts_them():
    old = answering("b" + "a" * 7, (Entity(0, 1, "city", confidence=1),))
    result = compare(old, answering("b" + "a" * 7), labelled("b" + "a" * 7, (Span(0, 1, "city"),)))
    of_a = result["intents"]["a"]
    assert (of_a["new"], of_a["entities"]["new"], of_a["broken"], of_a["verdict"]) == (1, 0, 7, "worse")
    assert [case["intent"] for case in result["broken"]] == [*"aaaaaaab"]


@pytest.mark.parametrize(
    ("new", "flags", "loss"),
    [
        (answering("aa"), [], "has lost the intent b."),
        (answering("ab", entity_types=[]), [], "has lost the entity type city."),
        (answering("aa"), ["--out-of-scope", "b"], ""),
        (answering("abc", entity_types=["city", "day"]), [], ""),
    ],
)
def test_a_lost_label_fails_the_gate_though_no_example_has_it(new, flags, loss, cli, monkeypatch):
    models = {"old": answering("ab"), "new": new}
    for model in models.values():
        model.parse_learnt = answering("a").parse_learnt
    monkeypatch.setattr("dietlite.cli.compare.load", lambda path, **_: models[path.name])
    Path("a.csv").write_text("text,intent\nx,a\n")
    status, _, err = cli("compare", "old", "new", "a.csv", *flags)
    assert status == bool(loss)
    assert loss in err


@pytest.mark.parametrize(("named", "served", "unknown"), [([], 0, ["oos"]), (["oos"], 1, [])])
def test_an_unknown_label_is_out_of_scope_only_if_it_is_named(named, served, unknown):
    model = answering(["nlu_fallback"])
    result = compare(model, model, labelled(["oos"]), named)
    assert (result["scores"]["served"]["new"], result["unknown_intents"]) == (served, unknown)


def test_the_exit_status_is_a_gate(demo_run, cli):
    poor = ROOT / "tests/saved/v2/diet"
    status, out, err = cli("compare", demo_run, poor, DEMO / "test.md", "--out", "out", "--json")
    assert status == 1 and "significantly worse" in err
    assert json.loads(out) == json.loads(Path("out/comparison.json").read_bytes())
    status, out, _ = cli("compare", poor, demo_run, DEMO / "test.md")
    assert status == 1 and "  better" in out and "The new model has lost the intents faq/hours, go" in out
    status, out, err = cli("compare", demo_run, demo_run, DEMO / "train.md")
    assert status == 0 and "Broken: 0" in out and "flatters it" in err


def test_strict_fails_on_one_intent_that_a_gain_elsewhere_hides(cli, monkeypatch):
    models = {"old": answering("a" * 16 + "b"), "new": answering("b" * 16 + "a")}
    monkeypatch.setattr("dietlite.cli.compare.load", lambda path, **_: models[path.name])
    Path("a.csv").write_text("text,intent\n" + "x,a\n" * 8 + "y,b\n" * 9)
    assert cli("compare", "old", "new", "a.csv")[0] == 0
    status, _, err = cli("compare", "old", "new", "a.csv", "--strict")
    assert status == 1 and "in: the intent a." in err
