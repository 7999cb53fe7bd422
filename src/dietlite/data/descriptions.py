"""Turns an intent's name and description into training examples. They matter most where it has few, or none."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from dietlite.schema import FALLBACK, Example, split_intents
from dietlite.text.spelling import fold

log = logging.getLogger(__name__)

_WORD = re.compile(r"[^\W\d_]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_SAY_NOTHING = {"intent", "intents", "label", "class", "category", "topic", "faq", "utter", "default", "misc", "other"}
_NOT_REQUESTS = (FALLBACK, "out_of_scope")
_STEM_LENGTH = 4
_SHORTEST_WORD = 3
_MIN_AGREEING_SHARE = 0.25  # the share of the names


def examples_from_descriptions(descriptions: Mapping[str, str]) -> list[Example]:
    """Each description as an example of its intent."""
    return [Example(text, intent) for intent, text in descriptions.items() if intent not in _NOT_REQUESTS]


def examples_from_names(examples: Sequence[Example], multi_intent: bool) -> list[Example]:
    """The name of each of the examples' intents, in words, as one more example of it.

    There are none if the names share too little with their intents' examples, as English ones in a German bot do.
    """
    texts = defaultdict(list)
    for example in examples:
        for intent in split_intents(example.intent) if multi_intent else filter(None, [example.intent]):
            texts[intent].append(example.text)
    names = names_in_words([intent for intent in texts if intent not in _NOT_REQUESTS])
    agreeing = sum(not _stems([words]).isdisjoint(_stems(texts[intent])) for intent, words in names.items())
    if agreeing < _MIN_AGREEING_SHARE * len(names):
        log.info("The intents' names share few words with their examples, so they are not learnt from.")
        return []
    taken = {fold(example.text) for example in examples}
    return [Example(words, intent) for intent, words in names.items() if fold(words) not in taken]


def names_in_words(intents: Collection[str]) -> dict[str, str]:
    """`block card` for `block_card` and `BlockCard`. A name that says nothing, such as `intent_17`, is left out."""
    words = {intent: _WORD.findall(_CAMEL_HUMP.sub(" ", intent).lower()) for intent in intents}
    in_all = set.intersection(*map(set, words.values())) if len(words) > 2 else set()
    telling = {intent: [word for word in own if word not in in_all | _SAY_NOTHING] for intent, own in words.items()}
    names = {intent: " ".join(own) for intent, own in telling.items() if any(_is_wordlike(word) for word in own)}
    counts = list(names.values())
    return {intent: name for intent, name in names.items() if counts.count(name) == 1}  # as of q_1 and q_2


def _is_wordlike(word: str) -> bool:
    return len(word) >= _SHORTEST_WORD or not word.isascii()


def _stems(texts: Iterable[str]) -> set[str]:
    words = (word for text in texts for word in _WORD.findall(fold(text)))
    return {word[:_STEM_LENGTH] for word in words if _is_wordlike(word)}
