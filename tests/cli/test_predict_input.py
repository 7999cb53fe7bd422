"""`dietlite predict --input`, for files that have rows."""

import pytest
from helpers import ROOT, json_lines, write_files

MODEL = ROOT / "tests/saved/v3"


@pytest.fixture
def predict(cli):
    model = next(path.parent for path in sorted(MODEL.rglob("manifest.json")))
    return lambda *arguments: cli("predict", model, *arguments)


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("a.jsonl", '{"text": "to Bern, now", "intent": {"confidence": 1}}\n\n""\n{"utterance": "{hi}"}\n', []),
        ("a.json", '["to Bern, now", "", "{hi}"]', []),
        ("a.csv", 'id,text,intent\n1,"to [Bern](city), now",go\n2,,\n3,{hi},\n', []),
        ("a.tsv", "to Bern, now\t1\n\t2\n{hi}\t3\n", ["--columns", "text=1"]),
        ("a.txt", "to Bern, now\n\n{hi}\n", []),
        ("a.log", "to Bern, now\n\n{hi}\n", []),
    ],
)
def test_each_row_gets_one_reply(name, content, flags, predict, tmp_path):
    write_files(tmp_path, {name: content})
    status, out, _ = predict("--input", name, *flags)
    assert (status, [reply["text"] for reply in json_lines(out)]) == (0, ["to Bern, now", "", "{hi}"])


def test_a_rows_own_expect_goes_before_the_flag(predict, tmp_path):
    write_files(tmp_path, {"a.jsonl": '{"text": "Zxqv", "expect": ["city"]}\n{"text": "Zxqv"}\n'})
    status, out, err = predict("--input", "a.jsonl", "--expect", "planet")
    assert [entity["entity"] for entity in json_lines(out)[0]["entities"]][-1:] == ["city"]
    assert status == 1
    assert "a.jsonl, line 2: expect names 'planet'" in err


def test_columns_are_refused_where_they_would_have_no_effect(predict):
    status, _, err = predict("hello", "--columns", "text=1")
    assert status != 0
    assert "--columns" in err
