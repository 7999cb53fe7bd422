"""The CRF of `model=linear`, held to CRFsuite's own tagger."""

import shutil

import numpy as np
import pycrfsuite
import pytest
from pipelines import fitted, marked, run

from dietlite import Example, Span
from dietlite.data import corpora
from dietlite.data.privacy import Privacy
from dietlite.features.window import Window, find_vocabulary
from dietlite.pipeline import crf_tagger
from dietlite.pipeline.crf_tagger import CrfTagger
from dietlite.pipeline.doc import Doc
from dietlite.runtime.viterbi.decoder import Decoder
from dietlite.text.tags import TagSet

NO_HINTS = np.empty((0, 2), np.int64)
CITIES = ["Oslo", "Bern", "Rome", "Riga", "Graz", "Lyon"]


def test_tags_and_marginals_are_those_of_crfsuites_own_tagger(monkeypatch, tmp_path):
    class KeepingTrainer(pycrfsuite.Trainer):
        def train(self, path):
            super().train(path)
            shutil.copy(path, tmp_path / "model.crfsuite")

    monkeypatch.setattr(pycrfsuite, "Trainer", KeepingTrainer)
    monkeypatch.setattr(crf_tagger, "_logits_per_margin", lambda _: 1.0)
    demo = corpora.demo()
    tagger = CrfTagger()
    pipeline = fitted(tagger, examples=demo.train)
    theirs = pycrfsuite.Tagger()
    theirs.open(str(tmp_path / "model.crfsuite"))
    seen = sorted(map(int, theirs.labels()))
    # CRFsuite knows only the tags that it has seen, and allows any order of them, as bare tags do.
    unconstrained = Decoder(tagger.transitions[np.ix_(seen, seen)], TagSet(tuple(map(str, seen[1:])), "bare"))

    entities = 0
    for example in demo.test:
        doc = run(pipeline, example.text)
        features = Window(tagger.vocabulary).find(doc.features.words, doc.features.hints)
        items = [list(map(str, features.hashes[features.tokens == at])) for at in range(len(doc.tokens))]
        expected = theirs.tag(items)
        [tags], [marginals] = unconstrained(tagger.emissions(doc)[None, :, seen])
        assert [str(seen[tag]) for tag in tags] == expected
        assert marginals == pytest.approx([theirs.marginal(tag, at) for at, tag in enumerate(expected)], abs=1e-4)
        entities += len(doc.entities)
    assert entities > 25


def test_the_seed_alone_decides_the_weights():
    examples = corpora.demo().train[:80]
    first, other, again = (fitted(CrfTagger(seed=seed), examples=examples).find(CrfTagger).values for seed in (0, 1, 0))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_text_has_the_same_entities_alone_as_in_a_batch():
    demo = corpora.demo()
    pipeline = fitted(CrfTagger(), examples=demo.train)
    docs = [Doc(example.text) for example in demo.test]
    pipeline(docs)
    assert [doc.entities for doc in docs] == [run(pipeline, doc.text).entities for doc in docs]


def test_a_new_word_is_found_by_its_context():
    examples = [*(marked(f"fly to {city} now", city, "city") for city in CITIES), Example("hello there now")]
    doc = run(fitted(CrfTagger(), examples=examples), "fly to Quito now")
    assert [(entity.value, entity.entity) for entity in doc.entities] == [("Quito", "city")]


@pytest.mark.parametrize("is_wide", [False, True])
def test_only_a_wide_window_learns_from_far_words(is_wide, monkeypatch):
    monkeypatch.setattr(crf_tagger, "_WIDE_FROM", 0 if is_wide else 100)
    examples = [
        marked(f"{verb} it all in good {city}", city, kind)
        for verb, kind in (("leave", "origin"), ("reach", "goal"))
        for city in CITIES
    ]
    pipeline = fitted(CrfTagger(), examples=examples)
    found = [
        [one.entity for one in run(pipeline, f"{verb} it all in good Oslo").entities] for verb in ("leave", "reach")
    ]
    assert (found == [["origin"], ["goal"]]) == is_wide


def test_data_with_only_one_tag_gives_no_tagger():
    assert not fitted(CrfTagger(), examples=[Example("a", entities=(Span(0, 1, "x"),))]).find(CrfTagger)


@pytest.mark.parametrize(("secret", "other"), [("48151623", "90807060"), ("zbigniew", "zbigniex")])
def test_a_secret_word_leaves_no_affix_and_a_secret_number_only_its_shape(secret, other):
    window = Window(find_vocabulary(["call", secret], Privacy(secret=frozenset({secret}))))
    of_other, of_stranger = (window.find(["call", word], NO_HINTS).hashes for word in (other, other[::-1]))
    assert np.array_equal(of_other, of_stranger)
    assert window.if_known(secret) == ("" if secret.isdigit() else secret)
