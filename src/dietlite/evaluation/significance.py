"""95% intervals and paired tests. Each score is a ratio of two sums over sentences, so sentences are what is drawn."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dietlite.evaluation.concepts import align, concepts
from dietlite.evaluation.matching import Outcome, match_spans
from dietlite.schema import Example, Prediction

Terms = NDArray[np.float64]  # [sentences, 2]: each one's part of the numerator and of the denominator
_DRAWS = 2000


def terms(examples: Sequence[Example], predictions: Sequence[Prediction]) -> dict[str, Terms]:
    """For `intent` (accuracy), `entity_exact` (F1) and `cer`, where the examples have such labels."""
    rows = []
    for gold, found in zip(examples, predictions, strict=True):
        hits = sum(outcome is Outcome.FOUND for _, outcome in match_spans(gold.entities, found.entities, "exact"))
        edits = align(concepts(gold.text, gold.entities), concepts(gold.text, found.entities))
        is_scored = bool(gold.intent and found.guess.name)
        rows.append(
            [
                (is_scored and gold.intent == found.guess.name, is_scored),
                (2 * hits, len(gold.entities) + len(found.entities)),
                (sum(edits), len(gold.entities)),
            ]
        )
    table = np.array(rows, float).reshape(-1, 3, 2).swapaxes(0, 1)
    named = dict(zip(("intent", "entity_exact", "cer"), table, strict=True))
    return {name: one for name, one in named.items() if named["intent" if name == "intent" else "cer"][:, 1].any()}


def ratio(sums: Terms) -> NDArray[np.float64]:
    return sums[..., 0] / np.maximum(sums[..., 1], 1e-12)


def interval(sentences: Terms) -> list[float]:
    """The percentile bootstrap's. A draw without a denominator, from very few sentences, says nothing."""
    kinds, counts = np.unique(sentences, axis=0, return_counts=True)  # drawing among these is the same, and quicker
    sums = np.random.default_rng(0).multinomial(len(sentences), counts / len(sentences), _DRAWS) @ kinds
    return np.quantile(ratio(sums[sums[:, 1] > 0]), [0.025, 0.975]).tolist()


def p_value(first: Terms, second: Terms) -> float:
    """Of the paired randomization test: how often swapping the two systems' sentences gives as large a difference."""
    pairs, counts = np.unique(second - first, axis=0, return_counts=True)
    moved = np.random.default_rng(0).binomial(counts, 0.5, (_DRAWS, len(counts))) @ pairs
    one, other = first.sum(axis=0), second.sum(axis=0)
    as_large = np.abs(ratio(one + moved) - ratio(other - moved)) >= abs(ratio(one) - ratio(other)) - 1e-12
    return (as_large.sum().item() + 1) / (_DRAWS + 1)
