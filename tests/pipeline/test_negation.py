"""A refusal or an opposite is never answered as the request, however sure the network is of it."""

from functools import cache

import pytest
from pipelines import Believer, fitted, run

from dietlite import Example
from dietlite.pipeline.calibrator import Calibrator
from dietlite.pipeline.fallback import Fallback
from dietlite.pipeline.intent_ranker import IntentRanker
from dietlite.pipeline.linear_classifier import LinearClassifier
from dietlite.pipeline.negation import Negation
from dietlite.pipeline.opposites import Opposites

TEXTS = {
    "lock": "lock the door|lock the front door|please lock up|lock all doors|can you lock the door",
    "heat": "turn on the heating|switch the heating on|heating on please|put the heating on|turn the heat on",
    "music": "play some jazz|play music|I want to hear jazz|play a song|play rock music",
    "cancel": "cancel my order|I don't want my order|cancel the order please|stop my order|please cancel it",
    "invoice": "where is my invoice|send my invoice|I need the invoice|my invoice is missing|invoice please",
    "affirm": "yes|of course|okay|that is right|yes please",
    "deny": "no|no thanks|nope|no way|certainly not",
}
EXAMPLES = [Example(text, intent) for intent, texts in TEXTS.items() for text in texts.split("|")]


@cache
def pipeline(believed):
    network = Believer([0.97 if intent == believed else 0.005 for intent in TEXTS])
    components = (LinearClassifier(), Negation(), Opposites(), Calibrator(), IntentRanker(), Fallback())
    return fitted(network, *components, examples=EXAMPLES)


@pytest.mark.parametrize(
    ("text", "believed"),
    [
        ("don't lock the door", "lock"),
        ("you shouldn't lock the door", "lock"),
        ("I'm not trying to play some jazz", "music"),
        ("I no longer want to hear jazz", "music"),
        ("do not cancel my order", "cancel"),  # although an example of it has "don't"
        ("unlock the door", "lock"),
        ("turn off the heating", "heat"),
        ("good morning, it is late already and so I would like to stop the jazz music", "music"),
    ],
)
def test_a_refusal_or_an_opposite_falls_back_and_says_why(text, believed):
    doc = run(pipeline(believed), text, trace=[])
    assert (doc.intent.name, doc.fallback_reason, doc.guess.name) == ("nlu_fallback", "negated", believed)
    assert any(step["component"] in ("negation", "opposites") and step["reason"] for step in doc.trace)
    assert run(pipeline(believed).without(["negation", "opposites"]), text).intent.name == believed


@pytest.mark.parametrize(
    ("text", "believed", "intent"),
    [
        ("why not play some jazz", "music", "music"),
        ("I did not get my invoice", "invoice", "invoice"),
        ("I don't want my order", "cancel", "cancel"),
        ("I had to cancel my order last week, and now I need the invoice", "invoice", "invoice"),
        ("don't forget to lock the door", "lock", "lock"),
        ("I don't know lock the door", "lock", "lock"),
        ("don't play jazz, lock the front door", "music", "lock"),
        ("of course not", "affirm", "deny"),
        ("that is not okay", "affirm", "deny"),
    ],
)
def test_a_negator_does_not_hide_what_is_asked_for(text, believed, intent):
    assert run(pipeline(believed), text).intent.name == intent
