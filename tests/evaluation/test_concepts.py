"""The concept error rate, intervals and the paired test."""

from itertools import product

import jiwer
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dietlite import Entity, Example, Intent, Prediction, Span
from dietlite.evaluation.significance import interval, p_value, ratio, terms
from dietlite.papers.concepts import align, concept_errors

sequences = st.lists(st.sampled_from("abc"), max_size=7)


@given(st.lists(st.tuples(sequences.filter(bool), sequences), min_size=1, max_size=4))
def test_the_rate_is_jiwers_word_error_rate(turns):
    examples = [
        Example("x" * 7, None, tuple(Span(at, at + 1, one) for at, one in enumerate(gold))) for gold, _ in turns
    ]
    found = [
        Prediction("", entities=tuple(Entity(at, at + 1, one, confidence=1) for at, one in enumerate(said)))
        for _, said in turns
    ]
    ours = concept_errors(examples, found)["cer"]
    theirs = jiwer.process_words(*([" ".join(turn[side]) for turn in turns] for side in (0, 1)))
    assert ours["rate"] == pytest.approx(theirs.wer)
    assert ours["deletions"] - ours["insertions"] == theirs.deletions - theirs.insertions
    assert ours["substitutions"] <= theirs.substitutions


@pytest.mark.parametrize(
    ("reference", "found", "edits"),
    [("abc", "axc", (1, 0, 0)), ("abc", "bcd", (0, 1, 1)), ("", "ab", (0, 0, 2)), ("ab", "ba", (0, 1, 1))],
)
def test_edits_by_kind(reference, found, edits):
    assert align(reference, found) == edits


def test_a_wrong_value_counts_only_with_values_and_a_turn_without_concepts_can_have_insertions():
    examples = [
        Example("to Bern", "go", (Span(3, 7, "city"),)),
        Example("NY", "go", (Span(0, 2, "city", "New York"),)),
        Example("hm", "a"),
    ]
    said = [
        Entity(0, 7, "city", "to Bern", confidence=1),
        Entity(0, 2, "city", "new york", confidence=1),
        Entity(0, 2, "a", confidence=1),
    ]
    found = [Prediction("", entities=(entity,), guess=Intent("go", 1)) for entity in said]
    errors = concept_errors(examples, found)
    assert (errors["cer"]["rate"], errors["cver"]["rate"]) == (0.5, 1)
    rates = {name: ratio(one.sum(axis=0)) for name, one in terms(examples, found).items()}
    assert [rates[name] for name in ("intent", "entity_exact", "cer")] == pytest.approx([2 / 3, 0.4, 0.5])


def accuracy(*rights):
    return np.array([[right, 1] for right in rights], float)


def test_an_interval_is_near_the_normal_one_for_many_sentences():
    spread = 1.96 * (0.8 * 0.2 / 1000) ** 0.5
    assert interval(accuracy(*[1] * 800, *[0] * 200)) == pytest.approx([0.8 - spread, 0.8 + spread], abs=0.004)


def test_the_paired_test_matches_trying_every_swap():
    first, second = np.random.default_rng(3).integers(1, 5, (2, 10, 2)).astype(float)
    swaps = np.array(list(product([False, True], repeat=10)))[:, :, None]
    gaps = abs(ratio(np.where(swaps, first, second).sum(axis=1)) - ratio(np.where(swaps, second, first).sum(axis=1)))
    assert p_value(first, second) == pytest.approx((gaps >= gaps[0] - 1e-12).mean(), abs=0.04)
    assert p_value(first, first) == 1
    assert p_value(accuracy(*[1] * 10, *[0] * 500), accuracy(*[0] * 510)) < 0.01
