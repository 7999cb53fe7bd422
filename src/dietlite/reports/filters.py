"""Ties each label and each cell of the confusion matrix to exactly its own mistakes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dietlite.evaluation.matching import Outcome, Rule, match_spans
from dietlite.schema import Span

_Key = tuple[str, ...]  # a task and one of its labels, or `cell` with a gold and a predicted intent
_RULES: tuple[Rule, ...] = ("exact", "role", "group")


class Filters:
    """Numbers the filters. A link names one number, and a mistake's row has the numbers of all that show it."""

    def __init__(self) -> None:
        self._numbers: dict[_Key, int] = {}

    def link(self, *key: str) -> str:
        """The address within the page at which this filter is on."""
        return f"#mistakes-{self._number(key)}"

    def of(self, mistake: Mapping[str, Any]) -> str:
        """The numbers of the filters that show a mistake, with spaces between them."""
        return " ".join(str(self._number(key)) for key in dict.fromkeys(_keys(mistake)))

    def _number(self, key: _Key) -> int:
        return self._numbers.setdefault(key, len(self._numbers) + 1)


def _keys(mistake: Mapping[str, Any]) -> Iterator[_Key]:
    if "intent" in mistake["wrong"]:
        yield "cell", mistake["intent"], mistake["predicted_intent"]
        yield "intent", mistake["predicted_intent"]
    if "intent" in mistake["wrong"] or "fallback" in mistake["wrong"]:
        yield "intent", mistake["intent"]
    if "entities" in mistake["wrong"]:
        gold = _spans(mistake["entities"])
        predicted = _spans(mistake["predicted_entities"])
        for rule in _RULES:
            for label, outcome in match_spans(gold, predicted, rule):
                if outcome is not Outcome.FOUND:
                    yield f"entity_{rule}", label


def _spans(entities: Sequence[Mapping[str, Any]]) -> list[Span]:
    return [Span(one["start"], one["end"], one["entity"], None, one.get("role"), one.get("group")) for one in entities]
