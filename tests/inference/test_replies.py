"""From numbers to replies: fallback, retrieval intents, calibration, synonyms and extraction."""

import numpy as np
import pytest

from dietlite import Entity, Example, Intent, Prediction, Span
from dietlite.data.synonyms import conflicts, gather_claims, to_table
from dietlite.formats.corpus import Resources
from dietlite.inference.decoding import softmax
from dietlite.inference.entities import merge
from dietlite.inference.intents import IntentChooser
from dietlite.inference.policy import Policy
from dietlite.inference.values import ValueResolver
from dietlite.training.calibration import fit_temperature


def choose(probabilities, **policy):
    [choice] = IntentChooser(list(probabilities), Policy(**policy))(np.array([list(probabilities.values())]))
    return Prediction("text", choice.intent, choice.ranking, (), choice.guess, choice.response)


@pytest.mark.parametrize(
    ("policy", "name"),
    [
        ({"threshold": 0.5}, "a"),
        ({"threshold": 0.51}, "nlu_fallback"),
        ({"threshold": 0.3, "ambiguity_threshold": 0.15}, "nlu_fallback"),
        ({"threshold": 0, "ambiguity_threshold": 0.15}, "a"),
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
    assert fit_temperature(softmax(scores), intents) == pytest.approx(temperature, rel=0.1)
    assert fit_temperature(softmax(scores[:50]), intents[:50]) is None


def marked(text, entity, value=None):
    return Example(text, None, (Span(0, len(text), entity, value or text),))


def value_of(text, entity, examples, **resources):
    table = to_table(gather_claims(examples, Resources(**resources)))
    return ValueResolver(Policy(synonyms=table))(Entity(0, len(text), entity, text, confidence=1)).value


def test_synonyms_are_kept_apart_for_each_type():
    examples = [marked("s", "size", "small"), marked("s", "way", "south"), marked("s", "letter")]
    assert [value_of("S", entity, examples) for entity in ("size", "way", "letter")] == ["small", "south", "S"]
    examples = [marked("small", "size"), marked("south", "way"), marked("s", "letter")]
    lists = {"small": ["s"], "south": ["s"], "Oslo": ["the  Tiger-city"]}
    assert [value_of("s", one, examples, synonyms=lists) for one in ("size", "way", "letter")] == [
        "small",
        "south",
        "s",
    ]
    assert value_of("The tiger - city", "any", examples, synonyms=lists) == "Oslo"


def test_a_list_of_synonyms_holds_for_types_that_share_their_values():
    examples = [marked(city, end) for city in ("Oslo", "Bern") for end in ("from", "to")] + [marked("New York", "from")]
    assert value_of("nyc", "to", examples, synonyms={"New York": ["NYC"]}) == "New York"


def test_of_two_values_the_commoner_wins_and_the_clash_is_told():
    claims = gather_claims([marked("m", "size", value) for value in ("mini", "medium", "medium")], Resources())
    assert to_table(claims) == {"size": {"m": "medium"}}
    assert list(conflicts(claims)) == ["'m' as size gives 'medium', not 'mini'"]


def test_extraction_adds_no_duplicates():
    text = "from New York to 12345 or Bern"
    found = [Entity(9, 13, "city", "York", "from", confidence=0.6), Entity(26, 30, "city", "Bern", confidence=0.9)]
    matches = [Span(5, 13, "city"), Span(17, 22, "zip"), Span(17, 19, "age"), Span(26, 30, "city"), Span(26, 30, "x")]
    assert [(one.value, one.entity, one.role, one.by_pattern) for one in merge(found, matches, text)] == [
        ("New York", "city", "from", True),
        ("12345", "zip", None, True),
        ("Bern", "city", None, False),
    ]
