import unicodedata
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dietlite.text.tokenizer import normalize, tokenize

any_text = st.text(st.characters(exclude_categories=()))


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Hi, there!", "Hi , there !"),
        ("jusqu’à l'hôtel", "jusqu ’ à l ' hôtel"),
        ("Hull's ferry...", "Hull ' s ferry . . ."),
        ("50€ or $19.99 at 3pm", "50 € or $ 19 . 99 at 3 pm"),
        ("Riga/Tartu", "Riga / Tartu"),
        ("1\u202f200\xa0€", "1 200 €"),
        ("Ni\u0302mes", "Ni\u0302mes"),
        ("ok👍🏽👨‍👩‍👧🇫🇷🇩🇪", "ok 👍🏽 👨‍👩‍👧 🇫🇷 🇩🇪"),
        ("21\ufe0f\u20e3", "2 1\ufe0f\u20e3"),
        ("去成都的2张iPhone", "去 成 都 的 2 张 iPhone"),
        ("𠮷田屋でラーメン", "𠮷 田 屋 で ラ ー メ ン"),
        ("ไปที่", "ไ ป ที่"),
        ("서울에서", "서 울 에 서"),
        ("नमस्ते दुनिया", "नमस्ते दुनिया"),
        ("می\u200cروم", "می\u200cروم"),
        ("a\u200bb\x00c\ufeff", "a b c"),
        ("a\ud800b", "a \ud800 b"),
        (" \t\n", ""),
    ],
)
def test_cuts_wherever_an_entity_might_end(text, tokens):
    assert [token.text for token in tokenize(text)] == tokens.split()


@given(any_text)
def test_offsets_are_exact_and_in_order(text):
    tokens = tokenize(text)
    assert all(token.text and text[token.start : token.end] == token.text for token in tokens)
    assert all(left.end <= right.start for left, right in pairwise(tokens))


@given(any_text)
def test_only_invisible_characters_are_left_out(text):
    covered = {index for token in tokenize(text) for index in range(token.start, token.end)}
    left_out = {unicodedata.category(char) for index, char in enumerate(text) if index not in covered}
    assert left_out <= {"Zs", "Zl", "Zp", "Cc", "Cf"}


@given(any_text, any_text)
def test_a_space_always_separates(left, right):
    apart = [token.text for token in tokenize(left) + tokenize(right)]
    assert [token.text for token in tokenize(f"{left} {right}")] == apart


@pytest.mark.parametrize(
    ("one", "other"), [("Ni\u0302mes", "nîmes"), ("２", "2"), ("’", "'"), ("ho\xadtel", "HOTEL"), ("❤\ufe0f", "❤")]
)
def test_spellings_of_one_word_are_looked_up_alike(one, other):
    assert normalize(one) == normalize(other)


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_is_cut_as_any_other_text(text):
    assert tokenize(text) == tokenize(f"{text} é")[:-1]
