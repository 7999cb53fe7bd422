"""Hints, cuts and made-up texts: what training adds to the plain examples."""

import re
from random import Random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pipelines import featurize
from torch.testing import assert_close

from dietlite import Example, Span
from dietlite.corpus import Resources
from dietlite.data.augmentation.noise import gibberish, restyled
from dietlite.data.pieces import in_pieces
from dietlite.features.hints import _SHAPES, Hints
from dietlite.features.patterns import Lookup, Patterns, to_phrases
from dietlite.models.batching.batch import Batch
from dietlite.models.embedder import HintTable
from dietlite.pipeline.featurizer import Featurizer
from dietlite.text.tokenizer import tokenize

phrases = st.lists(st.sampled_from(["a", "b", "ab", "A"]), min_size=1, max_size=3).map(" ".join)


@given(st.lists(phrases, min_size=1), st.lists(phrases).map(" ".join), st.booleans())
def test_a_lookup_matches_as_an_alternation_of_its_phrases_would(entries, text, ignore_case):
    slow = re.compile(rf"\b({'|'.join(sorted(entries, key=len, reverse=True))})\b", re.IGNORECASE * ignore_case)
    table = Lookup(entries, ignore_case)
    tokens = tokenize(text)
    found = table.find(tokens, [table.fold(token.text) for token in tokens])
    assert list(found) == [match.span() for match in slow.finditer(text)]


def test_lookups_follow_tokens_in_any_script_and_regexes_heed_case():
    patterns = Patterns({"id": [r"[A-Z]\d", "z*"]}, {"city": to_phrases(["St. Ives", "成都", "c++"])})
    text = "st.ives去成都 C++ a1 B2"
    assert [text[one.start : one.end] for one in patterns.find(text, tokenize(text))] == [
        "B2",
        "st.ives",
        "成都",
        "C++",
    ]


@pytest.mark.parametrize(
    ("text", "shapes"),
    [
        ("to oslo", []),
        ("To Oslo by SAS iPad", [(0, "opening capital"), (1, "capital"), (3, "capitals"), (4, "mixed case")]),
        ("TO OSLO", []),
        ("3pm !", [(0, "digits"), (1, "glued"), (2, "sign")]),
    ],
)
def test_shapes(text, shapes):
    found = Hints(True, Patterns({}, {}), []).find(text, tokenize(text))
    assert [(index, _SHAPES[hint]) for index, hint in found] == shapes


def test_the_hint_table_sums_each_tokens_rows():
    featurizer = Featurizer(shows_shapes=True, shows_patterns=True)
    resources = Resources(lookups={"city": ["cape town"]})
    sentences = featurize(featurizer, ["no", "to Cape Town*", "cape town"], resources=resources)
    table = HintTable(featurizer.sizes.hints_size, 3, 0.5).eval()
    table.weight.data.normal_()
    rows = [one.hints[one.hints[:, 0] == at, 1] for one in sentences for at in range(len(one.tokens))]
    assert [len(row) for row in rows] == [0, 0, 3, 3, 2, 2, 2]
    assert_close(table(Batch.of(sentences)), torch.stack([table.weight[row].sum(0) for row in rows]))


def said(example):
    return [(example.text[span.start : span.end].lower(), span.entity) for span in example.entities]


@given(st.text("aİß .?成", min_size=0, max_size=6), st.text("aİ .!", max_size=4), st.text("a .?", max_size=4))
def test_a_restyled_copy_keeps_its_entities(before, inside, after):
    example = Example(f"{before}x{inside}{after}", "a", (Span(len(before), len(before) + 1 + len(inside), "e"),))
    assert all(said(copy) == said(example) for copy in restyled([example], 20, Random(0)))


@pytest.mark.parametrize("texts", [["?"], ["a", "1"], ["你好", "再见"], ["good morning", "see you"]])
def test_gibberish_is_never_an_example(texts):
    made_up = gibberish([Example(text, text) for text in texts], 200, Random(0))
    assert len(made_up) > 150
    assert not {example.text for example in made_up} & set(texts)


def test_a_long_example_becomes_short_ones_with_the_same_entities():
    long = Example("to New York " * 600, "go", tuple(Span(12 * n + 3, 12 * n + 11, "city") for n in range(600)))
    pieces = list(in_pieces(long))
    assert "".join(piece.text for piece in pieces) == long.text
    assert [pair for piece in pieces for pair in said(piece)] == said(long)
    assert max(len(tokenize(piece.text)) for piece in pieces) <= 128
