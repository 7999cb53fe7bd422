"""`dietlite data add`: labels accumulate in the project."""

import json
from pathlib import Path

import pytest
from helpers import ROOT, json_lines, write_files, write_jsonl

import dietlite

MODEL = ROOT / "tests/saved/v5/diet"
LABELS = Path("bot/data/labelled.jsonl")


@pytest.fixture
def add(cli):
    write_files(Path("bot"), {"config.yml": "pipeline: null\n", "data/a.csv": "text,intent\nhello,greet\n"})

    def run(*rows):
        status, out, err = cli("data", "add", write_jsonl(Path("labelled.jsonl"), rows), "--project", "bot")
        assert status == 0, err
        return out + err

    return run


def label(text, intent, day=1, **more):
    decision = {"intent": intent, "entities": []} if intent else {"status": "skipped"}
    return {"text": text, **decision, "reviewed_at": f"2026-01-0{day}T10:00:00.000Z", **more}


def project():
    return {example.text: example.intent for example in dietlite.read("bot")}


def test_labels_accumulate_and_the_later_decision_wins_in_any_order(add):
    assert "labelled.jsonl: 3 added" in add(label("one", "a"), label("two", "a"), label("three", "a"))
    assert "1 changed, 1 left out, 1 added" in add(label("one", "b", 3), label("two", None, 3), label("four", "c", 3))
    assert "Nothing was new" in add(label("one", "c", 2), label("two", "c", 2), label("three", "a"))
    assert project() == {"hello": "greet", "one": "b", "three": "a", "four": "c"}
    assert "two" not in Path("bot/data/.reviewed.jsonl").read_text()


def test_a_download_does_not_undo_what_was_edited_in_the_project(add):
    week_one = [label("one", "a"), label("two", "a")]
    add(*week_one)
    LABELS.write_text('{"text":  "one", "intent": "mine"}\n{"text": "more", "intent": "mine"}')
    LABELS.chmod(0o600)
    add(*week_one, label("three", "a", 2))
    assert project() == {"hello": "greet", "one": "mine", "more": "mine", "three": "a"}
    assert LABELS.read_text().startswith('{"text":  "one"')
    assert LABELS.stat().st_mode & 0o777 == 0o600


def test_of_two_labels_in_one_file_the_second_counts_and_is_told_of(add):
    assert "1 added, 1 changed" in add({"text": "one", "intent": "a"}, {"text": "one", "intent": "b"})
    assert project()["one"] == "b"


def test_a_rows_further_keys_stay(add):
    add(label("one", "a", source="model", fingerprints=["0"]))
    assert json_lines(LABELS.read_text()) == [{"text": "one", "intent": "a", "entities": [], "source": "model"}]


def test_a_text_that_the_project_has_is_added_only_with_another_label(add):
    assert "1 known" in add(label("hello", "greet"))
    assert not LABELS.exists()
    assert "has another label at bot/data/a.csv, line 2" in add(label("hello", "bye", 2))
    assert len(dietlite.read("bot")) == 2


def test_what_was_labelled_or_left_out_is_not_chosen_again(add, cli):
    def triage(*texts):
        Path("log.txt").write_text("\n".join(texts))
        return json.loads(cli("triage", MODEL, "log.txt", "--out", "out", "--project", "bot", "--json")[1])["messages"]

    [spam] = triage("cheap watches here", "cheap wathces here")
    add(label(spam["text"], None, fingerprints=spam["fingerprints"]))
    add(label("where is my parcel", "track"))
    variants = ["Cheap watches here!", "cheap wathces here", "WHERE IS MY PARCEL?", "where is my pracel"]
    assert [message["text"] for message in triage(*variants, "something new")] == ["something new"]


def test_of_a_spreadsheet_only_the_rows_that_were_filled_in_are_added(add, cli):
    Path("log.txt").write_text("go to Oslo now\nfrom Oslo to Bern")
    cli("triage", MODEL, "log.txt", "--out", "out")
    table = Path("out/review.csv")
    table.write_text(table.read_text("utf-8").replace('now",""', 'now","go"'), "utf-8")
    assert "1 added, 1 without an intent" in cli("data", "add", table, "--project", "bot")[1]
    assert project() == {"hello": "greet", "go to Oslo now": "go"}


@pytest.mark.parametrize(
    ("files", "arguments", "complaint"),
    [
        ({}, "none.jsonl --project bot", "does not exist"),
        ({}, "labelled.jsonl --project bot/data/a.csv", "is not a folder"),
        ({}, f"{LABELS} --project bot", "is an input"),
        ({"b.jsonl": '{"text": "a", "intent": "b", "reviewed_at": "today"}'}, "b.jsonl --project bot", "line 1"),
        ({"b.jsonl": '{"text": "a", "intent": "b"}\n{"text'}, "labelled.jsonl b.jsonl --project bot", "line 2"),
        ({str(LABELS): "<<<<<<< HEAD\n"}, "labelled.jsonl --project bot", "line 1: expected a JSON object"),
        ({"bot/data/.reviewed.jsonl": "{}"}, "labelled.jsonl --project bot", "is damaged"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(files, arguments, complaint, add, cli):
    add(label("one", "a"))
    write_jsonl(Path("labelled.jsonl"), [label("two", "a")])
    write_files(Path(), files)
    before = LABELS.read_bytes()
    status, _, err = cli("data", "add", *arguments.split())
    assert (status, LABELS.read_bytes()) == (1, before)
    assert complaint in err
