"""All that `dietlite evaluate` finds, as plain data. docs/formats.md describes the keys."""

from collections.abc import Sequence
from typing import Any

from dietlite.evaluation.calibration import THRESHOLDS, Answer, at_threshold, calibration_error, confidence_bins
from dietlite.evaluation.scores import confusion, score, score_further
from dietlite.evaluation.served import is_out_of_scope, is_served_rightly, scope_confidence, score_served
from dietlite.evaluation.suspects import find_suspects
from dietlite.formats.corpus import Record
from dietlite.labels import Labels
from dietlite.schema import FALLBACK, Example, Prediction, Span


def assess(
    records: Sequence[Record], predictions: Sequence[Prediction], labels: Labels, threshold: float
) -> dict[str, Any]:
    """Scores, calibration and mistakes of a model with these labels. Its threshold is only reported."""
    examples = [record.example for record in records]
    pairs = list(zip(records, predictions, strict=True))
    scores = score(examples, predictions, labels)
    known = set(labels.intents) - {FALLBACK}
    answers = [
        Answer(scope_confidence(found), found.has_guessed(gold.intent), not is_out_of_scope(gold.intent, found, known))
        for gold, found in zip(examples, predictions, strict=True)
        if gold.intent and found.guess.name
    ]
    in_scope = [answer for answer in answers if answer.in_scope]
    cases = [_case(record, found, labels, "entity_exact" in scores) for record, found in pairs]
    known_labels = {one.intent for one in examples if one.intent and _is_known(one.intent, labels)}
    suspects = find_suspects(records, predictions, cases, known_labels)
    return {
        "examples": len(examples),
        "scores": scores,
        **score_further(examples, predictions, scores),
        "served": score_served(examples, predictions, known),
        "confusion": [
            {"intent": gold, "predicted": name, "count": count}
            for (gold, name), count in confusion(examples, predictions).most_common()
        ],
        "unknown_intents": sorted(_intents_of(examples, labels) - {*known, FALLBACK}) if known else [],
        "threshold": threshold,
        "fallbacks": sum(found.intent.name == FALLBACK for found in predictions),
        "calibration_error": calibration_error(in_scope),
        "confidence_bins": confidence_bins(in_scope),
        "thresholds": [at_threshold(answers, one) for one in sorted({*THRESHOLDS, threshold})] if answers else [],
        "recommended_threshold": _recommend_threshold(answers, threshold),
        "mistakes": [case for case in cases if case["wrong"]],
        "likely_wrong_labels": sorted(suspects, key=lambda case: -case["confidence"]),
    }


def _recommend_threshold(answers: Sequence[Answer], present: float) -> float | None:
    """The threshold with the most right answers less wrong ones. Of equally good ones, the nearest to the present one.

    Without examples out of scope, nothing shows the harm of a lower threshold, so none is recommended.
    """
    if not answers:
        return None
    lowest = present if all(answer.in_scope for answer in answers) else 0

    def merit(threshold: float) -> tuple[int, float]:
        given = [answer for answer in answers if answer.confidence >= threshold]
        right = sum(answer.is_right and answer.in_scope for answer in given)
        wrong = len(given) - right
        return right - wrong, -abs(threshold - present)

    return max((one for one in sorted({*THRESHOLDS, present}) if one >= lowest), key=merit)


def _intents_of(examples: Sequence[Example], labels: Labels) -> set[str]:
    return {name for example in examples for name in labels.intents_in(example.intent)}


def _is_known(label: str, labels: Labels) -> bool:
    """Whether the model has learnt to answer with this label, other than by falling back."""
    names = labels.intents_in(label)
    return bool(names) and FALLBACK not in names and names.issubset(labels.intents)


def _case(record: Record, found: Prediction, labels: Labels, has_entities: bool) -> dict[str, Any]:
    example = record.example
    wrong = []
    if example.intent and labels.intents and (fault := _intent_fault(example.intent, found, labels)):
        wrong.append(fault)
    if has_entities and {*map(_essence, example.entities)} != {*map(_essence, found.entities)}:
        wrong.append("entities")
    return example.to_dict() | {
        "file": record.place.file,
        "line": record.place.line,
        "predicted_intent": found.guess.name,
        "confidence": found.guess.confidence,
        "fallback_reason": found.fallback_reason,
        "predicted_entities": [entity.to_dict() for entity in found.entities],
        "wrong": wrong,
    }


def _intent_fault(intent: str, found: Prediction, labels: Labels) -> str | None:
    """`intent` for a wrong one, and `fallback` for a right one that the model held back."""
    if is_served_rightly(intent, found, labels.intents):
        return None
    if not found.has_guessed(intent):
        return "intent"
    if found.intent.name == FALLBACK and not is_out_of_scope(intent, found, labels.intents):
        return "fallback"
    return None


def _essence(span: Span) -> tuple[Any, ...]:
    return span.start, span.end, span.entity, span.role, span.group
