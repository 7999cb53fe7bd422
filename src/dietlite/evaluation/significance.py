"""95% confidence intervals and paired significance tests.

Accuracy, F1 and CER are each a ratio of two sums over sentences. So a sentence is reduced to its terms of those sums,
and the terms are what is resampled.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dietlite.evaluation.matching import Outcome, concept_edits, match_spans
from dietlite.schema import Example, Prediction

Terms = NDArray[np.float64]  # [sentences, 2]: each one's part of the numerator and of the denominator
_DRAWS = 2000
_TINY = 1e-12


def terms(examples: Sequence[Example], predictions: Sequence[Prediction]) -> dict[str, Terms]:
    """Returns the terms of `intent` (accuracy), `entity_exact` (F1) and `cer`, where the examples have such labels."""
    accuracy = []
    f1 = []
    cer = []
    for gold, predicted in zip(examples, predictions, strict=True):
        has_intent = predicted.intents is not None or bool(gold.intent and predicted.guess.name)
        accuracy.append((has_intent and predicted.has_guessed(gold.intent), has_intent))

        outcomes = match_spans(gold.entities, predicted.entities, "exact")
        hits = sum(outcome is Outcome.FOUND for _, outcome in outcomes)
        f1.append((2 * hits, len(gold.entities) + len(predicted.entities)))
        cer.append((sum(concept_edits(gold, predicted)), len(gold.entities)))

    by_score = {}
    if any(has_intent for _, has_intent in accuracy):
        by_score["intent"] = np.array(accuracy, float)
    if any(example.entities for example in examples):
        by_score["entity_exact"] = np.array(f1, float)
        by_score["cer"] = np.array(cer, float)
    return by_score


def ratio(sums: Terms) -> NDArray[np.float64]:
    """Returns the score for each pair of a numerator and a denominator: `[..., 2]` to `[...]`."""
    return sums[..., 0] / np.maximum(sums[..., 1], _TINY)


def interval(sentences: Terms) -> list[float]:
    """Returns the ends of the score's 95% interval, by the percentile bootstrap."""
    # Drawing how often each distinct row occurs is the same as drawing sentences, and quicker.
    distinct, counts = np.unique(sentences, axis=0, return_counts=True)
    drawn_counts = np.random.default_rng(0).multinomial(len(sentences), counts / len(sentences), _DRAWS)
    sums = drawn_counts @ distinct
    has_denominator = sums[:, 1] > 0  # a draw from very few sentences may have none
    return np.quantile(ratio(sums[has_denominator]), [0.025, 0.975]).tolist()


def p_value(first: Terms, second: Terms) -> float:
    """Compares two systems on the same sentences, by the paired randomization test.

    Returns how often swapping their answers at random gives a difference as large as the observed one.
    """
    differences, counts = np.unique(second - first, axis=0, return_counts=True)
    swapped_counts = np.random.default_rng(0).binomial(counts, 0.5, (_DRAWS, len(counts)))
    shifts = swapped_counts @ differences

    first_sums = first.sum(axis=0)
    second_sums = second.sum(axis=0)
    observed = abs(ratio(first_sums) - ratio(second_sums))
    drawn = np.abs(ratio(first_sums + shifts) - ratio(second_sums - shifts))
    as_large = (drawn >= observed - _TINY).sum().item()
    return (as_large + 1) / (_DRAWS + 1)


def sign_test(wins: int, losses: int) -> float:
    """McNemar's exact test: the chance of a split at least this uneven, either way, if both were equally likely."""
    trials = wins + losses
    ways = 1  # to lose exactly `count` times
    as_uneven = 0
    for count in range(min(wins, losses) + 1):
        as_uneven += ways
        ways = ways * (trials - count) // (count + 1)
    return min(2 * as_uneven / 2**trials, 1.0)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction of several tests, after which the chance of any false finding is within the level of one."""
    corrected = [0.0] * len(p_values)
    highest = 0.0
    for rank, index in enumerate(np.argsort(p_values).tolist()):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        corrected[index] = min(highest, 1.0)
    return corrected
