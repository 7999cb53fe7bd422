"""The concept error rate: the word error rate of a sentence's entity types, in their order."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from dietlite.schema import Example, Prediction, Span
from dietlite.text.tokenizer import wording


class Edits(NamedTuple):
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0


def align(reference: Sequence[Hashable], found: Sequence[Hashable]) -> Edits:
    """The fewest edits from one to the other. Of several such ways, the one with the most matches, as in sclite."""
    row = [Edits(insertions=count) for count in range(len(found) + 1)]
    for wanted in reference:
        above, row = row, [row[0]._replace(deletions=row[0].deletions + 1)]
        for diagonal, up, given in zip(above, above[1:], found, strict=False):
            ways = (
                diagonal._replace(substitutions=diagonal.substitutions + (wanted != given)),
                up._replace(deletions=up.deletions + 1),
                row[-1]._replace(insertions=row[-1].insertions + 1),
            )
            row.append(min(ways, key=lambda edits: (sum(edits), edits.substitutions)))
    return row[-1]


def concepts(text: str, spans: Sequence[Span], with_values: bool = False) -> list[Hashable]:
    ordered = sorted(spans, key=lambda span: span.start)
    return [(one.entity, wording(one.value or text[one.start : one.end]) if with_values else None) for one in ordered]


def concept_errors(examples: Sequence[Example], predictions: Sequence[Prediction]) -> dict[str, dict[str, Any]]:
    """`cer`, and `cver`, in which a concept's value must be right too. Empty if the examples have no concepts."""
    count, report = sum(len(example.entities) for example in examples), {}
    for name, with_values in (("cer", False), ("cver", True)) if count else ():
        edits = [
            align(concepts(gold.text, gold.entities, with_values), concepts(gold.text, found.entities, with_values))
            for gold, found in zip(examples, predictions, strict=True)
        ]
        totals = Edits(*map(sum, zip(*edits, strict=True)))
        report[name] = {"rate": sum(totals) / count, **totals._asdict(), "concepts": count}
    return report
