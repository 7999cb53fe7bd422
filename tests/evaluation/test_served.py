"""Scores after the fallback, and the gates on them."""

import json

import pytest
from helpers import ROOT, TINY, small_rows, write_files, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

import dietlite
from dietlite import Example, Intent, Prediction
from dietlite.corpus import Place, Record
from dietlite.evaluation.evaluate import assess
from dietlite.evaluation.served import auroc
from dietlite.labels import Labels
from dietlite.text.tags import TagSet

MODEL = ROOT / "tests/saved/v3/diet"


def prediction(name, confidence):
    guess = Intent(name, confidence)
    if confidence >= 0.4:
        return Prediction("text", guess, guess=guess)
    return Prediction("text", Intent("nlu_fallback", 0.4), guess=guess, fallback_reason="unsure")


def test_a_right_fallback_is_no_mistake_and_a_needless_one_is():
    rows = [
        ("a", prediction("a", 0.9)),
        ("a", prediction("a", 0.3)),
        ("nlu_fallback", prediction("a", 0.2)),
        ("never_trained", prediction("a", 0.1)),
        ("out_of_scope", prediction("a", 0.1)),
        ("nlu_fallback", prediction("a", 0.8)),
    ]
    records = [Record(Example("text", intent), Place("a", line)) for line, (intent, _) in enumerate(rows, 1)]
    labels = Labels(("a", "out_of_scope"), TagSet((), "bio"))
    found = assess(records, [reply for _, reply in rows], labels, 0.4, ["never_trained"])
    assert [(case["line"], case["wrong"]) for case in found["mistakes"]] == [(2, ["fallback"]), (6, ["intent"])]
    by_label = found["scores"]["intent"]["labels"]
    assert {name: scores["recall"] for name, scores in by_label.items()} == {"a": 1, "nlu_fallback": 0.75}
    assert found["served"] == {
        "accuracy": 4 / 6,
        "in_scope_accuracy": 0.5,
        "out_of_scope_recall": 0.75,
        "fallback_rate": 0.5,
        "auroc": 7 / 8,
        "out_of_scope": 4,
        "fallback_reasons": {"unsure": 4},
    }
    [at_own_threshold] = [row for row in found["thresholds"] if row["threshold"] == 0.4]
    assert (at_own_threshold["accuracy"], at_own_threshold["out_of_scope_recall"]) == (0.5, 0.75)


@pytest.mark.parametrize("label", ["a+b", "A", "oos", "out-of-scope"])
def test_any_other_unknown_label_is_a_mistake(label):
    records = [Record(Example("text", label), Place("a", 1))]
    found = assess(records, [prediction("a", 0.1)], Labels(("a", "b"), TagSet((), "bio")), 0.4)
    assert (found["unknown_intents"], len(found["mistakes"])) == ([label], 1)
    assert (found["served"]["accuracy"], found["served"]["out_of_scope"]) == (0, 0)


def test_a_mistyped_label_is_named_and_fails_the_gate_unless_it_is_called_out_of_scope(cli, tmp_path):
    rows = [{"text": "qz", "intent": "greeet"}]
    write_jsonl(tmp_path / "a.jsonl", rows)
    command = ("evaluate", MODEL, "a.jsonl", "--out", "out", "--threshold", 1, "--min-score", "served=0.9")
    status, _, err = cli(*command)
    assert status == 1
    assert "'greeet' at a.jsonl, line 1. Did you mean 'greet'?" in err
    status, _, err = cli(*command, "--out-of-scope", "greeet", "--out-of-scope", "unused")
    assert (status, "greeet" in err) == (0, False)
    assert "'unused' is said to be out of scope" in err
    model = dietlite.load(MODEL, threshold=1)
    assert dietlite.evaluate(model, rows)["served"]["accuracy"] == 0
    assert dietlite.evaluate(model, rows, out_of_scope="greeet")["served"]["accuracy"] == 1


@pytest.mark.parametrize(("named", "counts"), [([], (0.5, 0)), (["oos"], (1, 2))])
def test_a_learnt_label_is_an_ordinary_intent_until_it_is_named(named, counts):
    records = [Record(Example("text", "oos"), Place("a", line)) for line in (1, 2)]
    replies = [prediction("oos", 0.9), prediction("a", 0.1)]
    found = assess(records, replies, Labels(("a", "oos"), TagSet((), "bio")), 0.4, named)
    assert (found["scores"]["intent"]["labels"]["oos"]["recall"], found["served"]["out_of_scope"]) == counts


def assert_each_row_is_what_its_threshold_serves(run, rows):
    for row in dietlite.evaluate(run, rows)["thresholds"]:
        served = dietlite.evaluate(dietlite.load(run, threshold=row["threshold"]), rows)["served"]
        expected = (served["in_scope_accuracy"], served["out_of_scope_recall"], 1 - served["fallback_rate"])
        assert (row["accuracy"], row["out_of_scope_recall"], row["answered"]) == pytest.approx(expected), row


@pytest.mark.parametrize("name", ["diet", "multi_intent"])
def test_the_threshold_table_is_what_each_threshold_serves(name):
    run = ROOT / "tests/saved/v5" / name
    texts = ["hello", "open on Sunday", "go to Oslo", "qz", "hello go", "open to", "on", "from Sunday hello"]
    labels = [*dietlite.load(run).intents, "out_of_scope"]
    assert_each_row_is_what_its_threshold_serves(run, [Example(text, label) for text in texts for label in labels])


@pytest.mark.slow
def test_so_it_is_with_intents_that_decline_and_with_ambiguity(tmp_path):
    declining = {"nlu_fallback": ["blah", "blah blah", "hm blah"], "out_of_scope": ["pizza", "a pizza", "my pizza"]}
    rows = small_rows() + [{"text": text, "intent": label} for label, texts in declining.items() for text in texts]
    config = "pipeline:\n- name: FallbackClassifier\n  threshold: 0.5\n  ambiguity_threshold: 0.2\n"
    bot = write_files(tmp_path / "bot", {"config.yml": config, "data/a.jsonl": "\n".join(map(json.dumps, rows))})
    dietlite.fit(tmp_path / "run", TINY | {"trainer.max_epochs": 5}, train=bot)
    mixed = [row | {"text": f"{row['text']} {more}"} for row in rows for more in ("", "blah", "pizza", "hi", "go")]
    assert_each_row_is_what_its_threshold_serves(tmp_path / "run", mixed)


@given(*[st.lists(st.sampled_from([0.0, 0.2, 0.5, 1.0]), min_size=1)] * 2)
def test_auroc_is_the_share_of_pairs_in_the_right_order(higher, lower):
    wins = sum((high > low) + (high == low) / 2 for high in higher for low in lower)
    assert auroc(higher, lower) == pytest.approx(wins / len(higher) / len(lower))


@pytest.mark.parametrize(
    ("flags", "failure"),
    [
        ("--threshold 0 --min-score served=1 --max-fallback-rate 0", None),
        ("--threshold 1 --min-score 1", None),
        ("--threshold 1 --min-score served=0.5", "served has an accuracy of 0.0000"),
        ("--threshold 1 --max-fallback-rate 0.2", "Above --max-fallback-rate 0.2"),
    ],
)
def test_the_new_gates_heed_the_threshold_and_the_old_one_does_not(flags, failure, cli, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", [{"text": "qz", "intent": dietlite.load(MODEL).parse("qz").guess.name}])
    status, out, err = cli("evaluate", MODEL, "a.jsonl", "--out", "out", *flags.split())
    assert "Served at a threshold" in out
    assert status == bool(failure)
    assert (failure or "") in err
