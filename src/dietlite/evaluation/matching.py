"""Matches predicted entities with the gold ones, span by span."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Literal

from dietlite.schema import Example, Prediction, Span

Rule = Literal["overlap", "exact", "role", "group"]


class Outcome(IntEnum):
    """What a span counts as."""

    FOUND = 0  # a true positive
    SPURIOUS = 1  # a false positive
    MISSED = 2  # a false negative


def have_same_spans(gold: Sequence[Span], predicted: Sequence[Span]) -> bool:
    """Whether both have the same places, types, roles and groups. Values do not count."""
    gold_spans, predicted_spans = (
        {(span.start, span.end, span.entity, span.role, span.group) for span in spans} for spans in (gold, predicted)
    )
    return gold_spans == predicted_spans


def has_intent(example: Example, prediction: Prediction) -> bool:
    """Whether the example's intent can be scored. Where a text may have several, having none is a label too."""
    return prediction.intents is not None or bool(example.intent and prediction.guess.name)


def is_frame_right(example: Example, prediction: Prediction) -> bool:
    """Whether the whole semantic frame is right: the intent before the fallback, and all entities."""
    return prediction.has_guessed(example.intent) and have_same_spans(example.entities, prediction.entities)


def match_spans(gold: Sequence[Span], predicted: Sequence[Span], rule: Rule) -> Iterator[tuple[str, Outcome]]:
    """Yields a label and an outcome for each gold span, and for each prediction that matches no gold span.

    By `overlap`, the paper's rule, one prediction can find two gold spans, and two that find the same one count once.
    By `role` and `group`, only spans that have one count, under a label such as `city.to`, and they must be exact.
    """
    if rule in ("role", "group"):
        gold = _labelled_by(rule, gold)
        predicted = _labelled_by(rule, predicted)
    for span in gold:
        if _has_match(span, predicted, rule):
            yield span.entity, Outcome.FOUND
        else:
            yield span.entity, Outcome.MISSED
    for span in predicted:
        if not _has_match(span, gold, rule):
            yield span.entity, Outcome.SPURIOUS


def _labelled_by(detail: str, spans: Sequence[Span]) -> list[Span]:
    """Keeps the spans that have a role, or a group, and appends that to their type."""
    labelled = []
    for span in spans:
        value = getattr(span, detail)
        if value:
            labelled.append(Span(span.start, span.end, f"{span.entity}.{value}"))
    return labelled


def _has_match(span: Span, others: Sequence[Span], rule: Rule) -> bool:
    of_same_type = (other for other in others if other.entity == span.entity)
    if rule == "overlap":
        return any(span.overlaps(other) for other in of_same_type)
    return any(span.start == other.start and span.end == other.end for other in of_same_type)
