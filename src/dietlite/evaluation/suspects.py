"""Finds likely label errors among a model's mistakes.

A model can be sure and wrong, above all about a rare wording. So the other examples must agree with it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

from dietlite.corpus import Record
from dietlite.features.similarity import TermIndex
from dietlite.formats.audit import by_wording
from dietlite.schema import Prediction, split_intents

Case = dict[str, Any]  # an example with the model's answer, as evaluation.json has it

_SURE = 0.6  # the model's confidence in another intent
_RULED_OUT = 0.005  # and its confidence in the label
_SURE_OF_ENTITY = 0.98
_ALIKE = 0.3  # the similarity to the nearest example of that other intent
_TIMES_AS_ALIKE = 2  # as to the nearest other example of the label
_MIN_REFERENCES = 5  # with fewer examples of an intent, the model's word must do
_MAX_REFERENCES = 300


def find_suspects(
    records: Sequence[Record], predictions: Sequence[Prediction], cases: Sequence[Case], known: Collection[str]
) -> Iterator[Case]:
    """Yields those of the cases, each with a reason. `known` has the labels that the model can answer with."""
    twins = {}
    for group in by_wording(records).values():
        twins.update(dict.fromkeys(group, group))
    references = _ReferenceExamples(records)
    for record, prediction, case in zip(records, predictions, cases, strict=True):
        guess = case["predicted_intent"]
        if "intent" in case["wrong"] and case["intent"] in known:
            if twin := next((one for one in twins[record] if one.example.intent == guess), None):
                yield case | {"reason": f"the same text is {guess} at {twin.place.seen_from(record.place)}"}
            elif _rules_out(prediction, case["intent"]) and references.agree(record, guess):
                yield case | {"reason": f"the model is sure of {guess}"}
        elif "entities" in case["wrong"] and (unmarked := _unmarked(case)):
            yield case | {"reason": f"the model is sure of an unmarked {unmarked}"}


class _ReferenceExamples:
    """A sample of each intent's examples, to compare a doubtful example with."""

    def __init__(self, records: Sequence[Record]) -> None:
        self._records: list[Record] = []
        self._positions: dict[str | None, list[int]] = defaultdict(list)  # by intent
        for record in records:
            own = self._positions[record.example.intent]
            if len(own) < _MAX_REFERENCES:
                own.append(len(self._records))
                self._records.append(record)

    def agree(self, record: Record, guess: str) -> bool:
        """Whether the example is worded much more like those of `guess` than like the others of its own intent."""
        if len(self._positions[guess]) < _MIN_REFERENCES:
            return True
        similarities = self._index.similarities(record.example.text)
        peers = [one for one in self._positions[record.example.intent] if self._records[one] is not record]
        like_guess = similarities[self._positions[guess]].max()
        like_label = similarities[peers].max(initial=0)
        return bool(like_guess >= max(_ALIKE, _TIMES_AS_ALIKE * like_label))

    @cached_property
    def _index(self) -> TermIndex:
        return TermIndex([record.example.text for record in self._records])


def _rules_out(prediction: Prediction, label: str) -> bool:
    confidences = {intent.name: intent.confidence for intent in prediction.intent_ranking}
    if response := prediction.response:  # the ranking has `faq`, and the label is such as `faq/hours`
        confidences |= {one.name: one.confidence * confidences.get(response.intent, 0) for one in response.ranking}
    names = [label] if prediction.intents is None else split_intents(label)
    of_label = min(confidences.get(name, 0) for name in names)
    return prediction.guess.confidence >= _SURE and of_label < _RULED_OUT


def _unmarked(case: Case) -> str | None:
    for found in case["predicted_entities"]:
        touches = any(gold["start"] < found["end"] and found["start"] < gold["end"] for gold in case["entities"])
        if found["confidence_entity"] >= _SURE_OF_ENTITY and not touches:
            return found["entity"]
    return None
