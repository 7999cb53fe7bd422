"""The ridge regressions, held to their closed forms, and what replies make of them."""

from dataclasses import replace

import numpy as np
import pytest

from dietlite import Example, Span
from dietlite.features.featurizer import Featurizer
from dietlite.features.speller import Speller
from dietlite.features.terms import find_terms
from dietlite.inference.decoding import softmax
from dietlite.inference.policy import Policy
from dietlite.inference.replies import Replier
from dietlite.inference.ridge import Ridge, kernel, unit_length, weigh
from dietlite.labels import Labels, Output
from dietlite.text.tags import TagSet
from dietlite.text.tokenizer import tokenize
from dietlite.training.calibration import fit_ridge_share
from dietlite.training.prepare import ridge as fitting
from dietlite.training.prepare.habits import find_bare_intents, find_bare_name_type, find_refusing_intents
from dietlite.training.prepare.rows import to_rows

TEXTS = {
    "freeze": ["freeze my card", "please freeze the card", "I want to freeze it", "card freeze now"],
    "hours": ["when do you open", "opening hours", "are you open today", "what time do you close"],
    "deny": ["no", "I don't want that", "please don't", "do not do it"],
    "inform": ["Ingrid", "Pavel", "Yusuf", "500"],
}
EXAMPLES = [Example(text, intent) for intent, texts in TEXTS.items() for text in texts]
LABELS = Labels(tuple(TEXTS), TagSet((), "bio"))
FEATURIZER = Featurizer(None, None, speller=Speller.fit(tokenize(one.text) for one in EXAMPLES))
ROWS = to_rows(EXAMPLES, FEATURIZER([one.text for one in EXAMPLES]), LABELS)
TARGETS = np.eye(len(TEXTS))[[row.intent for row in ROWS]]
RIDGE = fitting.fit_ridge(ROWS, LABELS, encoder_width=0)


def test_the_regression_on_terms_is_the_closed_form():
    matrix = np.zeros((len(ROWS), len(RIDGE.hashes)))
    for dense, row in zip(matrix, ROWS, strict=True):
        columns, values, squares = weigh(find_terms(row.sentence.tokens, ()), RIDGE.hashes, RIDGE.rarities)
        np.add.at(dense, columns, values / np.sqrt(squares.sum()))
    similarities = matrix @ matrix.T
    expected = similarities @ np.linalg.solve(similarities + 0.6 * np.eye(len(ROWS)), TARGETS)
    saved = Ridge.from_arrays(RIDGE.to_arrays(), len(TEXTS))
    assert np.array([saved(row.sentence, ()) for row in ROWS]) == pytest.approx(expected, abs=2e-3)
    with pytest.raises(ValueError, match="does not describe"):
        Ridge.from_arrays(RIDGE.to_arrays(), len(TEXTS) + 1)


def test_with_fewer_landmarks_than_examples_the_regression_on_vectors_stays_the_same():
    vectors = unit_length(np.random.default_rng(0).normal(size=(8, 5)).astype(np.float32))
    twice = np.repeat(vectors, 2, axis=0)  # so that half of the rows span all
    exact = kernel(vectors, twice) @ fitting._regress_on_vectors(twice, twice, TARGETS)
    sampled = kernel(vectors, vectors) @ fitting._regress_on_vectors(twice, vectors, TARGETS)
    assert sampled == pytest.approx(exact, abs=1e-3)


def test_large_data_is_sampled_evenly_and_keeps_its_commonest_terms(monkeypatch, caplog):
    monkeypatch.setattr(fitting, "_MOST_EXAMPLES", 16)
    monkeypatch.setattr(fitting, "_MOST_WEIGHTS", 800)
    ridge = fitting.fit_ridge([*ROWS[:4] * 50, *ROWS[4:]], LABELS, encoder_width=0)
    assert ridge.term_weights.shape == (200, 4)
    assert [ridge(row.sentence, ()).argmax() for row in ROWS[:12]] == [row.intent for row in ROWS[:12]]
    assert fitting.fit_ridge(ROWS[4:], LABELS, encoder_width=0) is None
    assert "needs examples of every intent" in caplog.text


def test_calibration_gives_more_of_the_vote_to_the_one_that_knows_more():
    random = np.random.default_rng(0)
    intents = random.integers(4, size=400)
    telling = 0.2 * np.eye(4)[intents] + random.normal(scale=0.1, size=(400, 4))
    noise = random.normal(scale=0.1, size=(400, 4))
    assert fit_ridge_share(softmax(10 * noise), telling, intents) == 0.45
    assert fit_ridge_share(softmax(10 * telling), noise, intents) == 0.15


def reply(text, believed, expect=(), **policy):
    """The reply if the network is sure of the intent `believed`."""
    probabilities = np.array([[0.97 if intent == believed else 0.01 for intent in TEXTS]])
    replier = Replier(LABELS, Policy(threshold=0.4, **policy), FEATURIZER, RIDGE)
    return replier(FEATURIZER([text], [expect]), Output(probabilities, None, None))[0]


def test_off_topic_text_falls_back_however_sure_the_network_is():
    assert reply("freeze the card please", "freeze").intent.confidence > 0.9
    found = reply("volcanoes erupt in Iceland", "freeze")
    assert (found.intent.name, found.guess.name) == ("nlu_fallback", "freeze")
    assert found.to_dict()["fallback_reason"] == "unfamiliar"


def test_a_request_at_the_end_of_a_long_story_is_familiar():
    story = (
        "yesterday somebody grabbed our luggage outside Victoria station while everyone was distracted buying tickets"
    )
    assert reply(story, "freeze").intent.name == "nlu_fallback"
    assert reply(f"{story} so please freeze my card now", "freeze").intent.name == "freeze"


def test_what_a_message_refuses_is_not_its_intent():
    refusing = find_refusing_intents(EXAMPLES)
    assert refusing == ["deny", "nlu_fallback"]
    assert reply("don't freeze my card", "freeze").guess.name == "freeze"
    assert reply("don't freeze my card", "freeze", refusing_intents=refusing).guess.name == "deny"
    assert reply("don't wait, freeze my card", "freeze", refusing_intents=refusing).intent.name == "freeze"


def test_a_short_answer_of_new_words_is_familiar_if_the_examples_or_the_bots_question_say_so():
    assert reply("Ottokar", "inform").intent.name == "nlu_fallback"
    assert reply("Ottokar", "inform", bare_intents=find_bare_intents(EXAMPLES)).intent.name == "inform"
    found = reply("ottokar!", "inform", expect=("name",), answer_intents={"name": "inform"})
    assert found.intent.name == "inform"
    assert [(one.entity, one.value) for one in found.entities] == [("name", "ottokar")]
    assert reply("no", "deny", expect=("name",), answer_intents={"name": "inform"}).entities == ()


@pytest.mark.parametrize(
    ("text", "believed", "intent", "names"),
    [
        ("Ottokar Lind", "inform", "inform", ["Ottokar Lind"]),
        ("Ottokar, please", "inform", "inform", ["Ottokar"]),
        ("freeze card Ottokar", "freeze", "freeze", []),
        ("Volcanoes erupt", "inform", "nlu_fallback", []),  # a phone puts a capital on any first word
    ],
)
def test_a_new_name_by_itself_is_an_entity_of_the_type_that_such_examples_have(text, believed, intent, names):
    marked = [Example(name, "inform", (Span(0, len(name), "person"),)) for name in ("Ingrid", "Pavel", "Yusuf")]
    assert find_bare_name_type(marked) == "person"
    assert find_bare_name_type(marked[:2]) is None
    found = reply(text, believed, bare_intents={"name": {"inform": 0.6}}, bare_name_type="person")
    assert found.intent.name == intent
    assert [entity.value for entity in found.entities] == names


def test_only_an_intent_of_short_answers_takes_unknown_words():
    sentences = [Example(f"I would like number {number} please", "inform") for number in range(9)]
    assert find_bare_intents([*EXAMPLES, *sentences]) == {}
    assert find_bare_intents([replace(one, text=one.text.replace("500", "Olga")) for one in EXAMPLES]) == {}


def test_in_pairs_of_words_an_entity_counts_as_its_type():
    def pairs(text, start, end):
        terms = find_terms(tokenize(text), [Span(start, end, "city")])
        return set(terms.hashes[terms.weights > 1])

    assert pairs("to Oslo now", 3, 7) == pairs("to New York now", 3, 11)
