"""The concept error rate (CER), MEDIA's official score: a word error rate over a sentence's entity types."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from dietlite.schema import Example, Prediction, Span
from dietlite.text.tokenizer import wording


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
