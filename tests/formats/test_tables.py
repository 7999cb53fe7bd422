"""CSV, workbooks and CoNLL."""

import datetime
import json
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import write_files
from openpyxl import Workbook

from dietlite import Example, Span
from dietlite.formats import archive, inspect

EXAMPLES = [Example("to Oslo, now", "go", (Span(3, 7, "city", "Oslo"),)), Example("007", "1")]


def read(tmp_path, name, content):
    return inspect(write_files(tmp_path, {name: content}) / name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text,intent\n"to [Oslo](city), now",go\n007,1'),
        ("a.csv", "sep=;\nQuestions;;\n;;\nID;Intent Name;UTTERANCE\n1;go;to [Oslo](city), now\n;;\n2;1;007\n"),
        ("a.csv", ', Text , Label ,,\n0, "to [Oslo](city), now", go ,,\n, Text , Label ,,\n1,007,1\n'),
        ("a.csv", "Catégorie|Énoncé\ngo|to [Oslo](city), now\n1|007\n"),
        ("a.csv", 'text,intent,entities\n"to Oslo, now",go,"[{""start"":3,""end"":7,""entity"":""city""}]"\n007,1\n'),
        ("a.tsv", "text\tintent\nto [Oslo](city), now\tgo\n007\t1\n"),
        ("a.txt", 'text\tintent\r\n"to [Oslo](city), now"\tgo\r\n007\t1\r\n'.encode("utf-16")),
        (
            "a.conll",
            "# id = 1\n# text = to Oslo, now\n# intent = go\n1 to O\n2 Oslo S-city\n"
            "3 , O\n4 now O\n\n\n# intent: 1\n1 007 O",
        ),
    ],
    ids=range(8),
)
def test_a_table_reads_the_same_however_it_is_laid_out(name, content, tmp_path):
    corpus = read(tmp_path, name, content)
    assert (corpus.errors, corpus.examples) == ([], EXAMPLES)


def test_quotes_in_tsv_and_hashes_in_conll_are_text(tmp_path):
    corpus = read(tmp_path, "a.tsv", 'text\tintent\n"hi\ta\nb\ta\n5"\ta\n')
    assert [example.text for example in corpus.examples] == ['"hi', "b", '5"']
    assert read(tmp_path, "a.conll", "#\tO\n#tag\tO\n").examples == [Example("# #tag")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "hello,greet\nbye,bye\n", "line 1: expected a header with the columns text and intent"),
        ("a.csv", "text,topic\nhello,greet\n", "line 1: expected a column intent, found ['topic']"),
        ("a.csv", "text,intent,Text\na,b,c\n", "two columns are named"),
        ("a.csv", 'text,intent\n"two\nlines",a\n"open,b\nc,d\n', "line 4: this row is not whole CSV"),
        ("a.csv", "text,intent\na,b\nTotal 1\n", "line 3: expected 2 cells"),
        ("a.csv", "text,intent\n,greet\n", "line 2: the text is blank"),
        ("a.tsv", "u_id\tutterance\tslot-labels\tintent\n1\ta b\tO O O\tx\n", "line 2: 2 words, but 3 tags"),
        ("a.conll", "to O\nNew York B-city\nnow O\n", "line 2: expected 2 columns"),
        ("a.conll", "to O\nYork city\n", "line 2: expected 2 columns that end in a tag"),
        ("a.xlsx", "text,intent\n", "not an xlsx workbook"),
    ],
)
def test_a_fault_is_named_with_its_line(name, content, message, tmp_path):
    assert message in read(tmp_path, name, content).errors[0]


def save_workbook(path, **sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_gives_every_sheet_that_has_a_header(tmp_path):
    first = [
        ["Our examples"],
        [],
        [None, "Intent", "Text", "Added"],
        [None, "go", "to [Oslo](city), now", datetime.date.min],
    ]
    second = [["text", "intent"], ["007", 1], [2.5, True]]
    corpus = inspect(save_workbook(tmp_path / "a.xlsx", first=first, notes=[["to do"]], second=second))
    assert (corpus.errors, corpus.examples) == ([], [*EXAMPLES, Example("2.5", "TRUE")])
    assert str(corpus.records[0].place).endswith("a.xlsx, sheet first, line 4")
    assert "the sheet 'notes' is left out" in corpus.warnings[0]


def test_a_cell_that_excel_has_changed_is_refused(tmp_path):
    rows = [["text", "intent"], [datetime.time(10, 30), "time"], ["=1+1", "sum"], ["#NAME?", "sum"]]
    errors = inspect(save_workbook(tmp_path / "a.xlsx", sheet=rows)).errors
    assert [f"line {line}:" in error for line, error in enumerate(errors, 2)] == [True] * 3
    assert "cell A2 holds a date" in errors[0]


def test_a_workbook_is_measured_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "FILE_BYTES", 100_000)
    with zipfile.ZipFile(save_workbook(tmp_path / "a.xlsx"), "a", zipfile.ZIP_DEFLATED) as file:
        file.writestr("xl/padding.xml", " " * 200_000)
    assert "unpacked, it is larger" in inspect(tmp_path / "a.xlsx").errors[0]


def test_json_as_exports_write_it(tmp_path):
    rows = '[{"Text": "to Oslo, now", "label": "go", "entities": [{"start": 3.0, "end": "7", "entity": "city"}]},\n'
    assert read(tmp_path, "a.jsonl", rows + '{"text": "007", "intent": 1}]').examples == EXAMPLES


def test_doubtful_but_usable_files_get_a_warning(tmp_path):
    corpus = read(tmp_path, "a.csv", "text,intent\na,greet\nb,greet\nc,Greet.\n")
    assert corpus.warnings == ["intent labels that look alike: 'greet' (2), 'Greet.' (1)"]
    corpus = read(tmp_path, "a.conll", "# intent = a\n# text = I can't\nI O\ncan O\nnot O")
    assert (corpus.examples, len(corpus.warnings)) == ([Example("I can not", "a")], 1)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("hello,greet\nquestion,greet\n", None),
        ("sep=;\ngreet;hello;\ngreet;question;\n", None),
        ("1|hello|greet\n2|question|greet\n", "text=2,intent=3"),
        ("text\tlabel\nhello\tgreet\nquestion\tgreet\n", "text=1,intent=2"),
        ("Frage1,Thema\nhello,greet\nquestion,greet\n", "text=frage 1,intent=Thema"),
        ("```csv\ntext,intent\nhello,greet\nquestion,greet\n```\n", None),
    ],
)
def test_a_table_without_the_usual_header_keeps_its_first_row(content, columns, tmp_path):
    corpus = inspect(write_files(tmp_path, {"a.csv": content}) / "a.csv", columns=columns)
    assert (corpus.errors, corpus.examples) == ([], [Example("hello", "greet"), Example("question", "greet")])
    assert ["no header" in warning for warning in corpus.warnings] == [True] * ("text" not in f"{columns}{content}")


@pytest.mark.parametrize(
    ("start", "text"),
    [(7, "hi\r\nto Oslo now"), (6, "hi\nto Oslo now")],
)
def test_offsets_count_a_line_break_as_it_was_when_they_were_made(start, text, tmp_path):
    content = f'text,entities\r\n"hi\r\nto Oslo now","[[{start}, {start + 4}, ""city""]]"\r\n'
    corpus = read(tmp_path, "a.csv", content)
    assert (corpus.warnings, corpus.examples) == ([], [Example(text, None, (Span(start, start + 4, "city", "Oslo"),))])


@pytest.mark.parametrize(
    "content",
    [
        "text,entities\nto Oslo,\"[(3, 7, 'city')]\"\n",
        'id,text,entities\n1, to Oslo,"[[3, 7, ""city""]]"\n',
        "tokens,ner_tags\n['to' 'Oslo'],['O' 'B-city']\n",
        "id, text, entities\n1, to Oslo, \"[{'start': 3, 'end': 7, 'label': 'city'}]\"\n",
    ],
)
def test_a_cell_may_hold_a_list_as_python_prints_it(content, tmp_path):
    assert read(tmp_path, "a.csv", content).examples == [Example("to Oslo", None, (Span(3, 7, "city", "Oslo"),))]


def test_a_long_cell_spoils_only_its_own_row_and_only_as_a_text(tmp_path):
    long = "a" * 200_000
    corpus = read(tmp_path, "a.csv", f"text,intent,notes\nhi,greet,{long}\n{long},greet,\n")
    assert corpus.examples == [Example("hi", "greet")]
    assert "line 3: the text is over the limit" in corpus.errors[0]


def test_a_true_cell_of_several_lines_is_not_taken_for_stray_quotes(tmp_path):
    corpus = read(tmp_path, "a.csv", 'text,intent\n"Hi, team\nmy card, again\nthanks",card\n')
    assert (corpus.warnings, corpus.examples) == ([], [Example("Hi, team\nmy card, again\nthanks", "card")])


def test_an_intent_that_slipped_into_the_notes_is_an_error(tmp_path):
    corpus = read(tmp_path, "a.csv", "text,intent,\nsee you,bye,\nwell, goodbye,bye\n")
    assert "line 3: expected 2 cells" in corpus.errors[0]


def test_hidden_rows_and_sheets_are_read_with_a_warning(tmp_path):
    book = Workbook()
    for sheet in (book.active, book.create_sheet("old")):
        sheet.append(["text", "intent"])
        sheet.append(["hello", "greet"])
    book.active.row_dimensions[2].hidden = True
    book["old"].sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    corpus = inspect(tmp_path / "a.xlsx")
    assert corpus.examples == [Example("hello", "greet")] * 2
    assert "sheet Sheet, line 2: a row is hidden" in corpus.warnings[0]
    assert "sheet old: this sheet is hidden" in corpus.warnings[1]


def test_an_intent_whose_formula_has_no_result_is_an_error(tmp_path):
    rows = [["text", "intent", "length"], ["hi", "greet", "=LEN(A2)"], ["hello", "=B2"]]
    (error,) = inspect(save_workbook(tmp_path / "a.xlsx", sheet=rows)).errors
    assert "line 3: the cell B3 has a formula without its result" in error


def test_conll_names_a_second_column_of_labels_and_can_use_it(tmp_path):
    path = write_files(tmp_path, {"a.conll": "to\tgo\tO\tO\nOslo\tgo\tB-city\tB-NP\n"}) / "a.conll"
    assert [warning[-8:] for warning in inspect(path).warnings] == ["intent=2", "s tags=3"]
    assert inspect(path, columns="intent=2,tags=3").examples == [
        Example("to Oslo", "go", (Span(3, 7, "city", "Oslo"),))
    ]


def test_an_empty_word_does_not_join_two_entities(tmp_path):
    (example,) = read(tmp_path, "a.conll", "Oslo\tB-city\n\tB-city\nBern\tI-city\n").examples
    assert [span.value for span in example.entities] == ["Oslo", "Bern"]


def test_fasttext_lines_give_their_labels(tmp_path):
    corpus = read(tmp_path, "a.txt", "__label__greet hello\n__label__card __label__lost it is gone\n")
    assert corpus.examples == [Example("hello", "greet"), Example("it is gone", "card+lost")]


def test_a_row_with_only_a_note_is_left_out_with_a_warning(tmp_path):
    corpus = read(tmp_path, "a.csv", "text,intent,note\nhi,greet,\n,,ask Kim\n")
    assert corpus.examples == [Example("hi", "greet")]
    assert "line 3: a row has neither a text nor a label" in corpus.warnings[0]


def test_a_first_row_with_a_sentence_is_no_header_even_if_its_intent_is_there_once(tmp_path):
    corpus = read(tmp_path, "a.csv", "fly to Bern,book\nhi,greet\nhello,greet\n")
    assert [example.intent for example in corpus.examples] == ["book", "greet", "greet"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("holdout.csv", "text,intent\nbye,leave\n", "its name suggests test data"),
        ("more.txt", "bye\tleave\nciao\tleave\n", "this file is left out"),
        ("more.yml", "leave:\n  utterances:\n  - bye\n", "this file is left out"),
        ("more.json", '[{"body": "bye", "topic": "leave"}]', "this file is left out"),
    ],
)
def test_a_doubtful_file_beside_a_table_is_named_in_a_warning(name, content, message, tmp_path):
    (tmp_path / "train.csv").write_text("text,intent\nhi,greet\n", "utf-8")
    (tmp_path / name).write_text(content, "utf-8")
    (warning,) = inspect(tmp_path).warnings
    assert f"{name}: {message}" in warning


GROUPED = [("hi there", "greet"), ("good day", "greet"), ("see you", "leave"), ("bye now", "leave"), ("I go", "leave")]


@pytest.mark.parametrize(
    "content",
    [
        "greet,leave\nhi there,see you\ngood day,bye now\n,I go\n",
        "Our intents;;\n;;\ngreet;;leave\nhi there;;see you\n;;bye now\ngood day;;I go\n",
        "intent,text\ngreet,hi there | good day\nleave,see you|bye now|I go|\n",
        'intent,examples\ngreet,"- hi there\r\n- good day"\nleave,"see you\nbye now\n\nI go"\n',
        "intent,utterances\ngreet,hi there; good day\nleave,see you; bye now; I go\n",
        """tag,patterns\ngreet,"['hi there', 'good day']"\nleave,"['see you', 'bye now']"\nleave,['I go']\n""",
    ],
)
def test_phrases_that_are_grouped_by_intent_are_examples_each(content, tmp_path):
    corpus = read(tmp_path, "a.csv", content)
    assert ([(example.text, example.intent) for example in corpus.examples], len(corpus.warnings)) == (GROUPED, 1)


@pytest.mark.parametrize(
    "content",
    [
        "Frage,Antwort\nwo ist es,gleich da\nwas kostet es,nicht viel\n",
        "Nr,Frage,Antwort\n1,wo ist es,gleich da\n2,was kostet es,nicht viel\n",
        "Frage,Thema,Notiz\nwo ist es,der Ort,a b\nwo nur,der Ort,\n",
        "greet,hi there you\ngreet,well, hello to you\nleave,see you all soon\n",
    ],
)
def test_a_table_with_unknown_columns_is_not_taken_for_another_layout(content, tmp_path):
    corpus = read(tmp_path, "a.csv", content)
    assert (len(corpus.errors), corpus.resources.lookups) == (1, {})


def test_a_bar_in_a_row_for_each_example_is_text(tmp_path):
    corpus = read(tmp_path, "a.csv", "text,intent\na|b,x\nc | d | e,x\n")
    assert [example.text for example in corpus.examples] == ["a|b", "c | d | e"]
    assert "line 3: a text with | is read as one example" in corpus.warnings[0]


@pytest.mark.parametrize("kind", ["Sequence", "List"])
def test_parquet_from_hugging_face_brings_its_names_and_splits(kind, tmp_path):
    features = {
        "tokens": {"feature": {"dtype": "string", "_type": "Value"}, "_type": kind},
        "ner_tags": {"feature": {"names": ["O", "B-city"], "_type": "ClassLabel"}, "_type": kind},
        "label": {"names": ["greet", "go"], "_type": "ClassLabel"},
    }
    rows = [{"tokens": ["to", "Oslo"], "ner_tags": [0, 1], "label": 1, "audio": {"bytes": b"\0" * 10**7}}]
    table = pa.Table.from_pylist(rows)
    table = table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})
    for part in ("train", "validation"):
        pq.write_table(table, tmp_path / f"{part}-00000-of-00001.parquet")
    corpus = inspect(tmp_path)
    assert (corpus.warnings, corpus.examples) == ([], [Example("to Oslo", "go", (Span(3, 7, "city", "Oslo"),))] * 2)
    assert [record.part for record in corpus.records] == ["train", "valid"]


def test_parquet_from_pandas_is_read_as_its_data_frame_is(tmp_path):
    frame = pd.DataFrame({"text": ["to [Oslo](city), now", None, "007"], "intent": pd.Categorical(["go", None, "1"])})
    frame.to_parquet(tmp_path / "a.parquet")
    assert inspect(tmp_path).examples == EXAMPLES
    assert (
        "not a whole Parquet file" in read(tmp_path, "a.parquet", (tmp_path / "a.parquet").read_bytes()[:-9]).errors[0]
    )


def test_an_example_that_is_a_column_name_is_no_header(tmp_path):
    corpus = read(tmp_path, "a.csv", "ask,leave\nhow so,see you\nquestion,bye now\nwhy is that,\n")
    assert [example.intent for example in corpus.examples] == ["ask"] * 3 + ["leave"] * 2
