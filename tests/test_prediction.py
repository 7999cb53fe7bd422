import json
import os
import shutil
import subprocess
import sys

import pandas
import pytest
from helpers import ROOT, json_lines, sign_again
from hypothesis import given, settings
from hypothesis import strategies as st

import dietlite
from dietlite.storage.saved_model import FORMAT_VERSION

PREDICT = [sys.executable, "-c", "from dietlite.cli import main; main()", "predict"]


@pytest.fixture(scope="module")
def model(demo_run):
    return dietlite.load(demo_run)


@pytest.fixture
def copy(demo_run, tmp_path):
    return shutil.copytree(demo_run / "model", tmp_path / "copy")


def test_a_reply_has_rasas_shape_and_offsets_in_the_text_as_given(model):
    reply = model.parse("  👋 book a train to  Bern! ").to_dict()
    assert list(reply) == ["text", "intent", "intent_ranking", "entities"]
    assert reply["intent"] == reply["intent_ranking"][0]
    assert reply["intent"]["name"] == "book_train"
    confidences = [intent["confidence"] for intent in reply["intent_ranking"]]
    assert confidences == sorted(confidences, reverse=True)
    assert 0.95 < sum(confidences) < 1.0001  # the demo has ten intents; the rest is the chance of nonsense
    (entity,) = reply["entities"]
    assert 0.5 < entity.pop("confidence_entity") <= 1
    assert entity == {"entity": "city", "start": 21, "end": 25, "value": "Bern"}


def test_the_command_repeats_the_runs_own_test(demo_run, cli, tmp_path):
    rows = json_lines((demo_run / "predictions.jsonl").read_text())
    (tmp_path / "texts").write_text("".join(row.pop("gold")["text"] + "\n" for row in rows))
    status, out, err = cli("predict", demo_run, "--input", "texts", "--threshold", 0)
    assert (status, json_lines(out), err) == (0, rows, "")


@settings(max_examples=25)
@given(st.lists(st.text(st.characters(exclude_categories=())) | st.just("play jazz in the kitchen"), max_size=5))
def test_any_text_gets_an_answer_that_does_not_depend_on_its_batch(model, texts):
    predictions = model.parse_batch(texts)
    assert predictions == [model.parse(text) for text in texts]
    assert [prediction.text for prediction in predictions] == texts
    assert all(one.text[span.start : span.end] == span.value for one in predictions for span in one.entities)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_each_line_gets_one_reply_in_order(encoding, demo_run, cli, tmp_path):
    lines = ["hello", "", " a\u2028b\x0c\x00 ", "成都 🎶"]
    (tmp_path / "texts").write_bytes("\r\n".join(lines).encode(encoding))
    replies = json_lines(cli("predict", demo_run, "--input", "texts", "first \udcff")[1])
    assert [reply["text"] for reply in replies] == ["first \udcff", *lines]
    assert replies[2]["intent"] == {"name": None, "confidence": 0.0}


def test_a_pipe_gets_each_reply_before_the_next_line(demo_run):
    with subprocess.Popen([*PREDICT, demo_run, "--input", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        for text, intent in ((b"thank you\n", "thank"), (b"goodbye\n", "goodbye")):
            job.stdin.write(text)
            job.stdin.flush()
            assert json.loads(job.stdout.readline())["intent"]["name"] == intent
    assert job.returncode == 0


def test_predicting_imports_neither_torch_nor_lightning_nor_hydra(demo_run):
    code = (
        "import sys, dietlite; dietlite.load(sys.argv[1]).parse('hi');"
        "print({'hydra', 'pytorch_lightning', 'torch', 'transformers'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code, demo_run], text=True) == "set()\n"


def test_a_line_that_cannot_be_parsed_is_named_after_the_replies_before_it(demo_run, cli, tmp_path):
    for bad, message in ((b"a " * 3000, "texts, line 3: The text"), (b"\xff", "texts, line 3: this is not UTF-8")):
        (tmp_path / "texts").write_bytes(b"hi\nho\n" + bad + b"\nhe\n")
        status, out, err = cli("predict", demo_run, "--input", "texts")
        assert (status, [reply["text"] for reply in json_lines(out)]) == (1, ["hi", "ho"])
        assert message in err


def test_many_texts_get_the_answers_that_each_gets_alone(model, demo_run):
    texts = [row["text"] for row in json_lines((demo_run / "predictions.jsonl").read_text())]
    assert model.parse_batch(texts * 5) == [model.parse(text) for text in texts] * 5


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_shell_that_outlives_a_bad_text(demo_run):
    keyboard, terminal = os.openpty()
    with subprocess.Popen([*PREDICT, demo_run], stdin=terminal, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        os.write(keyboard, b"!" * 2100 + b"\n\nthank you\n\x04")
        out, err = job.communicate(timeout=60)
    os.close(keyboard), os.close(terminal)
    assert (job.returncode, json.loads(out)["intent"]["name"]) == (0, "thank")
    assert b"the limit is 2048" in err


def test_bad_arguments_get_a_clear_error(model, demo_run, cli):
    with pytest.raises(TypeError, match="use parse"):
        model.parse_batch("hello")
    with pytest.raises(TypeError, match="must be a str"):
        model.parse(None)
    for arguments, message in (
        (["nowhere", "hi"], "nowhere does not exist"),
        ([".", "hi"], "has no manifest.json"),
        ([demo_run, "--input", "lost.txt"], "lost.txt"),
        ([demo_run, "a " * 3000], "3000 tokens, and the limit is 2048"),
    ):
        status, out, err = cli("predict", *arguments)
        assert (status, out) == (1, "")
        assert message in err


@pytest.mark.parametrize("name", ["manifest.json", "components/speller.json", "weights.safetensors"])
def test_a_cut_off_file_is_reported(name, copy):
    (copy / name).write_bytes((copy / name).read_bytes()[:-20])
    with pytest.raises(dietlite.ModelError, match="is damaged"):
        dietlite.load(copy)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": FORMAT_VERSION + 1}, "Upgrade dietlite"),
        ({"components": ["os:system"]}, "has no component"),
        ({"intents": ["one"]}, "does not describe its weights"),
        ({"components": ["diet"]}, "has no featurizer"),
        ({"sha256": {}}, "is damaged"),
    ],
)
def test_a_manifest_that_does_not_fit_is_reported(change, message, copy):
    sign_again(copy, **change)
    with pytest.raises(dietlite.ModelError, match=message):
        dietlite.load(copy)


def test_no_flipped_bit_of_the_manifest_changes_a_reply(tmp_path):
    folder = shutil.copytree(ROOT / f"tests/saved/v{FORMAT_VERSION}/diet/model", tmp_path / "model")
    manifest = (folder / "manifest.json").read_bytes()
    for index in range(0, len(manifest), 5):
        flipped = bytearray(manifest)
        flipped[index] ^= 1 << index % 7
        (folder / "manifest.json").write_bytes(flipped)
        with pytest.raises(dietlite.ModelError):
            dietlite.load(folder)


def test_a_table_is_not_taken_for_its_column_names(model):
    frame = pandas.DataFrame({"text": ["hello", "goodbye"]})
    for method in (model.parse_batch, model.embed):
        for table in (frame, frame.to_dict("list")):
            with pytest.raises(TypeError, match="Pass a column"):
                method(table)
        assert len(method(frame["text"])) == 2


def test_a_model_holds_only_json_and_safetensors(copy):
    assert {path.suffix for path in copy.rglob("*.*")} == {".json", ".safetensors"}
