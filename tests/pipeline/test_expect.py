"""`expect`, on a stored model that never learnt it."""

import pytest
from helpers import ROOT

import dietlite


@pytest.fixture(scope="module")
def model():
    return dietlite.load(ROOT / "tests/saved/v3/diet")


def test_a_batch_takes_one_list_for_all_texts_or_one_for_each(model):
    expect = model.entity_types[:1]
    asked = model.parse("4711", expect=expect)
    assert [(one.entity, one.value) for one in asked.entities] == [(expect[0], "4711")]
    assert model.parse("4711", expect=expect[0]) == asked
    assert model.parse_batch(iter(["4711"] * 2), expect=expect) == [asked, asked]
    assert model.parse_batch(["4711"] * 3, expect=[expect, [], None]) == [asked, *model.parse_batch(["4711"] * 2)]


@pytest.mark.parametrize(
    ("expect", "message"),
    [(["colour"], "not one of the model's entity types"), (7, "takes a list"), ([[]], "2 texts, but expect has 1")],
)
def test_a_wrong_expect_is_explained(model, expect, message):
    with pytest.raises(dietlite.DataError, match=message):
        model.parse_batch(["a", "b"], expect=expect)
