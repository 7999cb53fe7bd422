import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

import dietlite
from dietlite import Example
from dietlite.evaluation.reports.review import review_csv
from dietlite.evaluation.review import selection
from dietlite.evaluation.review.doubt import Candidate
from dietlite.evaluation.review.duplicates import count_messages, plain_form
from dietlite.evaluation.review.messages import Message
from dietlite.features.similarity import TermIndex

PARCELS = ["where is my parcel", "parcel tracking number", "track my parcel", "parcel never arrived", "lost my parcel"]


@pytest.fixture
def triage(demo_run, cli):
    def run(lines, *flags):
        Path("log.txt").write_text("".join(f"{line}\n" for line in lines), "utf-8")
        status, out, err = cli("triage", demo_run, "log.txt", "--out", "out", "--json", *flags)
        assert status == 0, err
        return json.loads(out)

    return run


def candidate(text, occurrences=1, answer="a", doubt=0.5):
    return Candidate(Example(text), plain_form(text), occurrences, answer, doubt, is_unknown=False)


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


def test_a_near_spelling_with_another_answer_is_no_duplicate():
    block = candidate("please block my card", 2, "block")
    assert len(selection.choose([block, candidate("please unblock my card", 1, "unblock")], 5)) == 2
    assert len(selection.choose([block, candidate("please block my cart", 1, "shop")], 5)) == 1
    assert len(selection.choose([candidate("我现在想要办理开卡", 2, "open"), candidate("我现在想要办理销卡")], 5)) == 2


def test_the_lazy_choice_is_the_plain_greedy_one():
    random = np.random.default_rng(0)
    words = ["pay", "card", "lost", "bill", "open", "account", "help", "today", "money", "send", "why", "late"]
    texts = {" ".join(sorted(random.choice(words, 4, replace=False))) for _ in range(40)}
    candidates = [candidate(text, answer=text, doubt=random.random()) for text in sorted(texts)]
    index = TermIndex(sorted(texts))
    helped = np.array([index.similarities(text) for text in sorted(texts)]) ** 2
    weights = np.array([selection._weight(one) for one in candidates])
    covered = np.zeros(len(texts))
    for choice in selection.choose(candidates, 15):
        best = np.argmax(np.maximum(helped - covered, 0) @ weights)
        assert choice.candidate == candidates[best]
        covered = np.maximum(covered, helped[best])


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
