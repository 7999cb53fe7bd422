"""Scores of the answers as people get them, after the fallback."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from dietlite.evaluation.calibration import share_of
from dietlite.schema import FALLBACK, Example, Prediction, split_intents

# Rasa projects often have an intent `out_of_scope`. It says what a fallback says.
_DECLINING = (FALLBACK, "out_of_scope")


def is_out_of_scope(intent: str, prediction: Prediction, intents: Collection[str]) -> bool:
    """Whether the model that made `prediction`, and has these intents, should decline a message of this label."""
    if intent in _DECLINING:
        return True
    if intent in intents:
        return False
    can_combine_intents = prediction.intents is not None
    return not (can_combine_intents and split_intents(intent).issubset(intents))


def is_served_rightly(intent: str, prediction: Prediction, intents: Collection[str]) -> bool:
    """Whether the reply has the labelled intent, or declines a message that is out of scope."""
    if is_out_of_scope(intent, prediction, intents):
        return prediction.intent.name in _DECLINING
    if prediction.intents is not None:
        return split_intents(intent) == {one.name for one in prediction.intents}
    return intent == (prediction.intent.full_name or prediction.intent.name)


def score_served(
    examples: Sequence[Example], predictions: Sequence[Prediction], intents: Collection[str]
) -> dict[str, Any] | None:
    """Shares from 0 to 1, or None if no example and reply have an intent. docs/formats.md describes the keys."""
    in_scope: list[tuple[Prediction, bool]] = []
    out_of_scope: list[tuple[Prediction, bool]] = []
    for example, prediction in zip(examples, predictions, strict=True):
        if example.intent and prediction.guess.name:
            group = out_of_scope if is_out_of_scope(example.intent, prediction, intents) else in_scope
            group.append((prediction, is_served_rightly(example.intent, prediction, intents)))
    if not in_scope and not out_of_scope:
        return None
    reasons = Counter(prediction.fallback_reason for prediction in predictions if prediction.fallback_reason)
    return {
        "accuracy": share_of([is_right for _, is_right in in_scope + out_of_scope]),
        "in_scope_accuracy": share_of([is_right for _, is_right in in_scope]),
        "out_of_scope_recall": share_of([is_right for _, is_right in out_of_scope]),
        "fallback_rate": share_of([prediction.intent.name == FALLBACK for prediction, _ in in_scope]),
        "auroc": auroc(
            [scope_confidence(prediction) for prediction, _ in in_scope],
            [scope_confidence(prediction) for prediction, _ in out_of_scope],
        ),
        "out_of_scope": len(out_of_scope),
        "fallback_reasons": dict(reasons.most_common()),
    }


def auroc(higher: Sequence[float], lower: Sequence[float]) -> float | None:
    """The chance that one of `higher` is above one of `lower`. A tie counts half."""
    if not higher or not lower:
        return None
    ordered = np.sort(lower)
    below = ordered.searchsorted(higher, side="left")
    below_or_equal = ordered.searchsorted(higher, side="right")
    return float((below + below_or_equal).mean() / 2 / len(lower))


def scope_confidence(prediction: Prediction) -> float:
    """The confidence of the best intent. It is 0 for an intent that declines the message at any threshold."""
    return 0.0 if prediction.guess.name in _DECLINING else prediction.guess.confidence
