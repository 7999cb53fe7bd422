"""`expect` takes a short message for a value, but not one that cannot be such a value."""

import pytest
from pipelines import fitted, marked, run

from dietlite import Example
from dietlite.pipeline.expected_slot import AnswerCheck, ExpectedSlot
from dietlite.pipeline.linear_classifier import LinearClassifier

VALUES = {"city": ["Oslo", "Bern", "Rome"], "name": ["Anna", "Pavel", "Olga"], "day": ["Friday", "today", "Monday"]}
EXAMPLES = [marked(f"it is {value}", value, entity, "inform") for entity, values in VALUES.items() for value in values]
EXAMPLES += [Example("I will pay the bill", "pay"), Example("hello", "greet"), Example("when will it come", "track")]
PIPELINE = fitted(AnswerCheck(), ExpectedSlot(), LinearClassifier(), examples=EXAMPLES)


@pytest.mark.parametrize(
    ("text", "expected", "is_value"),
    [
        ("Tromsø", "city", True),
        ("7:30", "city", False),
        ("3/16", "day", True),
        ("dunno", "city", False),
        ("no idea", "name", False),
        ("Will", "name", True),
        ("Hello", "name", False),
    ],
)
def test_a_short_answer_is_the_expected_value_if_it_can_be(text, expected, is_value):
    found = [(one.entity, one.value) for one in run(PIPELINE, text, expect=(expected,)).entities]
    assert found == [(expected, text)] * is_value
