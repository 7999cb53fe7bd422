import csv
import json
from html.parser import HTMLParser

import pytest
from helpers import ROOT, TINY, overrides, write_jsonl

import dietlite
from dietlite import Entity, Example, Intent, Prediction, Span
from dietlite.corpus import Place, Record
from dietlite.evaluation.calibration import Answer, at_threshold, calibration_error
from dietlite.evaluation.evaluate import assess, to_evaluation
from dietlite.evaluation.reports.evaluation import to_html
from dietlite.labels import Labels
from dietlite.text.tags import TagSet

DEMO = ROOT / "src/dietlite/data/demo"
HOSTILE = "=\"'></script><img src=x onerror=alert(1)>{{7*7}}"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def found(tmp_path):
    return json.loads((tmp_path / "out/evaluation.json").read_text("utf-8"))


def test_a_model_gets_the_scores_of_its_own_run_and_can_fail_a_minimum(demo_run, cli, tmp_path):
    command = ("evaluate", demo_run, DEMO / "test.md", "--out", "out")
    status, out, _ = cli(*command, "--min-score", 0.5, "--threshold", 0.95)
    assert status == 0
    assert "report.html" in out
    assert found(tmp_path)["scores"] == json.loads((demo_run / "metrics.json").read_text())["test"]
    assert found(tmp_path)["fallbacks"] > 0
    write_jsonl(tmp_path / "a.jsonl", [{"text": "thank you", "intent": name} for name in ("thank", "greet")])
    for minimum, message in (("0.6", "intent has an F1 of 0.5000"), ("entity_exact=0", "entity_exact has no score")):
        status, _, err = cli("evaluate", demo_run, "a.jsonl", "--out", "out", "--min-score", minimum)
        assert status == 1
        assert message in err
    assert found(tmp_path)["examples"] == 2


def test_examples_that_were_trained_on_are_told_of(demo_run, cli, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", [one.to_dict() for one in dietlite.read(DEMO / "train.md")[:2]])
    assert "was trained on 2 of the 2 examples" in cli("evaluate", demo_run, "a.jsonl", "--out", "out")[2]
    assert "was trained on 2 of these 2 examples" in (tmp_path / "out/report.html").read_text("utf-8")
    assert found(tmp_path)["trained_on"] == 2


@pytest.mark.slow
def test_cross_validation_parses_each_example_once_with_a_model_that_lacks_it(cli, tmp_path):
    rows = [{"text": f"{word} {n}", "intent": word} for word in ("yes", "no") for n in range(4)]
    write_jsonl(tmp_path / "a.jsonl", [*rows, {"text": "unique", "intent": "lone"}])
    settings = overrides(TINY | {"trainer.max_epochs": 40})
    assert cli("evaluate", "a.jsonl", "--folds", 2, "--out", "out", *settings)[0] == 0
    assert found(tmp_path)["scores"]["intent"]["micro"]["support"] == 9
    assert [(case["text"], case["line"]) for case in found(tmp_path)["mistakes"]] == [("unique", 9)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.jsonl", "give MODEL and DATA"),
        ("model a.jsonl --folds 2", "without a MODEL"),
        ("a.jsonl --folds 9", "too few for 9 folds"),
        ("a.jsonl --folds 2 dataset=atis", "does not go with --folds"),
        ("a.jsonl --folds 2 model.layerz=1", "Did you mean layers"),
        ("a.jsonl --folds 2 --encoder here", "give features.encoder=PATH"),
        ("a.jsonl --folds 2 --trust-code", "is for a saved MODEL"),
        ("a.jsonl --folds 2 --min-score 90", "from 0 to 1"),
    ],
)
def test_a_mistake_is_explained(arguments, message, cli, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", [{"text": text, "intent": "a"} for text in "ab"])
    status, _, err = cli("evaluate", *arguments.split(), "--out", "out")
    assert status != 0
    assert message in err
    assert not (tmp_path / "out").exists()


def test_users_text_stays_text_and_the_page_needs_nothing_else(demo_run, cli, tmp_path):
    spans = [{"start": 0, "end": 12, "entity": HOSTILE, "role": HOSTILE}]
    write_jsonl(tmp_path / "<b>.jsonl", [{"text": f"{HOSTILE}\ud800", "intent": HOSTILE, "entities": spans}])
    assert cli("evaluate", demo_run, "<b>.jsonl", "--out", "out")[0] == 0
    page = Page((tmp_path / "out/report.html").read_text("utf-8"))
    assert HOSTILE in page.text
    assert [tag for tag, _ in page.tags if tag in ("img", "script", "link")] == ["script"]
    assert not [values for _, values in page.tags if "src" in values or not values.get("href", "#").startswith("#")]
    with (tmp_path / "out/mistakes.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert row["intent"] == f"'{HOSTILE}"
    assert not any(cell.startswith("=") for cell in row.values())


def assessed(rows, intents):
    records = [Record(example, Place("a", line)) for line, (example, *_) in enumerate(rows, 1)]
    predictions = [
        Prediction(one.text, Intent(name, sure), entities=spans, guess=Intent(name, sure))
        for one, name, sure, spans in rows
    ]
    return assess(records, predictions, Labels(tuple(intents), TagSet(("city",), "bio")), 0.4)


def test_likely_wrong_labels_are_sure_mistakes_and_contradictions():
    oslo = Entity(0, 4, "city", confidence=0.99)
    rows = [
        (Example("ciao", "a"), "b", 0.5, ()),
        (Example("Ciao", "b"), "b", 0.5, ()),
        (Example("sure", "a"), "b", 0.9, ()),
        (Example("unsure", "a"), "b", 0.5, ()),
        (Example("unknown", "c"), "b", 0.9, ()),
        (Example("Oslo", "a"), "a", 0.7, (oslo,)),
        (Example("Bern", "a", (Span(0, 4, "city"),)), "a", 0.7, (oslo,)),
    ]
    assessment = assessed(rows, "ab")
    assert [case["line"] for case in assessment["mistakes"]] == [1, 3, 4, 5, 6]
    assert [case["text"] for case in assessment["likely_wrong_labels"]] == ["sure", "Oslo", "ciao"]
    assert assessment["unknown_intents"] == ["c"]


def test_a_sure_model_is_believed_only_if_the_other_examples_agree():
    cards = [(Example(f"block my {kind} card", "a"), "a", 0.9, ()) for kind in ("red", "old", "new", "visa", "bank")]
    doubtful = [(Example(text, "b"), "a", 0.99, ()) for text in ("please block my card", "adios", "card fees")]
    rows = [*cards, *doubtful, (Example("what card fees", "b"), "b", 0.9, ())]
    assert [case["text"] for case in assessed(rows, "ab")["likely_wrong_labels"]] == ["please block my card"]


@pytest.mark.parametrize(
    ("answers", "recommended"),
    [
        ([("a", 0.9), ("a", 0.15)], 0.4),  # nothing out of scope shows what a lower one would let through
        ([("a", 0.9), ("a", 0.15), ("nlu_fallback", 0.05)], 0.1),
        ([("a", 0.9), ("b", 0.55), ("nlu_fallback", 0.65)], 0.7),
    ],
)
def test_the_recommended_threshold(answers, recommended):
    assessment = assessed([(Example("x", label), "a", confidence, ()) for label, confidence in answers], "ab")
    assert assessment["recommended_threshold"] == recommended
    page = to_html(to_evaluation(assessment, "a", "m"))
    assert f"The recommended threshold is <b>{recommended}</b>" in page
    assert f"dietlite serve m --threshold {recommended}" in page


def test_with_many_intents_the_first_matrix_has_the_commonest_mistakes():
    names = [f"intent{n:03}" for n in range(150)]
    rows = [(Example("a", name), other, 0.5, ()) for name, other in zip(names, names[::-1], strict=True)]
    assessment = to_evaluation(assessed([*rows, rows[60]], names), "a", "m")
    first = to_html(assessment).partition("<details>")[0].partition('id="confusion"')[2]
    assert "intent060 → intent089: 2" in first
    assert sum(name in first for name in names) == 30


def test_calibration_error_and_the_threshold_table():
    answers = [Answer(0.95, True), Answer(0.95, False), Answer(0.35, True), Answer(0.3, False)]
    assert calibration_error(answers) == pytest.approx((abs(1.9 - 1) + abs(0.65 - 1)) / 4)
    assert at_threshold([*answers, Answer(0.1, False, False), Answer(0.9, False, False)], 0.35) == pytest.approx(
        {
            "threshold": 0.35,
            "answered": 0.75,
            "right_of_answered": 2 / 3,
            "accuracy": 0.5,
            "mistakes_caught": 0.5,
            "out_of_scope_recall": 0.5,
        }
    )
