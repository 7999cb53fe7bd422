"""An LLM in the weekly loop: its answers as guesses, its labels in a project, and what it adds to the scores."""

import csv
import json
from pathlib import Path

import pytest
from helpers import ROOT, json_lines, write_files, write_jsonl
from mock_llm import choosing, mock_llm

from dietlite.schema import FALLBACK

DOUBTING = (ROOT / "tests/saved/v6/diet", "--threshold", 1)


@pytest.fixture
def llm():
    with mock_llm("go") as server:
        server.answer = lambda asked: choosing("go" if "trip" in asked.text else "out_of_scope")
        yield server


@pytest.fixture
def triage(cli):
    def run(log, *flags):
        status, out, err = cli("triage", *DOUBTING, log, "--out", "out", "--json", *flags)
        assert status == 0, err
        return json.loads(out)

    return run


def logged(text, intent=None, **keys):
    decided = {"intent": {"name": intent}, "decided_by": "llm"} if intent else {}
    return {"time": "", "model_id": "", "text": text, **decided, **keys}


def guesses_of_llm(result):
    return {one["text"]: one["guess"] for one in result["messages"] if one.get("decided_by") == "llm"}


def rows_of(path):
    return {row["text"]: (row["intent"], row.get("labelled_by")) for row in json_lines(Path(path).read_text())}


def test_a_logged_answer_is_the_guess_and_is_not_asked_for_again(triage, llm):
    rows = [
        logged("good day", "greet"),
        logged("when do you close", "faq", intent_ranking=[])
        | {"intent": {"name": "faq", "full_retrieval_intent_name": "faq/hours"}},
        logged("a trip please", FALLBACK, allow=["greet"]),  # which says nothing of the other intents
        logged("an old wish", "removed_intent"),
    ]
    write_jsonl(Path("log.jsonl"), rows)
    in_log = {"good day": "greet", "when do you close": "faq/hours"}
    assert guesses_of_llm(triage("log.jsonl")) == in_log
    with Path("out/review.csv").open(encoding="utf-8-sig") as file:
        row = next(row for row in csv.DictReader(file) if row["text"] == "good day")
    assert (row["intent"], row["guess"], row["decided_by"]) == ("", "greet", "llm")

    assert guesses_of_llm(triage("log.jsonl", *llm.flags)) == in_log | {"a trip please": "go", "an old wish": FALLBACK}
    assert len(llm.asked) == 2


def test_labels_of_a_whole_log_stay_marked_until_a_person_accepts_them(triage, llm, cli):
    write_files(
        Path(), {"log.txt": "a trip\nour long trip abroad\nrain today\n", "bot/own.csv": "text,intent\nhi,greet\n"}
    )
    assert len(triage("log.txt", *llm.flags, "--count", 1)["messages"]) == 1
    by_llm = {"a trip": ("go", "llm"), "our long trip abroad": ("go", "llm"), "rain today": (FALLBACK, "llm")}
    assert rows_of("out/llm_labels.jsonl") == by_llm

    def add(path):
        assert cli("data", "add", path, "--project", "bot")[0] == 0
        return rows_of("bot/labelled.jsonl")

    assert add("out/llm_labels.jsonl") == by_llm
    awaiting = guesses_of_llm(triage("bot/labelled.jsonl", "--project", "bot", "--out", "later"))
    assert awaiting == {text: intent for text, (intent, _) in by_llm.items()}

    long_ago = {"reviewed_at": "2020-01-01T00:00Z"}
    decisions = [{"text": "a trip", "intent": "greet"}, {"text": "rain today", "status": "skipped"}]
    write_jsonl(Path("accepted.jsonl"), [row | long_ago for row in decisions])
    reviewed = {"a trip": ("greet", None), "our long trip abroad": ("go", "llm")}
    assert add("accepted.jsonl") == add("out/llm_labels.jsonl") == reviewed
    assert list(guesses_of_llm(triage("log.txt", "--project", "bot"))) == ["our long trip abroad"]


def test_a_path_is_no_shortcut_and_nor_is_anything_that_the_server_logged(triage):
    write_jsonl(Path("log.jsonl"), [logged("/etc/hosts"), logged("/help")])
    assert triage("log.jsonl")["left_out"] == {}
    Path("log.txt").write_text('/etc/hosts\n/help\n/faq/hours{"day": 1}\n')
    assert [one["text"] for one in triage("log.txt")["messages"]] == ["/etc/hosts"]


def test_evaluate_tells_what_was_sent_and_what_that_brought(cli, llm):
    labels = {"a trip": "go", "a trip, hello": "greet", "rain": FALLBACK, "one more trip": "go"}
    write_jsonl(Path("test.jsonl"), [{"text": text, "intent": intent} for text, intent in labels.items()])
    arguments = ("evaluate", *DOUBTING, "test.jsonl", "--out", "out", *llm.flags, "--min-score", "served=0.7")
    status, out, _ = cli(*arguments)
    assert status == 0 and "100.0% were sent to the LLM; 75.0% right with it, and 25.0% without" in out
    assert "With a second opinion, <b>75" in Path("out/report.html").read_text()

    llm.answer = (503, "")
    status, out, _ = cli(*arguments)
    assert status == 1 and "25.0% right with it, and 25.0% without; 4 got no answer" in out
    assert json.loads(Path("out/evaluation.json").read_text())["second_opinion"]["failures"] == {"error": 4}
