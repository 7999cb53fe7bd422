"""Scores after the fallback, and the gates on them."""

import pytest
from helpers import ROOT, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

import dietlite
from dietlite import Example, Intent, Prediction
from dietlite.evaluation.assessment import assess
from dietlite.evaluation.served import auroc
from dietlite.formats.corpus import Place, Record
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
    found = assess(records, [reply for _, reply in rows], Labels(("a", "out_of_scope"), TagSet((), "bio")), 0.4)
    assert [(case["line"], case["wrong"]) for case in found["mistakes"]] == [(2, ["fallback"]), (6, ["intent"])]
    assert found["scores"]["intent"]["accuracy"] == pytest.approx(2 / 6)  # before the fallback, as ever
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


def test_a_model_with_one_intent_a_text_should_decline_a_label_that_joins_two_of_its_intents():
    records = [Record(Example("text", "a+b"), Place("a", 1))]
    found = assess(records, [prediction("a", 0.1)], Labels(("a", "b"), TagSet((), "bio")), 0.4)
    assert found["unknown_intents"] == ["a+b"]
    assert found["served"]["out_of_scope_recall"] == 1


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
