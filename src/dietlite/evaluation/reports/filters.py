"""Ties each label and each cell of the confusion matrix to exactly its own mistakes."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from dietlite.evaluation.matching import Outcome, Rule, match_spans
from dietlite.schema import FALLBACK, Span, join_intents, split_intents

_Key = tuple[str, ...]  # a task and one of its labels, or `cell` with a gold and a predicted intent
_RULES: tuple[Rule, ...] = ("exact", "role", "group")


class Filters:
    """Numbers the filters. A link names one number, and a mistake's row has the numbers of all that show it."""

    def __init__(self, multi_intent: bool) -> None:
        self._multi_intent = multi_intent
        self._numbers: dict[_Key, int] = {}

    def link(self, *key: str) -> str:
        """The address within the page at which this filter is on."""
        return f"#mistakes-{self._number(key)}"

    def of(self, mistake: Mapping[str, Any]) -> str:
        """The numbers of the filters that show a mistake, with spaces between them."""
        keys = list(_entity_keys(mistake))
        if {"intent", "fallback"} & set(mistake["wrong"]):
            keys += _intent_set_keys(mistake) if self._multi_intent else _intent_keys(mistake)
        return " ".join(str(self._number(key)) for key in dict.fromkeys(keys))

    def _number(self, key: _Key) -> int:
        return self._numbers.setdefault(key, len(self._numbers) + 1)


def _intent_keys(mistake: Mapping[str, Any]) -> Iterator[_Key]:
    yield "intent", mistake["intent"]
    if "intent" in mistake["wrong"]:
        yield "cell", mistake["intent"], mistake["predicted_intent"]
        yield "intent", mistake["predicted_intent"]


def _intent_set_keys(mistake: Mapping[str, Any]) -> Iterator[_Key]:
    """As in the matrix, each missed intent is paired with a spurious one, or else with the fallback."""
    gold = split_intents(mistake["intent"])
    predicted = split_intents(mistake["predicted_intent"])
    for pair in zip_longest(sorted(gold - predicted), sorted(predicted - gold), fillvalue=FALLBACK):
        yield "cell", *pair
    for name in gold ^ predicted or gold:  # if the two are equal, the fallback held all of them back
        yield "intent", name
    for names in (gold, predicted):
        yield "intent_set", join_intents(names) or FALLBACK


def _entity_keys(mistake: Mapping[str, Any]) -> Iterator[_Key]:
    if "entities" in mistake["wrong"]:
        gold = _spans(mistake["entities"])
        predicted = _spans(mistake["predicted_entities"])
        for rule in _RULES:
            for label, outcome in match_spans(gold, predicted, rule):
                if outcome is not Outcome.FOUND:
                    yield f"entity_{rule}", label


def _spans(entities: Sequence[Mapping[str, Any]]) -> list[Span]:
    return [Span(one["start"], one["end"], one["entity"], None, one.get("role"), one.get("group")) for one in entities]
