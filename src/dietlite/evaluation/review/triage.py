"""What to label next, as plain data. docs/improving.md describes the keys."""

from collections.abc import Iterable, Sequence
from typing import Any

from dietlite.evaluation.evaluate import predict_examples
from dietlite.evaluation.review.doubt import Candidate, judge
from dietlite.evaluation.review.duplicates import count_messages
from dietlite.evaluation.review.grouping import Group, group_unknown
from dietlite.evaluation.review.messages import Message
from dietlite.evaluation.review.selection import choose
from dietlite.inference.model import Model
from dietlite.schema import FALLBACK, Example, Prediction, Span

_DUPLICATES_SHOWN = 3
_MEMBERS_SHOWN = 20
_ALTERNATIVES = 3


def triage(model: Model, messages: Iterable[Message], count: int, labelled: Iterable[str] = ()) -> dict[str, Any]:
    """The `count` messages most worth labelling, and groups of unknown ones. `labelled` texts are not chosen again."""
    tally = count_messages(messages, labelled)
    candidates = judge(model, tally.distinct)
    choices = choose(candidates, count)
    groups = group_unknown(candidates)

    group_of = {member.form: number for number, group in enumerate(groups, 1) for member in group.members}
    rows = _describe(model, [choice.candidate for choice in choices])
    for row, (candidate, duplicates) in zip(rows, choices, strict=True):
        row["count"] += sum(one.occurrences for one in duplicates)
        row["near_duplicates"] = [one.example.text for one in duplicates[:_DUPLICATES_SHOWN]]
        row["group"] = group_of.get(candidate.form)
    return {
        "total": sum(one.occurrences for one in candidates) + tally.left_out.total(),
        "left_out": dict(tally.left_out),
        "distinct": len(candidates),
        "fallbacks": sum(one.occurrences for one in candidates if one.answer == FALLBACK),
        "messages": rows,
        "groups": [_describe_group(model, group) for group in groups],
    }


def _describe_group(model: Model, group: Group) -> dict[str, Any]:
    return {
        "keywords": group.keywords,
        "count": group.occurrences,
        "distinct": len(group.members),
        "messages": _describe(model, group.members[:_MEMBERS_SHOWN]),
    }


def _describe(model: Model, candidates: Sequence[Candidate]) -> list[dict[str, Any]]:
    """They are parsed again, as keeping every reply of a large log would take much memory."""
    predictions = predict_examples(model, [candidate.example for candidate in candidates])
    return [_describe_message(model, *pair) for pair in zip(candidates, predictions, strict=True)]


def _describe_message(model: Model, candidate: Candidate, prediction: Prediction) -> dict[str, Any]:
    """No key is `intent`, so that a guess cannot be taken for a label."""
    learnt = [one for one in prediction.entities if one.entity in model.labels.tags.entities]
    spans = tuple(Span(one.start, one.end, one.entity, role=one.role, group=one.group) for one in learnt)
    others = set(model.intents) - {prediction.guess.name, FALLBACK}
    return {
        "text": prediction.text,
        "count": candidate.occurrences,
        "guess": prediction.guess.name,
        "confidence": prediction.guess.confidence,
        "fallback_reason": prediction.fallback_reason,
        "alternatives": [one.to_dict() for one in prediction.intent_ranking if one.name in others][:_ALTERNATIVES],
        "entities": Example(prediction.text, entities=spans).to_dict()["entities"],
        "expect": list(candidate.example.expect),
    }
