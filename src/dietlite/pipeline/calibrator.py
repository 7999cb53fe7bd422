"""Makes confidences mean what they say, by temperature scaling (Guo et al., 2017)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from dietlite.arithmetic import rounded, softmax
from dietlite.labels import Floats, Labels
from dietlite.pipeline.component import Component
from dietlite.pipeline.doc import Doc
from dietlite.schema import Entity, Example

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

_FEWEST_TO_CALIBRATE = 100  # validation examples
_TEMPERATURES = np.geomspace(0.4, 8, 61)


@dataclass(eq=False)
class Calibrator(Component):
    """Divides `doc.logits` by a temperature, and those of the entities by another. Above 1, they become less sure."""

    name = "calibrator"

    temperature: float = 1.0
    entity_temperature: float = 1.0

    def initialize(self, pipeline: "Pipeline") -> None:
        self._labels = pipeline.labels

    def calibrate(self, docs: Sequence[Doc], examples: Sequence[Example]) -> None:
        labelled, gold = with_gold_intents(docs, examples, self._labels)
        if labelled:
            self.temperature, _ = best_temperature(np.array([doc.logits for doc in labelled]), gold)

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            doc.logits = doc.logits / self.temperature
            if self.entity_temperature != 1:
                doc.entities = [self._tempered(entity) for entity in doc.entities]

    def _tempered(self, entity: Entity) -> Entity:
        right = entity.confidence ** (1 / self.entity_temperature)
        wrong = (1 - entity.confidence) ** (1 / self.entity_temperature)
        return replace(entity, confidence=rounded(right / (right + wrong)))


def with_gold_intents(docs: Sequence[Doc], examples: Sequence[Example], labels: Labels) -> tuple[list[Doc], list[int]]:
    """The validation docs that have one of the model's intents, and its column. Too few to tell anything give none."""
    columns = {intent: column for column, intent in enumerate(labels.intents)}
    pairs = [(doc, columns[one.intent]) for doc, one in zip(docs, examples, strict=True) if one.intent in columns]
    if labels.multi_intent or len(pairs) < _FEWEST_TO_CALIBRATE:
        return [], []
    return [doc for doc, _ in pairs], [column for _, column in pairs]


def best_temperature(logits: Floats, gold: Sequence[int]) -> tuple[float, float]:
    """The temperature under which the `gold` columns are likeliest, and their log-likelihood under it."""
    rows = np.arange(len(gold))
    likelihoods = [np.log(softmax(logits / temperature)[rows, gold] + 1e-12).sum() for temperature in _TEMPERATURES]
    best = int(np.argmax(likelihoods))
    return round(float(_TEMPERATURES[best]), 3), float(likelihoods[best])
