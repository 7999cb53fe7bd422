"""From logits to an intent: the ranking, retrieval intents, the threshold and calibration."""

import numpy as np
import pytest
from pipelines import Believer, fitted, run

from dietlite import Doc, Entity, Example, Intent
from dietlite.arithmetic import softmax
from dietlite.corpus import Resources
from dietlite.pipeline.calibrator import Calibrator
from dietlite.pipeline.fallback import Fallback
from dietlite.pipeline.intent_ranker import IntentRanker
from dietlite.pipeline.response_selector import ResponseSelector


def choose(probabilities, threshold=0.0, ambiguity_threshold=None, knows_gibberish=False, **resources):
    examples = [Example("text", name) for name in probabilities if name != "nlu_fallback" or not knows_gibberish]
    components = (Believer([*probabilities.values()]), IntentRanker(), ResponseSelector(), Fallback())
    resources = Resources(threshold=threshold, ambiguity_threshold=ambiguity_threshold, **resources)
    return run(
        fitted(*components, examples=examples, intents=probabilities, resources=resources), "text"
    ).to_prediction()


@pytest.mark.parametrize(
    ("policy", "name"),
    [
        ({"threshold": 0.5}, "a"),
        ({"threshold": 0.51}, "nlu_fallback"),
        ({"threshold": 0.3, "ambiguity_threshold": 0.15}, "nlu_fallback"),
        ({"threshold": 0.3, "ambiguity_threshold": 0.05}, "a"),
    ],
)
def test_the_fallback_fires_below_the_threshold_or_on_a_close_race(policy, name):
    found = choose({"b": 0.4, "a": 0.5, "c": 0.1}, **policy)
    assert (found.intent.name, found.guess) == (name, Intent("a", 0.5))
    assert found.intent_ranking[0] == found.intent
    assert [one.name for one in found.intent_ranking[-3:]] == ["a", "b", "c"]


def test_gibberish_lowers_the_confidence_and_is_ranked_only_if_the_user_taught_it():
    probabilities = {"a": 0.2, "nlu_fallback": 0.8}
    assert choose(probabilities, knows_gibberish=True).intent_ranking == (Intent("a", 0.2),)
    assert choose(probabilities, knows_gibberish=True, threshold=0.4).intent == Intent("nlu_fallback", 0.4)
    assert choose(probabilities).intent == Intent("nlu_fallback", 0.8)


def test_a_retrieval_intent_sums_its_labels_and_brings_its_response():
    probabilities = {"faq/hours": 0.45, "faq/price": 0.15, "weather/find": 0.4}
    policy = {"retrieval_intents": ["faq"], "responses": {"utter_faq/hours": [{"text": "At nine."}]}}
    found = choose(probabilities, **policy)
    reply = found.to_dict()
    assert reply["intent"] == {"name": "faq", "confidence": 0.6, "full_retrieval_intent_name": "faq/hours"}
    assert [one["name"] for one in reply["intent_ranking"]] == ["faq", "weather/find"]
    assert found.guess == Intent("faq/hours", 0.45)
    assert reply["response_selector"]["default"]["response"] == {
        "responses": [{"text": "At nine."}],
        "confidence": 0.75,
        "intent_response_key": "faq/hours",
        "utter_action": "utter_faq/hours",
    }
    assert "response_selector" not in choose(probabilities).to_dict()


@pytest.mark.parametrize("temperature", [0.6, 2])
def test_calibration_finds_the_temperature_that_the_labels_were_drawn_at(temperature):
    random = np.random.default_rng(0)
    scores = 2 * random.normal(size=(4000, 5))
    intents = [random.choice(5, p=row) for row in softmax(scores / temperature)]
    examples = [Example("text", "abcde"[intent]) for intent in intents]
    docs = [Doc("text", logits=row) for row in scores]
    calibrator = fitted(Calibrator(), intents="abcde").require(Calibrator)
    calibrator.calibrate(docs[:50], examples[:50])
    assert calibrator.temperature == 1
    calibrator.calibrate(docs, examples)
    assert calibrator.temperature == pytest.approx(temperature, rel=0.1)


def test_with_several_intents_the_temperature_makes_each_ones_probability_true():
    random = np.random.default_rng(0)
    logits = random.normal(scale=2, size=(600, 5))
    applies = random.random(logits.shape) < 1 / (1 + np.exp(-logits))
    examples = [Example("text", "+".join(np.array([*"abcde"])[row]) or None) for row in applies]
    calibrator = fitted(Calibrator(), intents="abcde", multi_intent=True).require(Calibrator)
    calibrator.calibrate([Doc("text", logits=3 * row) for row in logits], examples)
    assert calibrator.temperature == pytest.approx(3, rel=0.1)


def test_a_temperature_draws_an_entitys_confidence_towards_one_half():
    entities = [Entity(0, 1, "x", confidence=one) for one in (0.5, 0.9, 1.0)]
    doc = run(fitted(Believer(entities=entities), Calibrator(entity_temperature=2)), "text")
    assert [entity.confidence for entity in doc.entities] == [0.5, 0.75, 1.0]
