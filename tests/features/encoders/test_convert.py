import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import TINY, assert_answers_as_recorded, overrides
from pipelines import featurize

import dietlite
from dietlite import DataError, ModelError
from dietlite.data import corpora
from dietlite.features.encoders.convert import Precomputed
from dietlite.pipeline.featurizer import Featurizer

DEMO = [example.text for examples in vars(corpora.demo()).values() for example in examples]


def write_vectors(all_texts, width=512, **changes):
    """Made-up vectors in the shape of ConveRT's."""
    random, words = np.random.default_rng(0), sum(len(text.split()) for text in all_texts)
    sentences = random.random((len(all_texts), 2 * width))
    arrays = {"texts": all_texts, "sentences": sentences, "words": random.random((words, width))} | changes
    np.savez("convert.npz", **{name: array for name, array in arrays.items() if array is not None})
    return arrays


class Lengths:
    name, revision, width = "lengths", "1", 2

    def encode(self, texts, tokens):
        return [([[len(token.text)] for token in row], [len(row), 1]) for row in tokens]


def test_word_vectors_are_tiled_and_the_sentence_vector_feeds_cls():
    arrays = write_vectors(["hi", " it's  3pm"])
    [sentence] = featurize(Featurizer(encoder=Precomputed(Path("convert.npz"))), [" it's  3pm"])
    words = arrays["words"][[1, 1, 1, 2, 2]]
    np.testing.assert_allclose(sentence.word_vectors, np.hstack([words, words]), rtol=1e-6)
    np.testing.assert_allclose(sentence.sentence_vector, arrays["sentences"][1], rtol=1e-6)


@pytest.mark.slow
def test_a_run_trains_on_supplied_vectors_and_parses_the_texts_that_have_some(cli):
    write_vectors(DEMO)
    metrics = dietlite.fit("run", {**TINY, "features": "sparse+convert", "features.convert": "convert.npz"})
    assert metrics["features"] == ["sparse", "ConveRT"]
    assert cli("bundle", "run", "--out", "bundled")[0] == 0
    assert "has no vectors for these texts" in cli("predict", "run", "something new")[2]
    write_vectors(["something new"])
    assert cli("predict", "run", "something new")[0] == 0
    assert_answers_as_recorded(dietlite.load("bundled"), Path("run"))


def test_a_test_text_without_vectors_stops_the_run_before_it_starts(cli):
    write_vectors(DEMO[:-1], width=2)
    status, _, err = cli("train", "features=convert", "features.convert=convert.npz", "hydra.run.dir=run")
    assert (status, Path("run").exists()) == (1, False)
    assert repr(DEMO[-1]) in err


@pytest.mark.slow
def test_without_vectors_the_error_explains_and_points_to_minilm(cli):
    status, _, err = cli("train", "features=convert", *overrides(TINY))
    assert status == 1
    assert all(words in err for words in ("withdrew", "features.convert=", "minilm"))


@pytest.mark.slow
def test_vectors_that_no_feature_uses_are_a_warning(caplog):
    dietlite.fit("run", {**TINY, "features.convert": "convert.npz"})
    assert "features.convert is not used" in caplog.text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"words": None}, "words is not a file in the archive"),
        ({"words": np.zeros((3, 2))}, "1 texts of 2 words between spaces, but 1 sentence vectors and 3 word"),
        ({"words": np.zeros((2, 3))}, r"Found \(2, 3\) and \(4,\)"),
        ({"words": np.full((2, 2), np.nan)}, "not finite"),
        ({"texts": np.array(["a b"], object)}, "Object arrays cannot be loaded"),
        ({"sentences": np.zeros(4)}, r"holds .*float64 \[4\]"),
    ],
)
def test_malformed_vectors_are_refused(changes, message):
    write_vectors(["a b"], width=2, **changes)
    with pytest.raises(DataError, match=message):
        featurize(Featurizer(encoder=Precomputed(Path("convert.npz"))), ["a b"])


@pytest.mark.slow
@pytest.mark.parametrize("choice", [["features=convert", "features.convert"], ["features=bert", "features.encoder"]])
def test_a_users_own_encoder_trains_under_its_own_name_and_is_passed_again_to_load(choice, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(encoder=lambda: Lengths()))
    status, out, _ = cli(
        "train", choice[0], choice[1] + "={_target_:mine.encoder}", "hydra.run.dir=run", *overrides(TINY)
    )
    assert status == 0
    assert out.startswith("demo with lengths:")
    assert_answers_as_recorded(dietlite.load("run", encoder=Lengths()), Path("run"))
    with pytest.raises(ModelError, match=r"dietlite\.load\(path, encoder="):
        dietlite.load("run")
    monkeypatch.setattr(Lengths, "revision", "2")
    with pytest.raises(ModelError, match="trained with lengths at revision 1"):
        dietlite.load("run", encoder=Lengths())
