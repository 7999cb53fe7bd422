import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, SMALL_RUN, small_rows, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

import dietlite
from dietlite.evaluation.review.attribution import split_words, weigh_words
from dietlite.evaluation.review.explanation import Explainer
from dietlite.features.similarity import TermIndex, _count_terms


def explain(cli, *arguments):
    status, out, err = cli("explain", *arguments, "--json")
    assert status == 0, err
    return json.loads(out)


@pytest.mark.parametrize("padding", [0, 10, 100])
def test_words_that_say_the_same_share_their_weight(padding):
    def score(texts):
        return np.array([[("rain" in text or "snow" in text) - 0.25 * ("not" in text)] for text in texts])

    words, weights = weigh_words(f"rain {'la ' * padding}snow {'la ' * padding}not", score)
    found = [weight for weight in weights[:, 0] if weight]
    assert found == pytest.approx([0.5, 0.5, -0.25])
    assert len(words) <= 40


def test_contractions_stay_whole_and_unspaced_scripts_do_not():
    assert [word.text for word in split_words("can't at 3pm, 北京")] == ["can't", "at", "3pm", ",", "北", "京"]


@given(st.lists(st.text("ab é😀 ", max_size=12), max_size=6), st.text("abc ", max_size=12))
def test_the_index_gives_the_cosines_of_a_dense_matrix(texts, query):
    bags = [dict(zip(*_count_terms(text), strict=True)) for text in [query, *texts]]
    terms = list({term for bag in bags for term in bag})
    counts = np.array([[bag.get(term, 0) for term in terms] for bag in bags], float)
    vectors = counts * (np.log((len(texts) + 1) / ((counts[1:] > 0).sum(axis=0) + 1)) + 1)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    assert TermIndex(texts).similarities(query) == pytest.approx(vectors[1:] @ vectors[0], abs=1e-5)


def test_the_telling_word_weighs_most_and_the_weights_add_up(demo_run, cli):
    found = explain(cli, demo_run, "what is the wether in Quorn")
    best = found["top_intents"][0]
    assert best["name"] == found["reply"]["intent"]["name"]
    assert max(best["words"], key=lambda word: word["weight"])["word"] == "wether"
    for intent in found["top_intents"]:
        assert sum(word["weight"] for word in intent["words"]) == pytest.approx(intent["confidence"], abs=1e-3)
    assert [(word["word"], word["read_as"]) for word in found["unknown_words"]] == [
        ("wether", "weather"),
        ("Quorn", None),
    ]
    assert found["nearest_examples"][0]["intent"] == best["name"]


@pytest.mark.parametrize(
    ("text", "flags", "why"),
    [
        ("thank you", [], "did not fire: thank has"),
        ("volcanoes erupt", [], "unlike the examples of any intent"),
        ("the quick brown fox", ["--threshold", "0"], "the threshold is 0"),
        (" ", [], "the text is blank"),
    ],
)
def test_the_fallback_is_explained(text, flags, why, demo_run, cli):
    assert why in cli("explain", demo_run, text, *flags)[1]


@pytest.mark.slow
def test_examples_have_their_file_and_line_and_stay_out_of_the_model(cli):
    rows = small_rows()
    Path("more").mkdir()
    write_jsonl(Path("a.jsonl"), rows[:8])
    write_jsonl(Path("more/a.jsonl"), rows[8:])
    dietlite.fit("run", SMALL_RUN | {"dataset": "files", "dataset.train": ["a.jsonl", "more/a.jsonl"]})
    nearest = {"text": "good morning", "intent": "greet", "file": "more/a.jsonl", "line": 7, "similarity": 1}
    for path in ("run", "run/model"):
        assert explain(cli, path, "good morning")["nearest_examples"][0] == nearest
    assert "1.00  good morning  (greet, more/a.jsonl:7)" in cli("explain", "run", "good morning")[1]
    assert not any(b"good morning" in path.read_bytes() for path in Path("run/model").rglob("*.*"))

    shutil.copytree("run/model", "bare")
    assert "bare has no training examples" in cli("explain", "bare", "hi")[1]
    Path("run/training_examples.jsonl").write_text("{")
    assert "is damaged in line 1" in cli("explain", "run", "hi")[2]


@pytest.mark.parametrize("run", ["v1/diet", "v2/diet_paper", "v3/diet_finetune"])
def test_a_run_of_an_earlier_release_is_explained_without_examples(run, cli):
    found = explain(cli, ROOT / "tests/saved" / run, "hello there")
    assert found["top_intents"] and found["nearest_examples"] is None
    assert "earlier release" in found["note"]


def test_a_text_cannot_steer_the_terminal(demo_run, cli):
    status, out, _ = cli("explain", demo_run, "thanks \x1b[2J \u202e \udc80")
    assert status == 0 and not {"\x1b", "\u202e"} & set(out)


def test_an_expected_answer_is_explained_as_it_is_served(demo_run):
    model = dietlite.load(demo_run)
    assert Explainer(model)("Quorn", expect=["city"])["reply"] == model.parse("Quorn", expect=["city"]).to_dict()


def test_built_in_values_and_parts_are_shown_where_they_are_asked_for(demo_run, cli):
    text = "book a train to Bern for 3 people and what is the weather in Paris"
    _, out, _ = cli("explain", demo_run, text, "--builtin", "number", "--split")
    assert "number = 3" in out
    assert "Part: what is the weather in Paris" in out
