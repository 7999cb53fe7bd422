"""Calibration: how well confidences match accuracy, and what each threshold would gain and cost."""

from collections.abc import Sequence
from typing import Any, NamedTuple

BINS = 10
THRESHOLDS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


class Answer(NamedTuple):
    """A model's best intent for one example."""

    confidence: float
    is_right: bool
    in_scope: bool = True  # the model should answer it, and not decline it
    declines: bool = False  # the intent is one that means out of scope
    is_held_back: bool = False  # it gets the fallback however confident it is, as an ambiguous one does

    def is_given_at(self, threshold: float) -> bool:
        """Whether the user gets an intent in scope. A threshold of 0 turns the fallback off for all its reasons."""
        falls_back = threshold > 0 and (self.is_held_back or self.confidence < threshold)
        return not (falls_back or self.declines)


def confidence_bins(answers: Sequence[Answer]) -> list[dict[str, Any]]:
    """How many answers were right and wrong in each tenth of the confidence, and their mean confidence."""
    members: list[list[Answer]] = [[] for _ in range(BINS)]
    for answer in answers:
        members[min(int(answer.confidence * BINS), BINS - 1)].append(answer)
    return [_describe_bin(index, own) for index, own in enumerate(members)]


def _describe_bin(index: int, answers: Sequence[Answer]) -> dict[str, Any]:
    return {
        "from": index / BINS,
        "to": (index + 1) / BINS,
        "right": sum(answer.is_right for answer in answers),
        "wrong": sum(not answer.is_right for answer in answers),
        "confidence": share_of([answer.confidence for answer in answers]),
    }


def calibration_error(answers: Sequence[Answer]) -> float | None:
    """The expected calibration error: the gap between confidence and accuracy, averaged over the bins by size."""
    if not answers:
        return None
    filled = [one for one in confidence_bins(answers) if one["confidence"] is not None]
    gaps = [abs(one["confidence"] * (one["right"] + one["wrong"]) - one["right"]) for one in filled]
    return sum(gaps) / len(answers)


def at_threshold(answers: Sequence[Answer], threshold: float) -> dict[str, float | None]:
    """A row of the threshold table. Its shares are from 0 to 1, or None where the denominator is 0."""
    in_scope = [answer for answer in answers if answer.in_scope]
    answered_rightly = [one.is_right and one.is_given_at(threshold) for one in in_scope]
    declined_rightly = [not one.is_given_at(threshold) for one in answers if not one.in_scope]
    return {
        "threshold": threshold,
        "answered": share_of([one.is_given_at(threshold) for one in in_scope]),
        "right_of_answered": share_of([one.is_right for one in in_scope if one.is_given_at(threshold)]),
        "accuracy": share_of(answered_rightly),
        "mistakes_caught": share_of([not one.is_given_at(threshold) for one in in_scope if not one.is_right]),
        "out_of_scope_recall": share_of(declined_rightly),
    }


def recommend_threshold(answers: Sequence[Answer], present: float) -> float | None:
    """The threshold with the most right answers less wrong ones. Of equally good ones, the nearest to the present one.

    Without examples out of scope, nothing shows the harm of a lower threshold, so none is recommended.
    """
    if not answers:
        return None
    lowest = present if all(answer.in_scope for answer in answers) else 0

    def merit(threshold: float) -> tuple[int, float]:
        given = [answer for answer in answers if answer.is_given_at(threshold)]
        right = sum(answer.is_right and answer.in_scope for answer in given)
        wrong = len(given) - right
        return right - wrong, -abs(threshold - present)

    return max((one for one in sorted({*THRESHOLDS, present}) if one >= lowest), key=merit)


def share_of(values: Sequence[float]) -> float | None:
    """The mean, which for booleans is the share that is true. None if there are no values."""
    return sum(values) / len(values) if values else None
