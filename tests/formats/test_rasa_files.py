"""Rasa's YAML and JSON, and whole projects."""

import json
import time

import pytest
from helpers import write_files

from dietlite import DataError, Example, Span, limits
from dietlite.corpus import Extraction, Resources
from dietlite.data.corpora import files
from dietlite.formats import decoding, inspect, read_corpus, read_examples

NLU = "nlu:\n- intent: greet\n  examples: |\n    - hello\n"
LISTS = {"synonyms": {"NYC": ["big apple"]}, "regexes": {"zip": [r"\d{5}"]}, "lookups": {"city": ["Oslo", "Cape Town"]}}


def read(tmp_path, content, name="a.yml", **options):
    return inspect(write_files(tmp_path, {name: content}) / name, **options)


def test_a_project_gives_its_data_responses_and_config_and_nothing_else(tmp_path):
    project = {
        "data/nlu/b.yml": "nlu:\n- intent: faq/hours\n  examples: |\n    - when\n",
        "data/a.yml": NLU,
        "data/stories.yml": "stories:\n- story: s\n  steps:\n  - intent: greet\n    user: |\n      hi\n",
        "data/README.md": "Notes\n",
        "data/.hidden.yml": NLU,
        "tests/test_nlu.yml": NLU,
        "endpoints.yml": "nlu:\n  url: somewhere\n",
        "domain.yml": "intents: []\nresponses:\n  utter_faq/hours:\n  - text: 9\n    custom: {n: 1, on: true, x: no}",
        "config.yml": (
            "pipeline:\n- name: DIETClassifier\n  epochs: 9\n- name: RegexEntityExtractor\n  use_regexes: False\n"
            "- name: FallbackClassifier\n  threshold: .7\npolicies: null\n"
        ),
    }
    (write_files(tmp_path, project) / "data/loop").symlink_to(tmp_path / "data")
    corpus = read_corpus(tmp_path)
    assert corpus.examples == [Example("hello", "greet"), Example("when", "faq/hours")]
    assert corpus.resources == Resources(
        responses={"utter_faq/hours": [{"text": "9", "custom": {"n": 1, "on": True, "x": "no"}}]},
        retrieval_intents=["faq"],
        threshold=0.7,
        ambiguity_threshold=0.1,
        extraction=Extraction(regexes=False),
    )
    unread = "\n".join(corpus.describe_unread())
    assert all(name in unread for name in ("DIETClassifier", "stories.yml", "README.md", "tests"))
    assert "FallbackClassifier" not in unread


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.yml",
            f"{NLU}- synonym: NYC\n  examples: |\n    - big apple\n- regex: zip\n  examples: |\n    - \\d{{5}}\n"
            "- lookup: city\n  examples:\n  - Oslo\n- lookup: city\n  examples: |\n    -Cape Town\n",
        ),
        (
            "a.md",
            "## intent:greet\n- hello\n## synonym:NYC\n- big apple\n## regex:zip\n- \\d{5}\n## lookup:city\nc.txt\n",
        ),
        (
            "a.json",
            json.dumps(
                {
                    "rasa_nlu_data": {
                        "common_examples": [{"text": "hello", "intent": "greet"}],
                        "entity_synonyms": [{"value": "NYC", "synonyms": ["big apple"]}],
                        "regex_features": [{"name": "zip", "pattern": r"\d{5}"}],
                        "lookup_tables": [{"name": "city", "elements": "c.txt"}],
                    }
                }
            ),
        ),
    ],
)
def test_each_of_rasas_formats_gives_its_lists(name, content, tmp_path):
    write_files(tmp_path, {"c.txt": "Oslo\r\n\r\nCape Town\r\n"})
    corpus = read(tmp_path, content, name)
    assert (corpus.errors, corpus.examples, corpus.resources) == ([], [Example("hello", "greet")], Resources(**LISTS))


@pytest.mark.parametrize("written", ["secret", "../../secret", "{outside}/secret", "link", "up/secret", ".env", "a\0b"])
@pytest.mark.parametrize("named", ["bot", "bot/data", "bot/data/a.md"])
def test_a_lookup_cannot_pull_in_a_file_from_elsewhere(written, named, tmp_path):
    markdown = f"## intent:a\n- hi\n## lookup:x\n{written.format(outside=tmp_path)}\n## lookup:y\nlists/y.txt\n"
    files = {"secret": "word", "bot/.env": "word", "bot/config.yml": "", "bot/lists/y.txt": "Oslo"}
    write_files(tmp_path, files | {"bot/data/a.md": markdown})
    (tmp_path / "bot/link").symlink_to(tmp_path / "secret")
    (tmp_path / "bot/up").symlink_to(tmp_path)
    corpus = inspect(tmp_path / named)
    assert corpus.resources.lookups == {"y": ["Oslo"]}
    assert "the lookup x is not used" in corpus.warnings[0]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (NLU.replace("hello", r"caf\u00e9 \ud83d\ude00"), ["café 😀"]),
        (NLU.replace("hello", r"é \u00e9"), [r"é \u00e9"]),
        (NLU.replace("hello", "a\u2028b # c: 'd'"), ["a\u2028b # c: 'd'"]),
        (f"{NLU}---\n{NLU}{NLU}", ["hello"] * 3),
        ("nlu:\n- &a\n  intent: a\n  examples: |\n    # note\n    - hi\n- <<: *a\n  intent: b\n", ["hi", "hi"]),
    ],
)
def test_yaml_keeps_text_as_rasa_does(content, texts, tmp_path):
    corpus = read(tmp_path, content)
    assert (corpus.errors, [example.text for example in corpus.examples]) == ([], texts)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yml", f"{NLU}  intent: bye\n  examples: |\n    - bye\n", "line 5: 'intent' is here twice"),
        ("a.yml", NLU.replace("|", ">") + "    - hi\n", "line 3: these examples run together"),
        ("a.yml", NLU.replace("nlu", "NLU"), "line 1: expected examples under 'nlu:'"),
        ("a.yml", NLU.replace("  examples", "\texamples"), "line 3: this is not YAML"),
        ("a.yml", f"{NLU}    - a\x07b\n", "line 5: YAML cannot hold the control character"),
        ("a.yml", f"{NLU}- regex: r\n  examples: |\n    - a(\n", "line 7: 'a(' is not a regular expression"),
        ("a.yml", "stories:\n- story: s\n", "holds no examples"),
        ("a.json", '{"rasa_nlu_data": {"common_examples": [\n{"text": "a"},\n{"txt": "b"}]}}', "line 3: expected an"),
        ("a.json", '[{"text": "a"},\n{"text": "b",}]', "line 2: this is not JSON"),
        ("a.jsonl", '// note\n{"text": "a"}', "JSON has no comments"),
        ("a.yml", NLU.replace(": greet", ":\xa0greet"), "no-break spaces"),
        ("a.json", '[\n{"text": "a", "text": "b"}]', "line 2: this object has a key twice"),
        ("a.xls", "", "not in a known format"),
    ],
)
def test_a_fault_is_named_with_its_line(name, content, message, tmp_path):
    assert message in read(tmp_path, content, name).errors[0]


def test_what_rasa_only_warns_of_is_a_warning(tmp_path):
    corpus = read(tmp_path, f"{NLU}    no dash\n    -\n- intent: bye\n- intent: thank\n  examples: |\n")
    assert (corpus.errors, corpus.examples) == ([], [Example("hello", "greet")])
    assert [warning.partition(", ")[2] for warning in corpus.warnings] == [
        "line 5: 'no dash' is skipped, since it does not begin with a dash, '- '",
        "line 6: an empty example of greet is left out",
        "line 7: the intent bye has no examples",
        "line 8: the intent thank has no examples",
    ]


def test_a_hash_in_a_plain_list_is_text_before_a_word_and_else_a_comment(tmp_path):
    corpus = read(tmp_path, "nlu:\n- intent: a\n  examples:\n  - é😀 #5 now\n  - hi # checked\n  - 'a #b' # c\n")
    assert [example.text for example in corpus.examples] == ["é😀 #5 now", "hi", "a #b"]
    assert ["line 4" in corpus.warnings[0], "line 5" in corpus.warnings[1], len(corpus.warnings)] == [True, True, 2]


def test_markup_that_nearly_is_one_gets_a_warning(tmp_path):
    corpus = read(tmp_path, f"{NLU}    - to [Oslo] (city)\n    - to [Oslo](city\n    - a [sic] b\n")
    assert [warning.split(":")[0][-6:] for warning in corpus.warnings] == ["line 5", "line 6"]


def test_the_problems_of_all_files_come_at_once_and_only_rows_can_be_skipped(tmp_path):
    write_files(tmp_path, {"a.yml": f"{NLU}    - [x]{{\n    - [ ](y)\n", "b.csv": "text,intent\na,b,c\nhi,greet\n"})
    with pytest.raises(DataError, match=r"(?s)a\.yml, line 5.*a\.yml, line 6.*b\.csv, line 2"):
        read_corpus(tmp_path)
    corpus = read_corpus(tmp_path, skip_bad_rows=True)
    assert (len(corpus.examples), len(corpus.skipped)) == (2, 3)
    write_files(tmp_path, {"c.yml": NLU.replace("examples", "exampels")})
    with pytest.raises(DataError, match="exampels"):
        read_corpus(tmp_path, skip_bad_rows=True)


LAUGHS = "a0: &a0 [ha]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yml", LAUGHS, "aliases stand for more than"),
        ("a.yml", "responses: &a [*a]", "no finished anchor"),
        ("a.yml", "nlu: " + "[" * 100_000, "nested deeper"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.jsonl", "[" * 100_000, "nested too deeply"),
        ("a.yml", NLU.replace("hello", "a" * (limits.TEXT_CHARACTERS + 1)), "over the limit"),
        ("a.yml", NLU.replace("hello", "[a](b) " * 100_000), "over the limit"),
        ("a.yml", f"{NLU}- regex: r\n  examples: |\n    - ((a{{999}}|b){{999}}){{999}}\n", "repeats are written out"),
        ("a.md", "<!--" * 200_000, "expected '- an example'"),
    ],
    ids=range(9),
)
def test_past_a_limit_comes_a_quick_refusal(name, content, message, tmp_path):
    started = time.process_time()
    (error,) = read(tmp_path, content, name).errors
    assert message in error
    assert len(error) < 500
    assert time.process_time() - started < 5


def test_a_file_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "FILE_BYTES", 10)
    assert "larger than the limit" in read(tmp_path, NLU).errors[0]


def test_massive_is_aligned_to_its_plain_text_and_brings_its_splits(tmp_path):
    rows = [
        {
            "partition": "train",
            "intent": "wake",
            "utt": "明早六点喊我",
            "annot_utt": "[date : 明] 早 [time : 六点] 喊我",
        },
        {"partition": "test", "intent": "wake", "utt": "up at 6:30", "annot_utt": "up at [time : 6:30]"},
    ]
    path = write_files(tmp_path, {"zh.jsonl": "\n".join(map(json.dumps, rows))}) / "zh.jsonl"
    splits = files(path)
    assert splits.train == [Example("明早六点喊我", "wake", (Span(0, 1, "date", "明"), Span(2, 4, "time", "六点")))]
    assert splits.test == files(path, test=path).test == [Example("up at 6:30", "wake", (Span(6, 10, "time", "6:30"),))]
    path.write_text(json.dumps(rows[1] | {"utt": "up at 7:30"}))
    with pytest.raises(DataError, match="does not spell"):
        read_examples(path)


def test_a_folder_of_train_and_test_files_keeps_them_apart(tmp_path):
    write_files(tmp_path, {f"{name}.csv": f"text,intent\n{name},a\n" for name in ("train", "dev_FR", "test")})
    splits = files(tmp_path)
    assert [part[0].text for part in (splits.train, splits.valid, splits.test)] == ["train", "dev_FR", "test"]
    write_files(tmp_path, {"more.csv": "text,intent\nmore,a\n"})
    assert [example.text for example in files(tmp_path).train] == ["more", "train"]
    assert files(tmp_path).test == splits.test


@pytest.mark.parametrize(
    ("names", "held_out", "is_told"),
    [
        (["nlu.yml", "test.yml"], ["test.yml"], True),
        (["sets/bot_train.yml", "sets/bot_test.yml"], ["sets/bot_test.yml"], False),
        (["train.yml", "more.yml", "old/TestData.yml"], ["old/TestData.yml"], True),
        (["cars.yml", "test_drive.yml"], [], True),
        (["data/nlu.yml", "data/test.yml", "domain.yml"], [], True),
        (["latest.yml", "device.yml"], [], False),
    ],
)
def test_a_test_file_never_joins_training_unannounced(names, held_out, is_told, tmp_path):
    write_files(tmp_path, {name: "" if name == "domain.yml" else NLU.replace("hello", name) for name in names})
    assert [example.text for example in files(tmp_path).test] == held_out
    assert bool(inspect(tmp_path).warnings) == is_told
