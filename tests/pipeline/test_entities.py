"""What happens to the network's entities: lists, synonyms, near misses, and where an entity ends."""

import pytest
from pipelines import Believer, fitted, marked, run

from dietlite import Entity, Example
from dietlite.corpus import Resources
from dietlite.data.synonyms import conflicts, find_listed_values, gather_claims, to_table
from dietlite.pipeline.entity_ruler import EntityRuler
from dietlite.pipeline.entity_synonyms import EntitySynonyms
from dietlite.pipeline.featurizer import Featurizer
from dietlite.pipeline.span_expander import SpanExpander

LISTED = ["italian", "vietnamese", "Málaga", "Daniel", "Iran", "AB-1234", "Sam's Diner", "marten", "martin"]


def value_of(text, entity, examples, mends_values=False, **resources):
    found = Believer(entities=[Entity(0, len(text), entity, text, confidence=1)])
    pipeline = fitted(found, EntitySynonyms(mends_values), examples=examples, resources=Resources(**resources))
    return run(pipeline, text).entities[0].value


def resolved(typed, mends_values=True):
    examples = [marked("córdoba", "córdoba", "x", synonym="ODB")]
    return value_of(typed, "x", examples, mends_values, lookups={"x": LISTED})


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("itallian", "italian"),
        ("Itlaian", "italian"),
        ("vietnemise", "vietnamese"),
        ("malaga", "Málaga"),
        ("sams diner", "Sam's Diner"),
        ("Cordoba", "ODB"),
        ("cordoab", "ODB"),
    ],
)
def test_a_near_miss_resolves_to_its_listed_value_in_new_models_only(typed, value):
    assert resolved(typed) == value
    assert resolved(typed, mends_values=False) == typed


@pytest.mark.parametrize("typed", ["Italian", "iranian", "Daniela", "Iraq", "AB-1235", "marton", "?"])
def test_another_word_and_a_miss_of_two_values_stay_as_typed(typed):
    assert resolved(typed) == typed


def test_synonyms_are_listed_values_of_the_type_that_has_their_value():
    resources = Resources(synonyms={"savings": ["nest egg"], "Oslo": ["tiger city"]}, lookups={"town": ["Bern"]})
    listed = find_listed_values([marked("my savings", "savings", "account")], resources)
    assert listed == {"town": ["Bern"], "account": ["savings", "nest egg"]}


def test_a_table_extracts_unless_the_examples_speak_against_it():
    tables = {"city": ["Oslo"], "name": ["Bill"], "towns": ["Oslo"], "herb": ["dill"], "ask": ["to"]}
    examples = [
        marked("to Oslo", "Oslo", "city"),
        marked("Bill has a bill", "Bill", "name"),
        Example("some dill", "buy"),
    ]
    fitted(ruler := EntityRuler(trusts_lists=True), examples=examples, resources=Resources(lookups=tables))
    assert ruler.lookups == ["city", "herb"]


@pytest.mark.parametrize(
    ("text", "found", "whole"),
    [
        ("to j.van-dijk+x@example.org, thanks", "dijk+x@example", "j.van-dijk+x@example.org"),
        ("it is j@example.org.", "j@example.org", "j@example.org"),
        ("写给j@example.org吧", "example", "j@example.org"),
    ],
)
def test_an_address_grows_to_its_ends(text, found, whole):
    examples = [marked("mail a.b@example.com now", "a.b@example.com", "email")]
    start = text.index(found)
    network = Believer(entities=[Entity(start, start + len(found), "email", found, confidence=1)])
    [entity] = run(fitted(network, SpanExpander(), examples=examples), text).entities
    assert entity.value == text[entity.start : entity.end] == whole


def test_words_and_types_that_end_at_their_own_signs_do_not_grow():
    examples = [marked("to Oslo", "Oslo", "city"), marked("AB-1-CD-2", "AB-1", "leg"), marked("no AB-1", "AB-1", "id")]
    assert fitted(SpanExpander(), examples=examples).require(SpanExpander).joining_signs == {"id": "-"}


def alone(text, entity, value=None):
    return marked(text, text, entity, synonym=value)


def test_synonyms_are_kept_apart_for_each_type():
    examples = [alone("s", "size", "small"), alone("s", "way", "south"), alone("s", "letter")]
    assert [value_of("S", entity, examples) for entity in ("size", "way", "letter")] == ["small", "south", "S"]
    examples = [alone("small", "size"), alone("south", "way"), alone("s", "letter")]
    lists = {"small": ["s"], "south": ["s"], "Oslo": ["the  Tiger-city"]}
    assert [value_of("s", one, examples, synonyms=lists) for one in ("size", "way", "letter")] == [
        "small",
        "south",
        "s",
    ]
    assert value_of("The tiger - city", "any", examples, synonyms=lists) == "Oslo"


def test_a_list_of_synonyms_holds_for_types_that_share_their_values():
    examples = [alone(city, end) for city in ("Oslo", "Bern") for end in ("from", "to")] + [alone("New York", "from")]
    assert value_of("nyc", "to", examples, synonyms={"New York": ["NYC"]}) == "New York"


def test_of_two_values_the_commoner_wins_and_the_clash_is_told():
    claims = gather_claims([alone("m", "size", value) for value in ("mini", "medium", "medium")], Resources())
    assert to_table(claims) == {"size": {"m": "medium"}}
    assert list(conflicts(claims)) == ["'m' as size gives 'medium', not 'mini'"]


def test_extraction_adds_no_duplicates():
    found = [Entity(9, 13, "city", "York", "from", confidence=0.6), Entity(26, 30, "city", "Bern", confidence=0.9)]
    resources = Resources(
        regexes={"zip": [r"\d{5}"], "age": ["12"]}, lookups={"city": ["New York", "Bern"], "x": ["Bern"]}
    )
    pipeline = fitted(Believer(entities=found), EntityRuler(extract=True), resources=resources)
    entities = run(pipeline, "from New York to 12345 or Bern").entities
    assert [(one.value, one.entity, one.role, one.by_pattern) for one in entities] == [
        ("New York", "city", "from", True),
        ("12345", "zip", None, True),
        ("Bern", "city", None, False),
    ]


def spans_after(component, text, found, entity, examples, **resources):
    start = text.index(found) if found else 0
    network = Believer(entities=[Entity(start, start + len(found), entity, found, confidence=0.9)] if found else [])
    pipeline = fitted(
        network, Featurizer(shows_patterns=True), component, examples=examples, resources=Resources(**resources)
    )
    return [text[one.start : one.end] for one in run(pipeline, text).entities]


@pytest.mark.parametrize(
    ("text", "found", "states"),
    [
        ("give me a refund", "me", []),
        ("stores in ME", "", ["ME"]),
        ("a store in Texas or Ohio", "Texas or Ohio", ["Texas", "Ohio"]),
    ],
)
def test_a_listed_code_is_no_small_word(text, found, states):
    examples = [marked("a store in the state of Texas", "Texas", "state")]
    lookups = {"state": ["ME", "OR", "Ohio", "Texas"]}
    assert spans_after(EntityRuler(extract=True), text, found, "state", examples, lookups=lookups) == states


@pytest.mark.parametrize(
    ("example", "text", "found", "whole"),
    [
        ("send it to the", "pay Bank of America now", "Bank", "Bank of America"),
        ("send it to the", "pay the Bank of the West", "West", "Bank of the West"),
        ("send it to the", "pay Anna of course", "Anna", "Anna"),
        ("가는 기차 예약", "부산에서 출발", "부산에서", "부산"),
    ],
)
def test_a_name_takes_its_other_half_and_loses_its_particle(example, text, found, whole):
    assert spans_after(SpanExpander(), text, found, "name", [marked(example, example.split()[-1], "name")]) == [whole]


def test_a_listed_value_with_other_bounds_than_the_examples_mark_is_not_put_into_sentences():
    resources = Resources(synonyms={"credit": ["credit account", "visa"]})
    examples = [marked("pay my credit account", "credit", "account")]
    assert find_listed_values(examples, resources) == {"account": ["credit", "visa"]}
