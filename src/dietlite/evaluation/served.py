"""Scores of the answers as people get them, after the fallback, and which messages are out of scope."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from dietlite.evaluation.calibration import share_of
from dietlite.schema import FALLBACK, Example, Intent, Prediction, split_intents

# Rasa projects often have an intent `out_of_scope`. It says what a fallback says.
OUT_OF_SCOPE = (FALLBACK, "out_of_scope")


@dataclass(frozen=True)
class Scope:
    """The labels that mean out of scope. Every other label is in scope, also one that the model lacks.

    Scores by label count them all as one class, named `counted_as`.
    """

    labels: tuple[str, ...] = OUT_OF_SCOPE
    counted_as: str = FALLBACK

    @classmethod
    def of(cls, examples: Iterable[Example], named: Iterable[str] = (), multi_intent: bool = False) -> Self:
        """The usual labels and the user's. If the examples use only one of them, the class keeps that name."""
        scope = cls(tuple(dict.fromkeys((*OUT_OF_SCOPE, *named))))
        used = {example.intent for example in examples if example.intent and scope.excludes(example.intent)}
        if len(used) == 1 and not multi_intent:  # there, the fallback is the name of the empty set of intents
            return replace(scope, counted_as=used.pop())
        return scope

    def excludes(self, label: str | None) -> bool:
        """Whether a label means out of scope. `chitchat/weather` does if `chitchat` does."""
        return label is not None and (label in self.labels or label.partition("/")[0] in self.labels)

    def class_of(self, label: str) -> str:
        """The name under which a label is counted."""
        return self.counted_as if self.excludes(label) else label

    def is_declined(self, prediction: Prediction) -> bool:
        """Whether the reply is the fallback, or an intent that says the same."""
        return self.excludes(prediction.intent.full_name or prediction.intent.name)

    def is_served_rightly(self, label: str, prediction: Prediction) -> bool:
        """Whether the reply has the labelled intent, or declines a message that is out of scope."""
        if self.excludes(label):
            return self.is_declined(prediction)
        if prediction.intents is not None:
            return split_intents(label) == {one.name for one in prediction.intents}
        return label == (prediction.intent.full_name or prediction.intent.name)

    def confidence(self, prediction: Prediction) -> float:
        """The confidence of the guess. It is 0 for a guess that the message is out of scope."""
        return 0.0 if self.excludes(prediction.guess.name) else prediction.guess.confidence

    def as_counted(self, example: Example, prediction: Prediction) -> tuple[Example, Prediction]:
        """The pair with the names under which it is counted. Declining what is out of scope is the right guess."""
        guess = prediction.guess.name
        if not (example.intent and guess):
            return example, prediction
        if self.excludes(example.intent) and self.is_declined(prediction):
            guess = self.counted_as
        counted_guess = Intent(self.class_of(guess), prediction.guess.confidence)
        return replace(example, intent=self.class_of(example.intent)), replace(prediction, guess=counted_guess)


def score_served(examples: Sequence[Example], predictions: Sequence[Prediction], scope: Scope) -> dict[str, Any] | None:
    """Shares from 0 to 1, or None if no example and reply have an intent. docs/results.md describes the keys."""
    in_scope: list[tuple[Prediction, bool]] = []
    out_of_scope: list[tuple[Prediction, bool]] = []
    for example, prediction in zip(examples, predictions, strict=True):
        if example.intent and prediction.guess.name:
            group = out_of_scope if scope.excludes(example.intent) else in_scope
            group.append((prediction, scope.is_served_rightly(example.intent, prediction)))
    if not in_scope and not out_of_scope:
        return None
    reasons = Counter(prediction.fallback_reason for prediction in predictions if prediction.fallback_reason)
    return {
        "accuracy": share_of([is_right for _, is_right in in_scope + out_of_scope]),
        "in_scope_accuracy": share_of([is_right for _, is_right in in_scope]),
        "out_of_scope_recall": share_of([is_right for _, is_right in out_of_scope]),
        "fallback_rate": share_of([scope.is_declined(prediction) for prediction, _ in in_scope]),
        "auroc": auroc(
            [scope.confidence(prediction) for prediction, _ in in_scope],
            [scope.confidence(prediction) for prediction, _ in out_of_scope],
        ),
        "out_of_scope": len(out_of_scope),
        "fallback_reasons": dict(reasons.most_common()),
    }


def auroc(higher: Sequence[float], lower: Sequence[float]) -> float | None:
    """The area under the ROC curve: the chance that one of `higher` is above one of `lower`. A tie counts half."""
    if not higher or not lower:
        return None
    ordered = np.sort(lower)
    below = ordered.searchsorted(higher, side="left")
    below_or_equal = ordered.searchsorted(higher, side="right")
    return float((below + below_or_equal).mean() / 2 / len(lower))
