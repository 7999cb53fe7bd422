"""What a new assistant has: descriptions of intents, and messages without labels."""

import json
from datetime import datetime

import pandas as pd
import pytest
from helpers import write_files

from dietlite import Example
from dietlite.corpus import Context, Place, Record, Resources
from dietlite.formats import inspect, read_messages
from dietlite.formats.writers import WRITERS, write

ROW = {"intent": "track", "description": "Where is it, and when?"}
TRACK = {"track": "Where is it, and when?"}


def read(tmp_path, name, content):
    return inspect(write_files(tmp_path, {name: content if isinstance(content, str) else json.dumps(content)}) / name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", ROW),
        ("a.jsonl", ROW | {"text": None, "entities": []}),
        ("a.json", [ROW]),
        ("a.json", {"descriptions": [ROW]}),
        ("a.json", {"intents": [{"name": "track", "description": ROW["description"]}]}),
        ("a.csv", "Intent;Description\ntrack;Where is it, and when?\n"),
        ("a.csv", 'text,intent,description\n,track,"Where is it,\nand when?"\n'),
        ("a.yml", "nlu:\n- intent: track\n  metadata:\n    description: >\n      Where is it,\n      and when?\n"),
    ],
)
def test_descriptions_alone_are_a_sound_source(name, content, tmp_path):
    for corpus in (read(tmp_path, name, content), inspect(tmp_path)):
        assert (corpus.errors, corpus.warnings, corpus.unread, corpus.examples) == ([], [], {}, [])
        assert corpus.resources.descriptions == TRACK


@pytest.mark.parametrize("make", [list, pd.DataFrame])
def test_rows_in_memory_have_descriptions_among_examples(make):
    corpus = inspect(make([ROW, {"text": "hi", "intent": "greet"}]))
    assert (corpus.errors, corpus.examples, corpus.resources.descriptions) == ([], [Example("hi", "greet")], TRACK)


@pytest.mark.parametrize(
    "export",
    [
        {"intents": [ROW | {"examples": [{"text": "eta"}]}, {"intent": "timer", "description": "x"}], "entities": []},
        {"name": "track", "description": ROW["description"], "sampleUtterances": ["eta"]},
        {"displayName": "track", "description": ROW["description"], "trainingPhrases": [{"parts": [{"text": "eta"}]}]},
    ],
    ids=["watson", "lex", "dialogflow cx"],
)
def test_an_export_describes_the_intents_that_have_examples(export, tmp_path):
    corpus = read(tmp_path, "a.json", export)
    assert (corpus.examples, corpus.resources.descriptions) == ([Example("eta", "track")], TRACK)


def test_a_description_that_may_be_something_else_is_not_taken_in_silence(tmp_path):
    assert "line 3: the intent a has another" in read(tmp_path, "a.csv", "description,category\nx,a\ny,a\n").errors[0]
    assert "name of an intent" in read(tmp_path, "a.csv", "description,intent\nx,\n").errors[0]
    beside = read(tmp_path, "a.jsonl", ROW | {"text": "eta"})
    assert (beside.resources.descriptions, "intent_description" in beside.warnings[0]) == ({}, True)


def test_other_json_in_a_project_describes_no_intent(tmp_path):
    files = {"a.jsonl": json.dumps(ROW), "menu.json": '[{"label": "Save", "description": "Saves the file"}]'}
    assert inspect(write_files(tmp_path, files)).resources.descriptions == TRACK


def test_a_later_file_replaces_a_description(tmp_path):
    corpus = inspect(write_files(tmp_path, {"a.csv": "intent,description\ntrack,old", "b.jsonl": json.dumps(ROW)}))
    assert (corpus.resources.descriptions, "This one replaces it" in corpus.warnings[0]) == (TRACK, True)


@pytest.mark.parametrize("to", WRITERS)
def test_a_conversion_keeps_descriptions_or_lists_them_as_lost(to, tmp_path):
    descriptions = {"greet": '=Says "hi": é # \\u00e9', **TRACK}
    text, losses = write([Record(Example("hi", "greet"), Place("a"))] * 2, Resources(descriptions=descriptions), to)
    corpus = read(tmp_path, f"a{WRITERS[to].suffixes[0]}", text)
    assert (corpus.errors, corpus.warnings, corpus.examples) == ([], [], [Example("hi", "greet")] * 2)
    kept = ({}, ["intents' descriptions: greet, track"]) if to == "conll" else (descriptions, [])
    assert (corpus.resources.descriptions, losses) == kept


def test_descriptions_alone_can_be_checked_and_converted(cli, tmp_path):
    write_files(tmp_path, {"a.jsonl": json.dumps(ROW)})
    status, out, _ = cli("data", "check", "a.jsonl", "--strict")
    assert (status, "track: Where is it" in out) == (0, True)
    assert json.loads(cli("data", "convert", "a.jsonl")[1]) == ROW
    assert cli("data", "convert", "a.jsonl", "--to", "conll")[0] == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.txt", "where is my parcel, it is late\n\nhi\nHi\n"),
        ("messages.log", "where\nhi\nhi\n"),
        ("log.csv", "sent,message,predicted_intent\n1,where,a\n2,hi,b\n3,hi,b\n"),
        ("log.jsonl", '{"text": "where"}\n{"text": ""}\n{"text": "hi"}\n{"text": "hi"}\n'),
        ("log.json", '["where", "hi", "hi"]'),
        ("served.jsonl", "".join(f'{{"time": "", "model_id": 1, "text": "{x}", "intent": {{}}}}\n' for x in "abb")),
    ],
)
def test_check_counts_a_list_of_messages(name, content, cli, tmp_path):
    write_files(tmp_path, {name: content})
    status, out, _ = cli("data", "check", name)
    assert (status, f"{name}: 3 messages without labels, 2 of them distinct" in out) == (0, True)


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "text,topic\nhi,greet\n"), ("a.jsonl", '{"text": "hi", "entities": [[5, 9, "x"]]}'), ("a.txt", "\n")],
)
def test_check_does_not_take_faulty_examples_for_messages(name, content, cli, tmp_path):
    write_files(tmp_path, {name: content})
    assert cli("data", "check", name)[0] == 1


def test_a_message_brings_its_context(tmp_path):
    table = 'text,Reference time,locale,timezone,allow\na,2022-03-15T09:00,de_DE,Europe/Berlin,"yes, no"\nb,,,,\n'
    records = read_messages(write_files(tmp_path, {"a.csv": table}) / "a.csv")
    given = Context(datetime(2022, 3, 15, 9), "de_DE", "Europe/Berlin", ("yes", "no"))
    assert [record.context for record in records] == [given, Context()]
