"""The ridge regressions, held to their closed forms, and the components that build on them."""

from dataclasses import replace

import numpy as np
import pytest
from pipelines import Believer, fitted, marked, run
from scipy.sparse import csr_array

from dietlite import Example, Span
from dietlite.arithmetic import unit_length
from dietlite.features.tfidf import TfIdf, find_terms
from dietlite.pipeline import linear_classifier, ridge
from dietlite.pipeline.calibrator import Calibrator
from dietlite.pipeline.expected_slot import ExpectedSlot
from dietlite.pipeline.fallback import Fallback
from dietlite.pipeline.intent_ranker import IntentRanker
from dietlite.pipeline.linear_classifier import LinearClassifier
from dietlite.pipeline.negation import Negation
from dietlite.pipeline.short_answers import ShortAnswers
from dietlite.text.tokenizer import tokenize

TEXTS = {
    "freeze": ["freeze my card", "please freeze the card", "I want to freeze it", "card freeze now"],
    "hours": ["when do you open", "opening hours", "are you open today", "what time do you close"],
    "deny": ["no", "I don't want that", "please don't", "do not do it"],
    "inform": ["Ingrid", "Pavel", "Yusuf", "500"],
}
EXAMPLES = [Example(text, intent) for intent, texts in TEXTS.items() for text in texts]
NAMES = [*EXAMPLES[:12], *(marked(name, name, "person", "inform") for name in ("Ingrid", "Pavel", "Yusuf", "Olga"))]
TARGETS = np.repeat(np.eye(len(TEXTS)), 4, axis=0)


def scores_of(pipeline, examples):
    return np.array([pipeline.require(LinearClassifier).score(run(pipeline, one.text)) for one in examples])


def test_the_regression_on_terms_is_the_closed_form():
    pipeline = fitted(classifier := LinearClassifier(), examples=EXAMPLES)
    tfidf = TfIdf(classifier.hashes, classifier.idf)
    matrix = tfidf.to_matrix([find_terms(tokenize(one.text), ()) for one in EXAMPLES]).toarray()
    assert np.linalg.norm(matrix, axis=1) == pytest.approx(1, abs=0.35)  # a term that recurs is summed afterwards
    similarities = matrix @ matrix.T
    expected = similarities @ np.linalg.solve(similarities + 0.6 * np.eye(len(EXAMPLES)), TARGETS)
    assert scores_of(pipeline, EXAMPLES) * classifier.score_scale == pytest.approx(expected, abs=2e-3)
    with pytest.raises(ValueError, match="does not describe"):
        classifier.initialize(fitted(intents="abcde"))


def test_with_fewer_landmarks_than_examples_the_regression_on_vectors_stays_the_same():
    kernel = LinearClassifier()._kernel
    vectors = unit_length(np.random.default_rng(0).normal(size=(8, 5)).astype(np.float32))
    twice = np.repeat(vectors, 2, axis=0)  # so that half of the rows span all
    exact = kernel(vectors, twice) @ ridge.solve_kernel(kernel, twice, twice, TARGETS, np.full(16, 0.2))
    sampled = kernel(vectors, vectors) @ ridge.solve_kernel(kernel, twice, vectors, TARGETS, np.full(16, 0.2))
    assert sampled == pytest.approx(exact, abs=1e-3)


def test_large_data_is_sampled_evenly_and_keeps_its_commonest_terms(monkeypatch, caplog):
    monkeypatch.setattr(linear_classifier, "_MOST_EXAMPLES", 16)
    monkeypatch.setattr(linear_classifier, "_MOST_WEIGHTS", 800)
    pipeline = fitted(classifier := LinearClassifier(), examples=[*EXAMPLES[:4] * 50, *EXAMPLES[4:]])
    assert classifier.term_weights.shape == (200, 4)
    assert scores_of(pipeline, EXAMPLES[:12]).argmax(axis=1).tolist() == TARGETS[:12].argmax(axis=1).tolist()
    assert fitted(LinearClassifier(), examples=EXAMPLES[4:], intents=TEXTS).find(LinearClassifier) is None
    assert "needs examples of every intent" in caplog.text


def reply(text, believed, *components, examples=EXAMPLES, expect=()):
    """The reply if the network is sure of the intent `believed`."""
    network = Believer([0.97 if intent == believed else 0.01 for intent in TEXTS])
    always = (network, ExpectedSlot(), LinearClassifier(), Calibrator(), IntentRanker(), Fallback())
    return run(fitted(*always, *components, examples=examples), text, expect=expect).to_prediction()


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
    assert reply("don't freeze my card", "freeze").guess.name == "freeze"
    assert reply("don't freeze my card", "freeze", Negation()).intent.name != "freeze"
    assert reply("don't wait, freeze my card", "freeze", Negation()).intent.name == "freeze"


def test_a_short_answer_of_new_words_is_familiar_if_the_examples_or_the_bots_question_say_so():
    assert reply("Ottokar", "inform").intent.name == "nlu_fallback"
    assert reply("Ottokar", "inform", ShortAnswers()).intent.name == "inform"
    found = reply("ottokar!", "inform", ShortAnswers(), examples=NAMES, expect=("person",))
    assert found.intent.name == "inform"
    assert [(one.entity, one.value) for one in found.entities] == [("person", "ottokar")]
    assert reply("no", "deny", ShortAnswers(), examples=NAMES, expect=("person",)).entities == ()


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
    examples = [*NAMES, Example("500", "inform"), Example("7", "inform")]
    found = reply(text, believed, ShortAnswers(), examples=examples)
    assert found.intent.name == intent
    assert [entity.value for entity in found.entities] == names


def test_only_an_intent_of_short_answers_takes_unknown_words():
    sentences = [Example(f"I would like number {number} please", "inform") for number in range(9)]
    only_names = [replace(one, text=one.text.replace("500", "Olga")) for one in EXAMPLES]
    for examples in ([*EXAMPLES, *sentences], only_names):
        assert fitted(ShortAnswers(), examples=examples).find(ShortAnswers) is None


def test_in_pairs_of_words_an_entity_counts_as_its_type():
    def pairs(text, start, end):
        terms = find_terms(tokenize(text), [Span(start, end, "city")])
        return set(terms.hashes[terms.weights > 1])

    assert pairs("to Oslo now", 3, 7) == pairs("to New York now", 3, 11)


def test_with_the_hinge_the_gradient_of_the_loss_is_zero():
    random = np.random.default_rng(0)
    features = unit_length(random.normal(size=(60, 12)).astype(np.float32))
    features[:, 0] = 0.5
    targets = np.eye(3, dtype=np.float32)[features[:, 1:4].argmax(axis=1)]
    penalties = random.uniform(0.3, 0.9, 60).astype(np.float32)
    weights = ridge.solve_hinged(csr_array(features), targets, penalties)
    errors = targets - features @ weights
    shortfalls = np.where(targets > 0, np.maximum(errors, 0), np.minimum(errors, 0))
    assert (shortfalls == 0).mean() > 0.2  # so plain ridge regression would fail this
    assert weights == pytest.approx(features.T @ (shortfalls / penalties[:, None]), abs=0.01)


def test_without_a_network_only_a_message_longer_than_the_examples_is_a_long_story():
    wordy = [replace(example, text=f"{example.text} {'and so on ' * 8}") for example in EXAMPLES]
    assert fitted(LinearClassifier(share=1.0), examples=EXAMPLES).find(LinearClassifier).long_from == 13
    assert fitted(LinearClassifier(share=1.0), examples=wordy).find(LinearClassifier).long_from > 24
