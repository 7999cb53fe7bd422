"""`fit` with rows in memory, `evaluate`, and what a model tells of itself."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, SMALL_RUN, small_rows, weights, write_jsonl

import dietlite

SAVED = ROOT / "tests/saved/v3"


@pytest.mark.slow
def test_rows_in_any_form_give_the_model_of_their_file():
    rows = small_rows()
    path = write_jsonl(Path("all.jsonl"), rows)
    dietlite.fit("file", SMALL_RUN | {"dataset": "files", "dataset.train": path})
    halves = [write_jsonl(Path("a, é.jsonl"), rows[:5]), write_jsonl(Path("b.jsonl"), rows[5:])]
    dietlite.fit("listed", SMALL_RUN | {"dataset": "files", "dataset.train": halves})
    dietlite.fit("examples", SMALL_RUN, train=iter(dietlite.read(path)))
    dietlite.fit("frame", SMALL_RUN, train=pd.DataFrame(rows))
    assert weights("listed") == weights("examples") == weights("frame") == weights("file")


@pytest.mark.slow
def test_rows_replace_one_split_of_a_corpus_and_a_fraction_shrinks_only_training():
    metrics = dietlite.fit("run", {**SMALL_RUN, "trainer.max_epochs": 1, "dataset.fraction": 0.25}, test=small_rows())
    assert metrics["examples"] == {"train": pytest.approx(164 / 4, abs=4), "valid": 20, "test": 16}


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"dataset.train": "a.yml"}, "Both train= and dataset.train"), ({"callbacks.mine": object()}, "with a _target_")],
)
def test_settings_that_python_cannot_mean_are_refused(settings, message):
    with pytest.raises(dietlite.ConfigError, match=message):
        dietlite.fit("run", settings, train=small_rows())


def test_evaluate_returns_what_the_command_writes(cli):
    model, data = SAVED / "diet", SAVED / "examples.yml"
    assert cli("evaluate", model, data, "--out", "report")[0] == 0
    written = json.loads(Path("report/evaluation.json").read_text())
    assert dietlite.evaluate(model, data) == written
    assert dietlite.evaluate(dietlite.load(model), dietlite.read(data))["scores"] == written["scores"]


def test_a_model_names_its_labels():
    model, examples = dietlite.load(SAVED / "diet"), dietlite.read(SAVED / "examples.yml")
    assert model.intents == sorted({example.intent for example in examples})
    assert {span.entity for example in examples for span in example.entities} <= set(model.entity_types)


def test_embeddings_are_in_order_whatever_the_batch_and_survive_an_export(cli):
    texts = ["go to Oslo", "", "hello", "hello there"]
    vectors = dietlite.load(SAVED / "diet").embed(texts)
    assert (vectors.shape, vectors.dtype) == ((4, 4), np.float32)
    assert [bool(row.any()) for row in vectors] == [True, False, True, True]
    cli("export", SAVED / "diet", "--out", "exported")
    exported = dietlite.load("exported")
    assert np.concatenate([exported.embed([text]) for text in texts]) == pytest.approx(vectors, abs=1e-6)
    assert exported.embed([]).shape == (0, 4)
