"""Unknown words are read as the known words that were meant."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pipelines import fitted, run

from dietlite import Example
from dietlite.features.patterns import Patterns, to_phrases
from dietlite.pipeline.featurizer import _respelt_text
from dietlite.pipeline.speller import Speller
from dietlite.pipeline.tokenizer import Tokenizer
from dietlite.text.tokenizer import tokenize

EXAMPLES = (
    "I can't pay the charge",
    "I don't want it, I don't",
    "dont transfer money to the account",
    "it wont work at l'hôtel",
    "sí, si quieres",
    "hayır",
    "the last card of Mario",
)
PIPELINE = fitted(Tokenizer(hides_stray_marks=False), Speller(), examples=[Example(text) for text in EXAMPLES])


def respelt(text):
    return _respelt_text(run(PIPELINE, text))[0]


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("Trasnfer mony to teh acount", "Transfer money to the account"),
        ("PYA the carddd", "PAY the card"),
        ("I cant, I cannot, I can´t", "I can't, I can't, I can't"),
        ("dont", "don't"),  # the commoner of the two
        ("it won't", "it wont"),
        ("l’hotel", "l'hôtel"),
        ("HAYIR", "hayır"),
    ],
)
def test_a_misspelling_is_read_as_the_examples_spell_it(typed, read):
    assert respelt(typed) == read


@pytest.mark.parametrize("text", ["sí si", "lost cart", "change", "pay Maria", "zebra 1234 🙂"])
def test_known_words_other_words_and_names_stay(text):
    assert respelt(text) == text


@pytest.mark.slow
@given(st.lists(st.sampled_from([*"'’ ,1é", "cant", "cannot", "won't", "dont", "PYA", "hotel", "l", "ʼ"])).map("".join))
def test_offsets_stay_in_order_and_cover_what_was_typed(text):
    typed = tokenize(text)
    doc = run(PIPELINE, text)
    tokens = doc.tokens
    edges = [edge for token in tokens for edge in (token.start, token.end)]
    assert edges == sorted(edges)
    assert "".join(text[token.start : token.end] for token in tokens) == "".join(token.text for token in typed)
    written, moved = _respelt_text(doc)
    assert [written[token.start : token.end] for token in moved] == [token.text for token in tokens]


@pytest.mark.parametrize(("loose", "found"), [(True, ["MALAGA", "Sams Diner", "sam´s diner"]), (False, [])])
def test_a_loose_lookup_table_heeds_neither_accents_nor_apostrophes(loose, found):
    text = "MALAGA, Sams Diner, sam´s diner"
    patterns = Patterns({}, {"place": to_phrases(["Málaga", "Sam's Diner"])}, loose=loose)
    assert [text[span.start : span.end] for span in patterns.find(text, tokenize(text))] == found


@pytest.mark.parametrize(("typed", "read"), [("contact", "contact"), ("contarct", "contract"), ("iceland", "iceland")])
def test_a_real_word_is_no_typo(typed, read):
    pipeline = fitted(Speller(), examples=[Example("send me the contract"), Example("the contract for ireland")] * 2)
    assert run(pipeline, typed).tokens[0].text == read
