"""Several paths, and rows in memory."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, write_files, write_jsonl
from pydantic import ValidationError, validate_call

import dietlite
from dietlite import ConfigError, DataError, Example, Span
from dietlite.data import corpora, french
from dietlite.formats import inspect
from dietlite.outputs import write_output

BOOK = Example("fly to Bern", "book", (Span(7, 11, "city", "Bern"),))
GREET = Example("hello", "greet")
CITY = {"start": 7, "end": 11, "entity": "city"}


class ClassLabel:
    def __init__(self, *names):
        self.int2str = names.__getitem__


class Dataset(list):
    """What dietlite uses of Hugging Face's class."""

    def __init__(self, rows, **features):
        super().__init__(rows)
        self.features = features


@pytest.mark.parametrize(
    "rows",
    [
        [BOOK, GREET],
        (example for example in (BOOK, GREET)),
        [BOOK.to_dict(), GREET],
        [{"Sentence": "fly to Bern", "label": "book", "entities": (CITY,)}, {"Sentence": "hello", "label": "greet"}],
        pd.DataFrame({"text": ["fly to [Bern](city)", None, "hello"], "intent": ["book", None, "greet"]}),
        pd.DataFrame({"text": [BOOK.text, "hello"], "intent": ["book", "greet"], "entities": [np.array([CITY]), None]}),
        Dataset(
            [{"text": BOOK.text, "label": 1, "entities": [CITY]}, {"text": "hello", "label": np.int64(0)}],
            label=ClassLabel("greet", "book"),
        ),
    ],
)
def test_rows_in_memory_are_read_as_a_file_is(rows):
    assert dietlite.read(rows) == [BOOK, GREET]


def test_a_gap_leaves_a_label_empty_and_the_other_numbers_whole():
    table = pd.DataFrame({"text": ["a", "b"], "label": [7, np.nan]})
    assert dietlite.read(table) == [Example("a", "7"), Example("b")]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([GREET, {"text": " "}], "the data, row 2: the text is blank"),
        ([Example("hi", "a", (Span(1, 9, "city"),))], "row 1: city at 1-9"),
        ([], "holds no examples"),
        ({"train": [GREET]}, "choose one split"),
        (7, "Expected a path"),
    ],
)
def test_faults_in_memory_are_named(source, message):
    with pytest.raises(DataError, match=message):
        dietlite.read(source)


def test_columns_name_what_has_no_usual_name(tmp_path):
    write_files(tmp_path, {"a.csv": "text,Body,topic\nnote,hello,greet\n"})
    assert dietlite.read(tmp_path / "a.csv", columns="text=body,intent=topic") == [GREET]
    assert dietlite.read([{"body": "hello", "topic": "greet"}], columns={"text": "body", "intent": "topic"}) == [GREET]
    with pytest.raises(DataError, match="no column 'kind'"):
        dietlite.read(tmp_path / "a.csv", columns={"intent": "kind"})
    with pytest.raises(ConfigError, match="Cannot use 'txt'"):
        dietlite.read(tmp_path / "a.csv", columns="txt=body")


def test_several_paths_are_merged_with_their_lists_and_splits(tmp_path):
    write_files(tmp_path, {"a.md": "## intent:greet\n- hello\n## lookup:city\n- Bern\n"})
    write_files(tmp_path / "b", {"train.csv": "text,intent\nbye,leave\n", "test.csv": "text,intent\nciao,leave\n"})
    splits = corpora.files([str(tmp_path / "a.md"), tmp_path / "b"], valid=pd.DataFrame([GREET.to_dict()]))
    assert splits.train == [GREET, Example("bye", "leave")]
    assert splits.valid == [GREET]
    assert splits.test == [Example("ciao", "leave")]
    assert splits.resources.lookups == {"city": ["Bern"]}


def test_a_config_gives_a_path_or_a_list_of_paths(tmp_path):
    path = str(write_jsonl(tmp_path / "a.jsonl", [GREET.to_dict()]))
    assert validate_call(corpora.files)(train=[path], test=path).test == [GREET]
    with pytest.raises(ValidationError, match="a path or a list of paths"):
        validate_call(corpora.files)(train=[1])


def test_massive_takes_several_locales(tmp_path, monkeypatch):
    monkeypatch.setenv("DIETLITE_DATA", str(tmp_path))
    (tmp_path / "massive").mkdir()
    for locale, text in {"fr-FR": "salut", "zh-CN": "你好"}.items():
        write_jsonl(tmp_path / f"massive/{locale}.jsonl", [{"utt": text, "intent": "greet", "partition": "train"}])
    assert [example.text for example in french.massive(["fr-FR", "zh-CN"]).train] == ["salut", "你好"]


def test_only_dietlites_own_results_are_left_out_of_a_folder(tmp_path):
    bot = shutil.copytree(ROOT / "tests/saved/results", tmp_path / "bot")
    shutil.copytree(ROOT / "tests/saved/v5/diet", bot / "run")
    folders = [bot, *(path for path in bot.iterdir() if path.is_dir())]
    for folder in folders:
        write_files(folder, {"mine.csv": "text,intent\nhello,greet\n"})
    write_files(bot, {"other/mistakes.csv": "text,intent\nhello,greet\n", "other/evaluation.json": "{}"})
    write_output(bot / "converted.jsonl", json.dumps(GREET.to_dict()))
    corpus = inspect(bot)
    assert (corpus.errors, corpus.warnings, corpus.examples) == ([], [], [GREET] * (len(folders) + 2))
    assert "run/predictions.jsonl (dietlite's own)" in corpus.unread[str(bot)]


def test_a_review_table_trains_once_it_is_edited(tmp_path):
    (table,) = shutil.copytree(ROOT / "tests/saved/results", tmp_path / "bot").rglob("review.csv")
    assert inspect(table.parent).examples == []
    header = table.read_text("utf-8").splitlines()[0]
    table.write_text(f"{header}\nhello,greet", "utf-8")
    assert inspect(table.parent).examples == [GREET]
