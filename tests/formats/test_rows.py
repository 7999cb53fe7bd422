"""Rows as tools and data sets spell them, and the rule that no label is lost in silence."""

import json

import pytest
from helpers import write_files, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from dietlite import Example, Span
from dietlite.formats import inspect

TEXT = "fly to Bern"
CITY = Span(7, 11, "city", "Bern")
BOOK = Example(TEXT, "book", (CITY,))
GREET = Example("hello", "greet")
WORDS = TEXT.split()
TAGS = ["O", "O", "B-city"]
STUDIO_SPAN = {"start": 7, "end": 11, "text": "Bern", "labels": ["city"]}
STUDIO_RESULT = [
    {"type": "labels", "from_name": "slot", "to_name": "body", "value": STUDIO_SPAN},
    {"type": "choices", "from_name": "goal", "to_name": "body", "value": {"choices": ["book"]}},
]
STUDIO_FLAT = {"id": "1", "annotator": 1, "annotation_id": 1, "lead_time": 2.5, "text": TEXT}

SPELLINGS = {
    "doccano intents and slots": {
        "id": 1,
        "text": TEXT,
        "cats": ["book"],
        "entities": [[7, 11, "city"]],
        "Comments": [],
    },
    "doccano relations": {
        "text": TEXT,
        "label": ["book"],
        "entities": [{"id": 3, "label": "city", "start_offset": 7, "end_offset": 11}],
        "relations": [],
    },
    "doccano 1.5": {"id": 1, "data": TEXT, "cats": ["book"], "label": [[7, 11, "city"]]},
    "studio task": {"data": {"body": TEXT, "source": "chat"}, "annotations": [{"result": STUDIO_RESULT}]},
    "studio storage": {"result": STUDIO_RESULT, "task": {"data": {"body": TEXT}}},
    "studio min": {**STUDIO_FLAT, "things": [STUDIO_SPAN], "sentiment": {"choices": ["book"]}},
    "prodigy choice": {
        "text": TEXT,
        "options": [{"id": 0, "text": "greet"}, {"id": 1, "text": "book"}],
        "accept": [1],
        "spans": [{"start": 7, "end": 11, "label": "city", "token_start": 2}],
        "answer": "accept",
    },
    "spacy pair": [TEXT, {"entities": [[7, 11, "city"]], "cats": {"book": True, "greet": False}}],
    "spacy doc": {
        "text": TEXT,
        "ents": [{"start": 7, "end": 11, "label": "city"}],
        "sents": [{"start": 0, "end": 11}],
        "cats": {"book": 1.0, "greet": 0.0},
        "tokens": [{"id": 0, "start": 0, "end": 3, "tag": "VB"}],
    },
    "spacy nested": {"text": TEXT, "annotations": {"entities": [[7, 11, "city"]], "cats": {"book": "1.0"}}},
    "spacy 2": {"text": TEXT, "cats": [{"label": "book", "value": 1}], "ents": [{"from": 7, "to": 11, "type": "city"}]},
    "a Dataset's sequence": {
        "text": TEXT,
        "intent": "book",
        "entities": {"start": [7], "end": [11], "label": ["city"]},
    },
    "a prodigy task": {"text": TEXT, "accept": ["book"], "options": [{"id": "book"}], "spans": [[7, 11, "city"]]},
    "tokens and tags": {"tokens": WORDS, "ner_tags": TAGS, "intent": "book"},
    "words and labels": {"words": WORDS, "labels": TAGS, "intent": "book"},
    "tags in a string": {"utterance": TEXT, "slots": "O O B-city", "intent": "book"},
    "slots by name": {"text": TEXT, "intent": {"name": "book"}, "slots": {"city": "Bern"}},
    "slots with spans": {"text": TEXT, "intents": ["book"], "slots": {"city": {"span": [7, 11]}}},
    "value alone": {"text": TEXT, "intent": "book", "entities": [{"type": "city", "value": "Bern"}]},
    "luis batch": {"text": TEXT, "intent": "book", "entities": [{"entity": "city", "startPos": 7, "endPos": 10}]},
    "clu utterance": {"text": TEXT, "intent": "book", "entities": [{"category": "city", "offset": 7, "length": 4}]},
    "protobuf": {
        "userInput": {"text": TEXT},
        "intent": "book",
        "labels": [{"slot": "city", "valueSpan": {"startIndex": 7, "endIndex": 11}}],
    },
}


def read_rows(tmp_path, *rows, **options):
    return inspect(write_jsonl(tmp_path / "a.jsonl", rows), **options)


def read_json(tmp_path, document, **options):
    return inspect(write_files(tmp_path, {"a.json": json.dumps(document, indent=1)}) / "a.json", **options)


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_gives_the_same_example_without_a_warning(name, tmp_path):
    row = SPELLINGS[name]
    for corpus in (read_rows(tmp_path, row), read_json(tmp_path, [row]), inspect([row])):
        assert (corpus.errors, corpus.warnings, corpus.examples) == ([], [], [BOOK])
    assert inspect(tmp_path).examples == [BOOK] * (1 if "id" in row else 2)  # a task counts once


@pytest.mark.parametrize(
    "document",
    [
        {"greet": ["hello"]},
        {"intents": {"greet": ["hello"]}},
        {"intents": [{"tag": "greet", "patterns": ["hello"], "responses": ["Hi!"]}]},
        {"intents": [{"intent": "greet", "text": ["hello"]}]},
        {"intents": {"greet": {"examples": ["hello"]}}},
        [{"name": "greet", "examples": [{"text": "hello"}]}],
        [["hello", "greet"]],
        {"version": 1, "data": [{"text": "hello", "label": "greet"}]},
        {"17": {"text": "hello", "intent": "greet"}},
        {"text": ["hello"], "label": ["greet"]},
        {"text": {"0": "hello"}, "label": {"0": "greet"}},
        {"columns": ["text", "label"], "index": [0], "data": [["hello", "greet"]]},
        {"text": "hello", "intent": "greet"},
    ],
)
def test_each_layout_of_json_gives_the_same_example(document, tmp_path):
    corpus = read_json(tmp_path, document)
    assert (corpus.errors, corpus.warnings, corpus.examples) == ([], [], [GREET])


def test_rows_and_lists_can_name_their_splits(tmp_path):
    document = {"train": [["a", "x"]], "oos_val": [["b", "oos"]], "more": [{"text": "c", "label": 1, "split": "Test"}]}
    assert [record.part for record in read_json(tmp_path, document).records] == ["train", "valid", "test"]


def test_several_intents_are_joined_as_rasa_writes_them(tmp_path):
    rows = [{"text": "a", "intents": ["card", "lost"]}, {"id": 1, "text": "a", "label": "card#lost", "Comments": []}]
    assert read_rows(tmp_path, *rows).examples == [Example("a", "card+lost")] * 2


def city_at(text, start, end, /, **more):
    return {"text": text, "intent": "book", "entities": [{"start": start, "end": end, "entity": "city", **more}]}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (city_at(TEXT, 7, 10, value="Bern"), "have an inclusive end"),
        (city_at(f"{TEXT} now", 8, 12, value="Bern"), "count from 1"),
        (city_at("🙂 to Bern now", 6, 10, value="Bern"), "count UTF-16 units"),
        (city_at("去北京吧", 1, 2, value="北京"), "have an inclusive end"),
        (city_at("🙂 to Bern", 6, 10), "count UTF-16 units"),
        (city_at("été à Bern ou", 9, 13, text="Bern"), "count UTF-8 bytes"),
        (city_at(TEXT, 0, 3, text="Bern"), "covers 'fly', but its text is 'Bern'"),
        ({"tokens": WORDS, "ner_tags": [0, 0, 1]}, "are numbers"),
        ({"tokens": WORDS, "labels": ["O", "O", "city"]}, "expected tags such as"),
        ({"tokens": WORDS, "ner_tags": TAGS[1:]}, "3 words, but 2 tags"),
        ({"tokens": WORDS, "entities": [[2, 3, "city"]]}, "seem to count words"),
        ({"text": TEXT, "labels": [0, 1, 0]}, "expected a name"),
        ({"text": TEXT, "intent": {"name": "book", "confidence": 0.9}}, "a model's guess"),
    ],
)
def test_a_label_that_is_surely_wrong_is_an_error(row, message, tmp_path):
    (error,) = read_rows(tmp_path, GREET.to_dict(), row).errors
    assert "a.jsonl, line 2" in error
    assert message in error


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (city_at(TEXT, 7, 10), "inside a word. The offsets seem to have an inclusive end"),
        (city_at("🙂 to Bern now", 6, 10), "inside a word. The offsets seem to count UTF-16 units"),
        (city_at("add 20% now", 4, 6, value="20%"), "value stands elsewhere in the text"),
        (city_at("to Ni\u0302mes", 3, 5), "inside a word"),
        (city_at(TEXT, 0, 3, value="Bern"), "value stands elsewhere in the text"),
        ({"text": TEXT, "intent": "book", "topic": "travel"}, "'topic' looks like labels"),
        ({"text": TEXT, "intent": "book", "predictions": [[7, 11, "city"]]}, "'predictions' looks like labels"),
        ({"text": TEXT, "intent": "book", "slots": {"city": "Oslo"}}, "not in the text exactly once"),
        ({"text": "to [Bern](city)", "intent": "book", "entities": []}, "is plain text in this format"),
        ({"text": TEXT, "spans": [[7, 11, "city"]], "answer": "accept", "_view_id": "ner"}, "a single span"),
        (city_at("🙂🙂🙂 to go at it", 10, 12), "read as 'at', and not 'go'"),
        (city_at(TEXT, 7, 11, status="Rejected"), "a span is left out"),
        ({"text": TEXT, "itent": "book"}, "intent is blank or missing"),
        ({"text": TEXT, "intent": "book", "city": "Bern"}, "'city' looks like an entity"),
        ({"text": TEXT, "intent": "book", "bio": TAGS}, "'bio' looks like labels"),
        ({"text": TEXT, "intent": "book", "marked": "fly to [Bern](city)"}, "'marked' looks like labels"),
        ({"text": TEXT, "intent": "book", "parameters": {"city": "Bern"}}, "'parameters' looks like labels"),
        ({"text": TEXT, "intent": "book", "meta": {"entities": [[7, 11, "city"]]}}, "'meta' looks like labels"),
        ({**STUDIO_FLAT, "intent": "book", "mood": "calm"}, "'mood' is not used"),
        ({**STUDIO_FLAT, "goal": "book", "mood": "calm"}, "--columns intent=goal"),
        (
            {"data": {"text": TEXT}, "annotations": [{"result": STUDIO_RESULT}, {"result": []}]},
            "annotations that disagree",
        ),
    ],
)
def test_a_doubtful_or_unused_label_is_a_warning(row, message, tmp_path):
    corpus = read_rows(tmp_path, GREET.to_dict(), row)
    assert (corpus.errors, len(corpus.examples)) == ([], 2)
    assert "a.jsonl, line 2" in corpus.warnings[0]
    assert message in corpus.warnings[0]


@pytest.mark.parametrize(
    "row",
    [
        city_at("to Wien", 3, 7, value="Vienna"),
        city_at("Bern's zoo", 0, 6, value="Bern"),
        city_at("去北京吧", 1, 3),
        {"text": TEXT, "tag": "E-commerce"},
        {"text": TEXT, "intent": "book", "status": "approved", "ignored": False, "meta": {"language": "to"}},
        {"text": "Bern", "intent": "book", "tags": "B-city"},
        {"text": "Bern", "intent": "book", "tokens": [{"text": "Bern", "tag": "NNP"}]},
        {"text": TEXT, "label": 3, "label_text": "book", "label_id": 3, "annotator": "x"},
    ],
)
def test_what_is_sound_gets_no_warning(row, tmp_path):
    corpus = read_rows(tmp_path, row)
    assert (corpus.errors, corpus.warnings) == ([], [])


@pytest.mark.parametrize(
    "row",
    [
        {"text": TEXT, "label": "greet", "answer": "reject"},
        {"text": TEXT, "label": "greet", "answer": "ignore"},
        {"data": {"text": TEXT}, "annotations": [{"result": STUDIO_RESULT, "was_cancelled": True}]},
        {"data": {"text": TEXT}, "annotations": [], "predictions": [{"result": STUDIO_RESULT}]},
        {**STUDIO_FLAT, "annotation_id": ""},
        {"data": {"text": TEXT}, "annotations": [{"result": STUDIO_RESULT, "last_action": "rejected"}]},
        {"data": {"text": TEXT}, "annotations": [{"result": STUDIO_RESULT, "reviews": [{"accepted": False}]}]},
        {"text": TEXT, "label": "greet", "Status": "Discarded"},
        {"text": TEXT, "label": "greet", "is_ignored": True},
    ],
)
def test_a_rejected_row_does_not_train_and_is_named_once(row, tmp_path):
    corpus = read_rows(tmp_path, GREET.to_dict(), row, row)
    assert corpus.examples == [GREET]
    (warning,) = corpus.warnings
    assert "a.jsonl, line 2" in warning
    assert warning.endswith("(also at line 3)")


def test_only_keys_with_a_value_are_listed_as_not_read(tmp_path):
    assert read_rows(tmp_path, GREET.to_dict() | {"id": 7}).describe_unread() == [f"{tmp_path / 'a.jsonl'}: 'id'"]


def test_a_file_without_labels_is_named_with_the_keys_that_might_hold_them(tmp_path):
    (warning,) = read_rows(tmp_path, {"text": "hello", "goal": "greet"}).warnings
    assert "a.jsonl, line 1: there are texts here, but no intent" in warning
    assert "'goal'" in warning
    assert read_rows(tmp_path, {"text": "hello", "goal": "greet"}, columns="intent=goal").examples == [GREET]


@pytest.mark.slow
@given(st.text("aé成🙂 ", max_size=6), st.text("bé🙂", min_size=1, max_size=3), st.booleans())
def test_a_tool_that_counts_utf16_units_gives_the_right_span(before, words, is_label_studio):
    start = len(f"{before} ".encode("utf-16-le")) // 2
    length = len(words.encode("utf-16-le")) // 2
    entity = {"category": "x", "offset": start, "length": length}
    if is_label_studio:
        entity = {"labels": ["x"], "start": start, "end": start + length, "text": words}
    (example,) = inspect([{"text": f"{before} {words} z", "entities": [entity]}]).examples
    assert example.entities == (Span(len(before) + 1, len(before) + 1 + len(words), "x", words),)
