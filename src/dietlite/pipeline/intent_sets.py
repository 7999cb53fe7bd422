"""`model.multi_intent`: from each intent's own confidence to the intents that apply, and one name for them all."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from dietlite.arithmetic import rounded
from dietlite.pipeline.component import Component, TrainingData, extended
from dietlite.pipeline.doc import Doc
from dietlite.schema import FALLBACK, Intent, join_intents, split_intents

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline


@dataclass(eq=False)
class IntentSets(Component):
    """Sets `doc.intents`, and gives `doc.intent` and `doc.guess` names such as `card+lost`."""

    name = "intent_sets"

    combinations: list[str] = field(default_factory=list)  # the examples' labels
    applies_from: float = 0.3  # chosen on training rows
    named_from: float = 0.5  # an assistant acts on `intent`, so a doubtful part stays out of it

    def fit(self, data: TrainingData, previous: Self | None) -> None:
        labels = sorted({example.intent for example in data.examples if example.intent} - {FALLBACK})
        self.combinations = extended(previous.combinations if previous else (), labels)

    def initialize(self, pipeline: "Pipeline") -> None:
        self._label_of = {split_intents(label): label for label in self.combinations}

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            ranking = (Intent(name, rounded(confidence)) for name, confidence in doc.confidences.items())
            applying = tuple(intent for intent in ranking if intent.confidence >= self.applies_from)
            doc.guess = self._joined(applying) if applying else Intent(FALLBACK, rounded(1 - doc.guess.confidence))
            doc.intents = () if doc.fallback_reason else applying
            least = max(doc.threshold, self.named_from)
            doc.intent = self._known_label([one for one in doc.intents if one.confidence >= least]) or doc.intent

    def _joined(self, intents: tuple[Intent, ...]) -> Intent:
        """Joins intents into one name, as the examples spell it if they have it, with the lowest of the confidences."""
        names = [str(intent.name) for intent in intents]
        label = self._label_of.get(frozenset(names), join_intents(names))
        return Intent(label, min(intent.confidence for intent in intents))

    def _known_label(self, applying: Sequence[Intent]) -> Intent | None:
        """The examples' label that covers most of these intents and no other, since a Rasa domain knows only those."""
        confidences = {intent.name: intent.confidence for intent in applying}
        fitting = [parts for parts in self._label_of if parts <= confidences.keys()]
        if not fitting:
            return None
        parts = max(fitting, key=lambda parts: (len(parts), sum(confidences[name] for name in sorted(parts))))
        return Intent(self._label_of[parts], min(confidences[name] for name in parts))
