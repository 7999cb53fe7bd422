"""Lists: which of them extract, what a near miss resolves to, and where an entity ends."""

import pytest

from dietlite import Entity, Example, Span
from dietlite.features.patterns import Patterns
from dietlite.formats.corpus import Resources
from dietlite.inference.entities import grow_to_words, with_temperature
from dietlite.inference.policy import Policy
from dietlite.inference.values import ValueResolver
from dietlite.training.prepare.habits import find_joining_signs
from dietlite.training.prepare.lists import find_listed_values, find_trusted_lookups

LISTED = ["italian", "vietnamese", "Málaga", "Daniel", "Iran", "AB-1234", "Sam's Diner", "marten", "martin"]


def resolved(typed, mends_values=True):
    policy = Policy(listed_values={"x": LISTED}, synonyms={"x": {"córdoba": "ODB"}}, mends_values=mends_values)
    return ValueResolver(policy)(Entity(0, len(typed), "x", typed, confidence=1)).value


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("itallian", "italian"),
        ("Itlaian", "italian"),
        ("vietnemise", "vietnamese"),
        ("malaga", "Málaga"),
        ("sams diner", "Sam's Diner"),
        ("Cordoba", "ODB"),
        ("cordova", "ODB"),
    ],
)
def test_a_near_miss_resolves_to_its_listed_value_in_new_models_only(typed, value):
    assert resolved(typed) == value
    assert resolved(typed, mends_values=False) == typed


@pytest.mark.parametrize("typed", ["Italian", "iranian", "Daniela", "Iraq", "AB-1235", "marton", "?"])
def test_another_word_and_a_miss_of_two_values_stay_as_typed(typed):
    assert resolved(typed) == typed


def marked(text, value, entity):
    return Example(text, "ask", (Span(text.index(value), text.index(value) + len(value), entity, value),))


def test_synonyms_are_listed_values_of_the_type_that_has_their_value():
    resources = Resources(synonyms={"savings": ["nest egg"], "Oslo": ["tiger city"]}, lookups={"town": ["Bern"]})
    listed = find_listed_values([marked("my savings", "savings", "account")], resources)
    assert listed == {"town": ["Bern"], "account": ["savings", "nest egg"]}


def test_a_table_extracts_unless_the_examples_speak_against_it():
    tables = {"city": ["Oslo"], "name": ["Will"], "towns": ["Oslo"], "herb": ["dill"], "ask": ["to"]}
    examples = [marked("to Oslo", "Oslo", "city"), marked("Will will go", "Will", "name"), Example("some dill", "buy")]
    assert find_trusted_lookups(examples, Patterns({}, tables)) == ["city", "herb"]


@pytest.mark.parametrize(
    ("text", "found", "whole"),
    [
        ("to j.van-dijk+x@example.org, thanks", "dijk+x@example", "j.van-dijk+x@example.org"),
        ("it is j@example.org.", "j@example.org", "j@example.org"),
        ("写给j@example.org吧", "example", "j@example.org"),
    ],
)
def test_an_address_grows_to_its_ends(text, found, whole):
    signs = find_joining_signs([marked("mail a.b@example.com now", "a.b@example.com", "email")])
    start = text.index(found)
    [entity] = grow_to_words([Entity(start, start + len(found), "email", found, confidence=1)], text, signs)
    assert entity.value == text[entity.start : entity.end] == whole


def test_words_and_types_that_end_at_their_own_signs_do_not_grow():
    examples = [marked("to Oslo", "Oslo", "city"), marked("AB-1-CD-2", "AB-1", "leg"), marked("no AB-1", "AB-1", "id")]
    assert find_joining_signs(examples) == {"id": "-"}


def test_a_temperature_draws_an_entitys_confidence_towards_one_half():
    confidences = [with_temperature(Entity(0, 1, "x", confidence=one), 2).confidence for one in (0.5, 0.9, 1.0)]
    assert confidences == [0.5, 0.75, 1.0]
