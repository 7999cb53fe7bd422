"""`dietlite data`, and the writers and splits behind it."""

import csv
import io
from collections import Counter
from dataclasses import replace

import pytest
from helpers import ROOT, json_lines, write_files, write_jsonl
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from seqeval.metrics import f1_score

from dietlite import Example, Span
from dietlite.corpus import Place, Record, Resources
from dietlite.data.splits import assign_folds, hold_out_spare, split_stratified
from dietlite.evaluation.significance import ratio, terms
from dietlite.formats import inspect, read_corpus, read_examples
from dietlite.formats.examples import make_example
from dietlite.formats.writers import WRITERS, write
from dietlite.storage.run_folder import read_predictions

CASES = ROOT / "tests/cases"
AWKWARD = [*"ab é成😀'\"[](){}#:,;|=-\\\t\n\r\x00\u2028\ufeff\ud800", "\\u0041", "null", "O", "[a](b)", "text"]
scraps = st.lists(st.sampled_from(AWKWARD), max_size=3).map("".join)
names = st.sampled_from(["a", "no", "007", "a b", "a:b", "x(y)", "é#", "=x", "faq/x", "null", "intent", "a-B"])
details = st.none() | names


@st.composite
def examples(draw):
    text, spans = draw(scraps), []
    for _ in range(draw(st.integers(0, 2))):
        start, text = len(text), f"{text}{draw(scraps)}x"
        spans += [
            Span(start, len(text), draw(names), draw(details), draw(details)) for _ in range(draw(st.integers(1, 2)))
        ]
        text += draw(scraps)
    example = make_example(text + draw(st.sampled_from(["y", "y "])), draw(details), spans)
    return replace(example, expect=tuple(draw(st.lists(names, max_size=2, unique=True))))


def round_trip(folder, found, resources, to):
    text, losses = write([Record(example, Place("x", 1)) for example in found], resources, to)
    (path := folder / f"a{WRITERS[to].suffixes[0]}").write_bytes(text.encode())
    return inspect(path), losses


@pytest.mark.slow
@settings(max_examples=150)
@given(examples())
@pytest.mark.parametrize("to", WRITERS)
def test_an_example_comes_back_as_it_was_unless_a_loss_is_reported(tmp_path_factory, to, example):
    plain = Example("plain", "a")
    corpus, losses = round_trip(tmp_path_factory.getbasetemp(), [example, plain], Resources(), to)
    assume(not any("The offsets seem to" in error for error in corpus.errors))  # a value can look so by chance
    assert corpus.errors == []
    assert (corpus.examples == [example, plain]) == (losses == [])
    assert to != "jsonl" or losses == []


def test_only_yaml_holds_lists_and_responses(tmp_path):
    resources = Resources(
        {"no": ["nope"]},
        {"zip": [r"\d{5} # x", r"\u00e9"]},
        {"city": ["Oslo: n"]},
        {"utter_faq/x": [{"text": "two\nlines", "buttons": [{"n": 1.5, "on": False, "id": "1"}]}]},
        ["faq"],
    )
    corpus, losses = round_trip(tmp_path, [Example("hi", "faq/x")], resources, "yaml")
    assert (corpus.resources, losses) == (resources, [])
    for to in ("jsonl", "csv", "conll"):
        losses = round_trip(tmp_path, [Example("hi", "faq/x")], resources, to)[1]
        assert losses[:4] == ["synonyms: no", "regexes: zip", "lookup tables: city", "responses: utter_faq/x"]


def test_a_spreadsheet_finds_no_formula_in_converted_text(tmp_path):
    found = [Example(text, "=cmd") for text in ("=1+1", "+1", "-1", "@a", " =a", "'=a", "a;=1")]
    assert round_trip(tmp_path, found, Resources(), "csv")[0].examples == found
    cells = [cell for row in csv.reader(io.StringIO((tmp_path / "a.csv").read_text())) for cell in row]
    assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))] == []
    assert '"a;=1"' in (tmp_path / "a.csv").read_text()


def test_convert_tells_what_is_lost_and_overwrites_nothing(cli, tmp_path):
    source = CASES / "readers/inline-value-role-group/input.yml"
    status, out, err = cli("data", "convert", source, "--out", "a.conll")
    assert (status, out) == (0, "")
    assert "conll cannot hold these" in err
    assert "input.yml, line 5" in err
    assert cli("data", "convert", source, "--out", "a.csv")[0] == 0
    assert read_examples(tmp_path / "a.csv") == read_examples(source)
    assert "exists already" in cli("data", "convert", "a.conll", "--out", "a.csv")[2]
    assert read_examples(tmp_path / "a.csv") == read_examples(source)
    assert cli("data", "convert", "a.conll", "--out", "a.csv", "--force")[0] == 0
    status, _, err = cli("data", "convert", CASES / "readers/media-suffix-tags/input.txt", "--to", "yaml")
    assert status == 1
    assert "without an intent" in err


def test_check_shows_counts_and_all_that_is_doubtful(cli, tmp_path):
    rows = ["hi,greet"] * 2 + ["Ciao,greet", "ciao,bye", "hm,", "to [Oslo](city),go", "hey,greet", "yo,greet"]
    write_files(tmp_path, {"a.csv": "\n".join(["text,intent", *rows]), "b.csv": "text,intent\nHEY,greet"})
    status, out, _ = cli("data", "check", "a.csv", "b.csv")
    assert status == 0
    for line in (
        "5  greet",
        "1  city",
        "a.csv, line 2: 'hi' is also at line 3",
        "a.csv, line 4: 'Ciao' is greet here, but bye at line 5",
        "b.csv, line 2: 'HEY' is also trained on, at a.csv, line 8",
        "the intent bye has 1",
        "a.csv, line 6: 'hm'",
    ):
        assert line in out
    assert "the intent greet has" not in out
    assert cli("data", "check", "a.csv", "--strict")[0] == 1


def test_check_lists_every_problem_and_fails(cli, tmp_path):
    write_files(tmp_path, {"a.csv": "text,intent\nhi,greet\n" + "a,b,c\n" * 70})
    status, _, err = cli("data", "check", "a.csv")
    assert (status, err.count("expected 2 cells")) == (1, 70)
    status, out, _ = cli("data", "check", "a.csv", "--skip-bad-rows")
    assert status == 0
    assert "Bad rows skipped (70)" in out


@pytest.mark.slow
def test_check_finds_a_regex_that_never_ends(cli, tmp_path):
    write_files(tmp_path, {"a.md": f"## intent:a\n- {'a' * 60}!\n## regex:r\n- (a|aa)+$\n"})
    status, _, err = cli("data", "check", "a.md")
    assert status == 1
    assert "line 2: The regex '(a|aa)+$' took over 1 s" in err


def test_split_puts_each_intent_and_the_lists_in_both_files(cli, tmp_path):
    whole = read_corpus(CASES / "behaviour/lookup-and-regex/train.yml")
    assert cli("data", "split", whole.name)[0] == 0
    train, test = (read_corpus(tmp_path / f"train_test_split/{name}.yml") for name in ("train", "test"))
    assert Counter(train.examples + test.examples) == Counter(whole.examples)
    assert Counter(example.intent for example in test.examples) == {"buy": 4, "track": 3, "greet": 2}
    assert train.resources == test.resources == whole.resources


labelled = st.lists(
    st.builds(
        Example,
        st.integers(0, 30).map("text {}".format),
        st.sampled_from("abcdef"),
        st.sampled_from([(), (), (Span(0, 4, "x"),), (Span(0, 4, "x", role="r"),)]),
    ),
    min_size=1,
)


@given(labelled)
def test_a_split_loses_no_label_and_shares_no_text(found):
    train, test = split_stratified(found, 0.3, seed=0)
    assert Counter(train + test) == Counter(found)
    assert {one.intent for one in train} == {one.intent for one in found}
    assert {span for one in train for span in one.entities} == {span for one in found for span in one.entities}
    assert not {one.text for one in train} & {one.text for one in test}


def test_folds_are_even_spread_rare_labels_and_keep_copies_together():
    found = [Example(f"text {n}", f"intent {min(n // 2, 6)}") for n in range(99)] + [Example("Text  98", "intent 6")]
    dealt = assign_folds(found, 5, seed=0)
    assert all(18 <= size <= 22 for size in Counter(dealt).values())
    assert all(dealt[n] != dealt[n + 1] for n in range(0, 12, 2))
    assert dealt[98] == dealt[99]


def test_validation_rows_are_taken_only_where_they_can_be_spared():
    common = [Example(f"text {n}", "common") for n in range(3000)]
    rare = [Example(f"rare {n}", f"rare {n // 10}") for n in range(500)]
    assert hold_out_spare(common[:1500])[1] == []
    valid = hold_out_spare(common + common[:1000] + rare)[1]
    assert len(valid) == 225
    assert set(valid) <= set(common[1000:])


def test_predictions_become_the_columns_that_conlleval_reads(cli, tmp_path):
    rows = json_lines((ROOT / "tests/saved/v5/diet/predictions.jsonl").read_text("utf-8"))
    gold = {"text": "-X- l'New York", "intent": None, "entities": [{"start": 6, "end": 14, "entity": "to city"}]}
    found = [{"start": 10, "end": 14, "entity": "city", "confidence_entity": 1.0}]
    path = write_jsonl(tmp_path / "mine.jsonl", [*rows, rows[0] | {"entities": found, "gold": gold}])
    status, out, _ = cli("data", "convert", path, "--to", "conll")
    assert status == 0
    assert out.endswith("\n\n_-X- O O\nl' O O\nNew B-to_city O\nYork I-to_city B-city\n")
    sentences = [[line.split(" ") for line in sentence.splitlines()] for sentence in out.split("\n\n")]
    columns = ([[line[column] for line in sentence] for sentence in sentences] for column in (1, 2))
    assert f1_score(*columns) == pytest.approx(ratio(terms(*read_predictions(path))["entity_exact"].sum(axis=0)))

    path.write_text(path.read_text() + "{cut")
    assert f"line {len(rows) + 2}: expected a reply" in cli("data", "convert", path, "--to", "conll")[2]
