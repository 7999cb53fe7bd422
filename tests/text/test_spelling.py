"""Spellings of one word, affixes, and negation."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

from dietlite.text.negation import negated, refused
from dietlite.text.spelling import NearWords, fold
from dietlite.text.tokenizer import tokenize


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


def marked_by(scope, text):
    words = [fold(token.text) for token in tokenize(text)]
    return " ".join(word for word, flag in zip(words, scope(words), strict=True) if flag)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don’t freeze my card, show it", "freeze my card"),
        ("do not ship it but call me", "ship it"),
        ("je ne veux pas annuler", "annuler"),
        ("bitte nicht stornieren", "stornieren"),
        ("no quiero pagar", "quiero pagar"),
        ("I can't freeze my card", ""),
        ("I don't know how to pay", ""),
        ("it is not working", ""),
        ("no puedo pagar", ""),
        ("no I want the blue one", ""),
    ],
)
def test_a_refusal_reaches_to_the_end_of_its_clause_and_a_complaint_is_none(text, words):
    assert marked_by(refused, text) == words


def test_a_complaint_is_negated_all_the_same():
    assert marked_by(negated, "I can't log in") == marked_by(negated, "I cannot log in") == "log in"


@given(st.text(st.characters(max_codepoint=127)))
def test_the_fast_fold_of_ascii_is_the_general_one(word):
    assert fold(word) + "e" == fold(word + "é")
