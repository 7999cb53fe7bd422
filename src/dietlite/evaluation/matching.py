"""How predicted entities are held against the gold ones: span by span, or by the concept error rate (CER).

The CER is a word error rate in which the words are a sentence's entity types, in their order.
"""

from collections.abc import Hashable, Iterator, Sequence
from enum import IntEnum
from typing import Any, Literal, NamedTuple

from dietlite.schema import Example, Prediction, Span
from dietlite.text.tokenizer import wording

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


class Edits(NamedTuple):
    """The edits that turn a reference into a hypothesis. Their sum is the Levenshtein distance."""

    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0


def align(reference: Sequence[Hashable], hypothesis: Sequence[Hashable]) -> Edits:
    """Returns the fewest edits between them. Among ties it takes the way with most matches, as sclite does."""
    # Levenshtein's table, a row at a time. row[n] leads from the reference so far to the first n of the hypothesis.
    row = [Edits(insertions=count) for count in range(len(hypothesis) + 1)]
    for expected in reference:
        above = row
        row = [above[0]._replace(deletions=above[0].deletions + 1)]
        for diagonal, up, found in zip(above, above[1:], hypothesis, strict=False):
            left = row[-1]
            ways = (
                diagonal._replace(substitutions=diagonal.substitutions + (expected != found)),
                up._replace(deletions=up.deletions + 1),
                left._replace(insertions=left.insertions + 1),
            )
            row.append(min(ways, key=lambda edits: (sum(edits), edits.substitutions)))
    return row[-1]


def concept_edits(gold: Example, predicted: Prediction, with_values: bool = False) -> Edits:
    """Aligns the concepts of one sentence. With `with_values`, a concept matches only if its value does too."""
    reference = _concepts(gold.text, gold.entities, with_values)
    hypothesis = _concepts(gold.text, predicted.entities, with_values)
    return align(reference, hypothesis)


def concept_errors(examples: Sequence[Example], predictions: Sequence[Prediction]) -> dict[str, dict[str, Any]]:
    """Returns `cer`, and `cver`, in which a concept's value must be right too. Without gold concepts it is empty."""
    count = sum(len(example.entities) for example in examples)
    if not count:
        return {}
    report = {}
    for name, with_values in (("cer", False), ("cver", True)):
        pairs = zip(examples, predictions, strict=True)
        by_sentence = [concept_edits(gold, predicted, with_values) for gold, predicted in pairs]
        totals = Edits(
            substitutions=sum(edits.substitutions for edits in by_sentence),
            deletions=sum(edits.deletions for edits in by_sentence),
            insertions=sum(edits.insertions for edits in by_sentence),
        )
        report[name] = {"rate": sum(totals) / count, **totals._asdict(), "concepts": count}
    return report


def _concepts(text: str, spans: Sequence[Span], with_values: bool) -> list[Hashable]:
    ordered = sorted(spans, key=lambda span: span.start)
    if not with_values:
        return [span.entity for span in ordered]
    return [(span.entity, wording(span.value or text[span.start : span.end])) for span in ordered]
