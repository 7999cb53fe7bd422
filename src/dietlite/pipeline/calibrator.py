"""Makes confidences mean what they say, by temperature scaling (Guo et al., 2017)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from dietlite.arithmetic import rounded, softmax
from dietlite.labels import Floats
from dietlite.pipeline.component import Component
from dietlite.pipeline.doc import Doc
from dietlite.schema import Entity, Example

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

FEWEST_TO_CALIBRATE = 100  # validation examples
_TEMPERATURES = np.geomspace(0.4, 8, 61)


@dataclass(eq=False)
class Calibrator(Component):
    """Divides `doc.logits` by a temperature, and those of the entities by another. Above 1, they become less sure."""

    name = "calibrator"

    temperature: float = 1.0
    entity_temperature: float = 1.0
    ridge_share: float = 0.3

    def initialize(self, pipeline: "Pipeline") -> None:
        self._labels = pipeline.labels

    def calibrate(self, docs: Sequence[Doc], examples: Sequence[Example]) -> None:
        intents = self._labels.intents
        pairs = [(doc, example) for doc, example in zip(docs, examples, strict=True) if example.intent in intents]
        if self._labels.multi_intent or len(pairs) < FEWEST_TO_CALIBRATE:
            return
        gold = [intents.index(str(example.intent)) for _, example in pairs]

        def fit(share: float) -> tuple[float, float]:
            return best_temperature(np.array([_voted(doc, share) for doc, _ in pairs]), gold)

        self.ridge_share = max((0.15, 0.2, 0.3, 0.45), key=lambda share: fit(share)[1])
        self.temperature = fit(self.ridge_share)[0]

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            doc.logits = _voted(doc, self.ridge_share) / self.temperature
            if doc.ridge_scores.size:
                length = float(np.linalg.norm(np.maximum(doc.ridge_scores, 0)))
                doc.in_scope = min(max((length / 0.47) ** 1.5, 0.001), 1)
            if self.entity_temperature != 1:
                doc.entities = [self._tempered(entity) for entity in doc.entities]

    def _tempered(self, entity: Entity) -> Entity:
        right = entity.confidence ** (1 / self.entity_temperature)
        wrong = (1 - entity.confidence) ** (1 / self.entity_temperature)
        return replace(entity, confidence=rounded(right / (right + wrong)))


def _voted(doc: Doc, share: float) -> Floats:
    if not doc.ridge_scores.size:
        return doc.logits
    return (1 - share) / 0.7 * doc.logits + share * 5.5 / 0.3 * doc.ridge_scores


def best_temperature(logits: Floats, gold: Sequence[int]) -> tuple[float, float]:
    """The temperature under which the `gold` columns are likeliest, and their log-likelihood under it."""
    rows = np.arange(len(gold))
    likelihoods = [np.log(softmax(logits / temperature)[rows, gold] + 1e-12).sum() for temperature in _TEMPERATURES]
    best = int(np.argmax(likelihoods))
    return round(float(_TEMPERATURES[best]), 3), float(likelihoods[best])
