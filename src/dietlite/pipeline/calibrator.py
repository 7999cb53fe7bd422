"""Calibrates confidences by temperature scaling (Guo et al., 2017)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from dietlite.arithmetic import rounded, to_probabilities
from dietlite.labels import Floats, Floats32, Labels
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
        labelled, targets = with_gold_intents(docs, examples, self._labels)
        if labelled:
            logits = np.array([doc.logits for doc in labelled])
            self.temperature, _ = best_temperature(logits, targets, self._labels.multi_intent)

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            doc.logits = doc.logits / self.temperature
            if self.entity_temperature != 1:
                doc.entities = [self._tempered(entity) for entity in doc.entities]

    def _tempered(self, entity: Entity) -> Entity:
        right = entity.confidence ** (1 / self.entity_temperature)
        wrong = (1 - entity.confidence) ** (1 / self.entity_temperature)
        return replace(entity, confidence=rounded(right / (right + wrong)))


def with_gold_intents(docs: Sequence[Doc], examples: Sequence[Example], labels: Labels) -> tuple[list[Doc], Floats32]:
    """The validation docs whose intent the model has, and their targets. Both are empty if there are too few."""
    targets = labels.to_targets(examples)
    rows = np.flatnonzero(targets.any(axis=1))
    if len(rows) < _FEWEST_TO_CALIBRATE:
        rows = rows[:0]
    return [docs[row] for row in rows.tolist()], targets[rows]


def best_temperature(logits: Floats, targets: Floats32, multi_intent: bool) -> tuple[float, float]:
    """The temperature that maximizes the targets' log-likelihood, and that log-likelihood."""

    def log_likelihood(temperature: float) -> float:
        probabilities = to_probabilities(logits / temperature, multi_intent)
        of_truth = np.where(targets, probabilities, 1 - probabilities) if multi_intent else probabilities[targets > 0]
        return float(np.log(of_truth + 1e-12).sum())

    best = max(_TEMPERATURES, key=log_likelihood)
    return round(float(best), 3), log_likelihood(best)
