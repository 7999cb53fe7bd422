import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

import dietlite
from dietlite import Example, Intent, Prediction
from dietlite.evaluation.reports.review import review_csv
from dietlite.evaluation.review.messages import Message, count_messages
from dietlite.evaluation.review.triage import triage as choose

PARCELS = ["where is my parcel", "parcel tracking number", "track my parcel", "parcel never arrived", "lost my parcel"]


@pytest.fixture
def triage(demo_run, cli):
    def run(lines, *flags):
        Path("log.txt").write_text("".join(f"{line}\n" for line in lines), "utf-8")
        status, out, err = cli("triage", demo_run, "log.txt", "--out", "out", "--json", *flags)
        assert status == 0, err
        return json.loads(out)

    return run


def chosen(intents, labelled=(), reviewed=()):
    """The texts that triage chooses for a model with these intents and confidences. A text is in the log once."""

    def parse_learnt(texts, *_, **__):
        guesses = [Intent(*intents[text]) for text in texts]
        return [Prediction(text, guess, (guess,), guess=guess) for text, guess in zip(texts, guesses, strict=True)]

    model = dietlite.load(ROOT / "tests/saved/v5/diet")
    model.parse_learnt = parse_learnt
    return [one["text"] for one in choose(model, map(Message, intents), 9, labelled, reviewed)["messages"]]


def test_copies_and_typos_are_counted_as_one_and_sure_messages_come_last(triage):
    copies = ["Where is my parcel 123?", "where is my parcel 9", "WHERE IS MY PARCELLL 77!!", "where is my pracel 5"]
    result = triage(["thank you so very much", *copies, copies[1], "cheers", "", "/stop", "a " * 2000])
    assert [(one["text"], one["count"]) for one in result["messages"]] == [
        ("where is my parcel 9", 5),
        ("thank you so very much", 1),
    ]
    assert result["left_out"] == {"trained on": 1, "blank": 1, "shortcuts": 1, "too long": 1}
    assert result["messages"][1]["guess"] == "thank"
    with Path("out/review.csv").open(encoding="utf-8-sig") as file:
        assert [row["text"] for row in csv.DictReader(file)] == [one["text"] for one in result["messages"]]


def test_similar_unknown_messages_make_a_group(triage):
    result = triage([*PARCELS, "xqzvk", "quantum physics", "book a train to Bern please"], "--count", "2")
    [group] = result["groups"]
    assert group["keywords"][0] == "parcel"
    assert len(PARCELS) - 1 <= len({one["text"] for one in group["messages"]} & set(PARCELS)) == group["count"]
    assert len(result["messages"]) == 2


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ("please block my card", "please unblock my card", 2),
        ("please block my card", "please block my cart", 1),
        ("我现在想要办理开卡", "我现在想要办理销卡", 2),
    ],
)
def test_a_near_spelling_with_another_answer_is_a_duplicate_only_by_a_typo(first, second, count):
    intents = {first: ("a", 0.5), second: ("b", 0.5)}
    assert len(chosen(intents)) == count
    assert len(chosen(intents, labelled=[Example(first, "a")])) == count - 1


def test_messages_near_the_threshold_come_first():
    confidences = {"sure": 0.99, "noise": 0.01, "just above": 0.45, "below": 0.3}
    order = chosen({text: ("a", confidence) for text, confidence in confidences.items()})
    assert order == ["just above", "below", "noise", "sure"]


@pytest.mark.parametrize("typo", ["where is my pracel", "where is my parcell", "where is my parce"])
def test_the_copy_that_is_shown_is_the_one_without_the_typo(typo):
    intents = {typo: ("a", 0.4), "where is my parcel": ("a", 0.9)}
    assert chosen(intents, labelled=[Example("send a parcel", "b")]) == ["where is my parcel"]
    assert chosen(intents | {"parcel lost": ("b", 1)}) == ["where is my parcel", "parcel lost"]


@pytest.mark.slow
@given(st.lists(st.text("=+-@'\"[]()a1 \t\n\r;,\0\ud800\ufeff😀", max_size=10), min_size=1, max_size=5))
def test_the_table_has_no_formula_and_reads_back_as_typed(tmp_path_factory, typed):
    texts = [one.message.text for one in count_messages(map(Message, [*typed, "see [a](b)", "=1+1"])).distinct]
    row = {"guess": "@a", "confidence": 0.5, "count": 1, "fallback_reason": None, "group": None}
    table = review_csv({"messages": [row | {"text": text, "entities": [], "expect": []} for text in texts]})
    path = tmp_path_factory.getbasetemp() / "review.csv"
    path.write_bytes(table.encode())
    assert [example.text for example in dietlite.read(path)] == texts
    cells = [cell for cells in csv.reader(table.splitlines(keepends=True)) for cell in cells]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_a_table_that_was_filled_in_trains_and_is_not_overwritten(triage, demo_run, cli):
    triage(["fly me to Bern"])
    triage(["a train to Bern now"])
    table = Path("out/review.csv")
    table.write_text(table.read_text("utf-8").replace('now",""', 'now","go"'), "utf-8")
    [example] = dietlite.read(table)
    assert (example.intent, example.entities[0].value) == ("go", "Bern")
    assert "review.csv exists already, and is kept" in cli("triage", demo_run, "log.txt", "--out", "out")[2]
    assert dietlite.read(table) == [example]


def test_any_file_of_messages_is_a_log(demo_run, cli):
    write_jsonl(Path("a.jsonl"), [{"body": "Quorn", "expect": ["city", "gone"]}])
    status, out, _ = cli("triage", demo_run, "a.jsonl", "--out", "out", "--columns", "text=body", "--json")
    [message] = json.loads(out)["messages"]
    assert (status, message["entities"]) == (0, [{"start": 0, "end": 5, "entity": "city"}])


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [("empty.txt", "has no messages"), ("none.jsonl", "does not exist"), ("empty.txt --count 0", "from 1 to")],
)
def test_a_mistake_is_explained(arguments, complaint, demo_run, cli):
    Path("empty.txt").touch()
    status, _, err = cli("triage", demo_run, *arguments.split(), "--out", "out")
    assert status != 0 and complaint in err
    assert not Path("out").exists()


@pytest.mark.slow
def test_the_three_commands_import_neither_torch_nor_scipy():
    run = str(ROOT / "tests/saved/v1/diet")
    data = str(ROOT / "tests/saved/v1/examples.md")
    commands = [["explain", run, "hi"], ["triage", run, data, "--out", "a"], ["compare", run, run, data, "--out", "b"]]
    script = (
        f"import sys; from dietlite.cli import main; [main(command) for command in {commands}]; "
        "assert not {'torch', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
