"""Which predicted spans count as right."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import Literal

from dietlite.schema import Span

Rule = Literal["overlap", "exact", "role", "group"]


class Outcome(IntEnum):
    FOUND = 0
    SPURIOUS = 1
    MISSED = 2


def match_spans(gold: Sequence[Span], predicted: Sequence[Span], rule: Rule) -> Iterator[tuple[str, Outcome]]:
    """Each gold span is found or missed. A prediction is spurious if it matches no gold span.

    By `overlap`, the paper's rule, one prediction can find two gold spans, and two that find the same one count once.
    By `role` and `group`, only spans that have one count, under a label such as `city.to`, and they must be exact.
    """
    if rule in ("role", "group"):
        gold, predicted = (
            [Span(one.start, one.end, f"{one.entity}.{getattr(one, rule)}") for one in spans if getattr(one, rule)]
            for spans in (gold, predicted)
        )

    def is_matched(span: Span, others: Sequence[Span]) -> bool:
        rivals = (other for other in others if other.entity == span.entity)
        if rule == "overlap":
            return any(span.overlaps(other) for other in rivals)
        return any((span.start, span.end) == (other.start, other.end) for other in rivals)

    yield from ((span.entity, Outcome.FOUND if is_matched(span, predicted) else Outcome.MISSED) for span in gold)
    yield from ((span.entity, Outcome.SPURIOUS) for span in predicted if not is_matched(span, gold))
