"""Precision, recall and F1 from counts."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

TASK_NAMES = {"intent": "intent", "entity_overlap": "entity, overlap", "entity_exact": "entity, exact span"}
_MEASURES = ("precision", "recall", "f1")


def summarize(counts: Mapping[str, Sequence[int]]) -> dict[str, Any]:
    """`counts` has found, spurious and missed for each label. A label without any count is left out."""
    labels = {label: _scores(*row) for label, row in counts.items() if any(row)}
    micro = _scores(*(sum(row[outcome] for row in counts.values()) for outcome in range(3)))
    macro = {measure: fmean([scores[measure] for scores in labels.values()] or [0]) for measure in _MEASURES}
    return {"micro": micro, "macro": macro, "labels": labels}


def _scores(found: int, spurious: int, missed: int) -> dict[str, float]:
    return {
        "precision": found / max(found + spurious, 1),
        "recall": found / max(found + missed, 1),
        "f1": 2 * found / max(2 * found + spurious + missed, 1),
        "support": found + missed,
    }
