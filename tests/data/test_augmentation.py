"""The examples that training makes up."""

from collections import Counter
from random import Random

import pytest

from dietlite import Example, Span
from dietlite.data.augmentation.noise import gibberish
from dietlite.data.augmentation.opposites import opposites
from dietlite.data.augmentation.substitution import find_answer_intents, variants


def example(text, intent, **values):
    spans = [Span(text.index(value), text.index(value) + len(value), name, value) for name, value in values.items()]
    return Example(text, intent, tuple(spans))


EXAMPLES = [
    example("send 20 euros to Anna today", "send", amount="20 euros", person="Anna"),
    example("give Omar 7 euros for me", "send", person="Omar", amount="7 euros"),
    example("what did Chen send me for it", "history", person="Chen"),
    example("Priya", "inform", person="Priya"),
    example("eine Autoversicherung", "insure", kind="Auto"),
    example("飞往北京的机票", "fly", city="北京"),
    example("hello to me", "greet"),
]


@pytest.mark.parametrize("seed", range(3))
def test_variants_keep_their_spans_on_their_values(seed):
    made = variants(EXAMPLES, {"person": ["Mary Ann"]}, 300, Random(seed))
    for variant in made:
        for span in variant.entities:
            assert variant.text[span.start : span.end].lower() == span.value.lower()
    people = {span.value for variant in made for span in variant.entities if span.entity == "person"}
    assert {"Mary Ann", "Anna"} < people
    assert any(" " in name for name in people - {"Mary Ann"})
    assert all("autoversicherung" in one.text.lower() for one in made if "versicherung" in one.text)


def test_a_type_whose_values_all_recur_gets_fewer_made_up_ones():
    days = [example(f"come on {day}", "book", day=day) for day in ("monday", "friday") * 2]
    towns = [example(f"go to {town}", "book", town=town) for town in ("bern", "oslo", "lima", "riga")]
    real = {span.value for one in days + towns for span in one.entities}
    spans = [span for variant in variants(days + towns, {}, 400, Random(0)) for span in variant.entities]
    made_up = Counter(span.entity for span in spans if span.value not in real)
    assert 0 < made_up["day"] < 0.6 * made_up["town"]


def test_a_value_alone_answers_the_bots_question_with_the_intent_of_such_answers():
    assert find_answer_intents(EXAMPLES) == {"amount": "send", "person": "inform", "kind": "insure", "city": "fly"}
    answers = [one for one in variants(EXAMPLES, {}, 300, Random(0)) if one.intent == "inform" and one.expect]
    assert ("person",) in {one.expect for one in answers}
    assert variants([Example("hello", "greet")], {}, 10, Random(0)) == []


def test_random_keys_alone_are_never_a_number():
    assert not any(map(str.isdigit, "".join(one.text for one in gibberish(EXAMPLES, 200, Random(0), off_topic=False))))


def test_a_small_intent_borrows_the_wordings_of_its_opposite():
    frames = ["{} the door", "please {} it", "{} my car", "can you {} the gate", "{} up now", "I want to {} it"]
    lock = [Example(f"{frame.format('lock')}{end}", "lock") for frame in frames for end in ("", " today")]
    unlock = [Example(frame.format("unlock"), "unlock") for frame in frames[:3]]
    made = opposites([*lock, *unlock], Random(0))
    assert len(made) == 6
    assert {one.intent for one in made} == {"unlock"}
    assert {one.text.replace("unlock", "lock") for one in made} <= {one.text for one in lock}
    assert opposites([*lock[:4], *unlock], Random(0)) == []  # not lopsided
    assert opposites([*lock, *unlock, Example("the lock is stuck", "unlock")], Random(0)) == []  # not a cue
