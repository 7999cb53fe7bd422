import pytest
from pipelines import fitted, run

from dietlite import Example, Span
from dietlite.pipeline.tokenizer import Tokenizer


@pytest.mark.parametrize(
    ("word", "pieces"),
    [
        ("Segelbootversicherung", ["Segelboot", "versicherung"]),
        ("Mondays", ["Monday", "s"]),
        ("Paris", ["Paris"]),  # a short affix needs a known stem
        ("לחיפה", ["ל", "חיפה"]),
        ("Lebensversicherung", ["Lebensversicherung"]),  # the examples have it whole
    ],
)
def test_an_affix_of_the_examples_is_cut_from_new_words(word, pieces):
    marked = {"Autoversicherung": (0, 4), "Sundays": (0, 6), "לאילת": (1, 5)}
    examples = [Example(text, None, (Span(*edges, "x"),)) for text, edges in marked.items()]
    examples.append(Example("Monday חיפה Lebensversicherung"))
    pipeline = fitted(Tokenizer(cuts_compounds=True), examples=examples)
    assert [word[token.start : token.end] for token in run(pipeline, word).tokens] == pieces


def test_a_word_is_cut_where_an_example_has_an_entitys_edge():
    pipeline = fitted(examples=[Example("ein Käsebrot", None, (Span(4, 8, "a"), Span(8, 12, "b")))])
    assert run(pipeline, "KÄSEBROT ein").tokens == [("KÄSE", 0, 4), ("BROT", 4, 8), ("ein", 9, 12)]


@pytest.mark.parametrize(
    ("text", "read"),
    [("to Oslo?", "to Oslo"), ("to Oslo, now!!", "to Oslo , now"), ("to Oslo; now.", "to Oslo now"), ("?", "?")],
)
def test_the_classifiers_are_not_shown_punctuation_where_the_examples_have_none(text, read):
    pipeline = fitted(examples=[Example("well, to St. Malo")])
    assert [token.text for token in run(pipeline, text).tokens] == read.split()
