"""Spellings of one word, affixes, and negation."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from dietlite.text.spelling import NearWords, fold


@pytest.mark.parametrize(
    "spellings",
    [
        ("Málaga", "malaga", "MÁLAGA", unicodedata.normalize("NFD", "Málaga")),
        ("İzmir", "izmir", "IZMIR", "ızmır"),
        ("Straße", "STRASSE"),
        ("Łódź", "lodz"),
        ("isn't", "isn’t", "isn´t", "isn`t"),
        ("καλημέρα", "ΚΑΛΗΜΕΡΑ"),
        ("مَرْحَبًا", "مرحبا"),
    ],
)
def test_spellings_of_one_word_fold_alike(spellings):
    assert len(set(map(fold, spellings))) == 1


@pytest.mark.parametrize("words", [("कल", "काल"), ("は", "ば"), ("ไม่", "ไม้")])
def test_marks_that_are_never_left_out_keep_words_apart(words):
    assert fold(words[0]) != fold(words[1])


@given(st.sets(st.text("abc", min_size=1, max_size=5)), st.text("abc", min_size=1, max_size=5))
def test_the_search_for_near_words_is_that_of_comparing_all(words, typed):
    distances = [(OSA.distance(typed, word), word) for word in words if word[0] == typed[0]]
    assert NearWords(words).find(typed, most_edits=2) == sorted(pair for pair in distances if pair[0] <= 2)


@given(st.text(st.characters(max_codepoint=127)))
def test_the_fast_fold_of_ascii_is_the_general_one(word):
    assert fold(word) + "e" == fold(word + "é")
