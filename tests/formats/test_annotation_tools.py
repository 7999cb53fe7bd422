"""What doccano and Label Studio mean by their exports, beyond the files in cases/readers."""

import csv
import io
import json

import pytest
from helpers import write_files

from dietlite.formats import inspect
from dietlite.formats.inline import to_inline

DIALOGUE = [{"author": "Bot", "text": "🙂 where to?"}, {"author": "Jo", "text": "🙂 to Bern please"}]
IN_DIALOGUE = {"start": "1", "end": "1", "startOffset": 6, "endOffset": 11, "paragraphlabels": ["city"]}
FLAT = {"id": 7, "annotator": 1, "annotation_id": 1}


def read(tmp_path, files):
    """Returns the corpus of a folder whose files have these rows."""
    texts = {}
    for name, rows in files.items():
        texts[name] = json.dumps(rows) if name.endswith(".json") else "\n".join(map(json.dumps, rows))
        if name.endswith(".csv"):
            cells = [[json.dumps(cell) if isinstance(cell, list) else cell for cell in row.values()] for row in rows]
            csv.writer(table := io.StringIO()).writerows([rows[0], *cells])
            texts[name] = table.getvalue()
    return inspect(write_files(tmp_path, texts))


def marked(corpus):
    return [(example.intent, to_inline(example)) for example in corpus.examples]


def task(number, data, *values):
    return {"id": number, "data": data, "annotations": [{"result": [{"value": value} for value in values]}]}


def span(start, end, label):
    return {"start": start, "end": end, "labels": [label]}


@pytest.mark.parametrize(
    "files",
    [
        {"a.json": [task(7, {"talk": DIALOGUE}, IN_DIALOGUE, {"choices": ["go"]})]},
        {"a.json": [FLAT | {"talk": DIALOGUE, "slot": [IN_DIALOGUE], "intent": "go"}]},
        {"a.csv": [FLAT | {"talk": DIALOGUE, "slot": [IN_DIALOGUE], "intent": "go"}]},
    ],
)
def test_a_dialogue_is_one_text_in_each_export(files, tmp_path):
    corpus = read(tmp_path, files)
    assert marked(corpus) == [("go", "🙂 where to?\n🙂 to [Bern](city) please")]
    assert ["several turns" in warning for warning in corpus.warnings] == [True]


def test_a_fault_in_one_line_of_json_names_its_task_or_row(tmp_path):
    overlapping = task(17, {"text": "a b c"}, span(0, 3, "x"), span(2, 5, "y"))
    corpus = read(tmp_path, {"a.json": [task(16, {"text": "a"}), overlapping], "b.json": [{"text": "a"}, {"text": ""}]})
    assert [error.rpartition("/")[2].partition(":")[0] for error in corpus.errors] == [
        "a.json, task 17",
        "b.json, row 2",
    ]


def test_of_nested_spans_the_innermost_are_kept(tmp_path):
    spans = [span(0, 7, "all"), span(0, 4, "two"), span(0, 1, "x"), span(2, 3, "y"), span(5, 7, "z"), span(4, 7, "two")]
    corpus = read(tmp_path, {"a.json": [task(1, {"text": "a b c d"}, *spans)]})
    assert marked(corpus) == [(None, "[a](x) [b](y) c [d](z)")]
    assert "all 'a b c d'" in corpus.warnings[0]


def test_a_text_counts_once_however_many_annotators_have_it(tmp_path):
    def row(number, text, *labels):
        return {"id": number, "text": text, "label": list(labels), "Comments": []}

    files = {
        "ann.jsonl": [row(1, "hi"), row(2, "bye"), row(3, "yes")],
        "bo.jsonl": [row(1, "hi", "greet"), row(2, "bye", "leave"), row(3, "yes")],
        "cy.jsonl": [row(1, "hi", "greet"), row(2, "bye", "thank"), row(3, "yes", "agree")],
        "studio.csv": [FLAT | {"text": "no", "intent": "deny"}, FLAT | {"text": "no", "intent": "deny"}],
        "unknown.jsonl": [row(4, "hm")],
    }
    corpus = read(tmp_path, files)
    assert marked(corpus) == [("greet", "hi"), ("leave", "bye"), ("agree", "yes"), ("deny", "no")]
    disagreement, nobody = corpus.warnings
    assert "cy.jsonl, line 2: a text has annotations that disagree" in disagreement
    assert "annotated by nobody" in nobody


@pytest.mark.parametrize(("start", "end"), [(6, 10), (5, 9), (5, 10), (6, 11)])
def test_doccano_counts_utf16_units_unless_only_characters_fit(start, end, tmp_path):
    corpus = read(tmp_path, {"a.jsonl": [{"id": 1, "text": "🙂 to Bern now", "label": [[start, end, "city"]]}]})
    assert (corpus.warnings, marked(corpus)) == ([], [(None, "🙂 to [Bern](city) now")])
