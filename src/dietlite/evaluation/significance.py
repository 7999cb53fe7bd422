"""95% confidence intervals and paired significance tests.

Accuracy, F1 and CER are each a ratio of two sums over sentences. So a sentence is reduced to its terms of those sums,
and the terms are what is resampled.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from dietlite.evaluation.matching import Outcome, Rule, has_intent, is_frame_right, match_spans
from dietlite.papers.concepts import concept_edits
from dietlite.schema import Example, Prediction, split_intents

Terms = NDArray[np.float64]  # [sentences, 2]: each one's part of the numerator and of the denominator
_DRAWS = 2000
_TINY = 1e-12


def terms(examples: Sequence[Example], predictions: Sequence[Prediction]) -> dict[str, Terms]:
    """Returns the terms of each score for which the examples have labels.

    `intent` and `frame` are accuracies. `intent_f1` differs from `intent` where a text may have several intents.
    """
    pairs = list(zip(examples, predictions, strict=True))
    scorers: dict[str, Callable[[Example, Prediction], tuple[int, int]]] = {}
    if any(has_intent(*pair) for pair in pairs):
        scorers |= {"intent": _intent_accuracy, "intent_f1": _intent_f1}
    if any(example.entities for example in examples):
        scorers["entity_overlap"] = partial(_span_f1, "overlap")
        scorers["entity_exact"] = partial(_span_f1, "exact")
        scorers["cer"] = _concept_error_rate
        if "intent" in scorers:
            scorers["frame"] = _frame_accuracy
    return {name: np.array([scorer(*pair) for pair in pairs], float) for name, scorer in scorers.items()}


def _intent_accuracy(gold: Example, predicted: Prediction) -> tuple[int, int]:
    return (predicted.has_guessed(gold.intent), 1) if has_intent(gold, predicted) else (0, 0)


def _intent_f1(gold: Example, predicted: Prediction) -> tuple[int, int]:
    if predicted.intents is None:
        return _intent_accuracy(gold, predicted)
    wanted = split_intents(gold.intent)
    found = split_intents(predicted.guess.name)
    return 2 * len(wanted & found), len(wanted) + len(found)


def _span_f1(rule: Rule, gold: Example, predicted: Prediction) -> tuple[int, int]:
    outcomes = [outcome for _, outcome in match_spans(gold.entities, predicted.entities, rule)]
    hits = outcomes.count(Outcome.FOUND)
    return 2 * hits, hits + len(outcomes)


def _concept_error_rate(gold: Example, predicted: Prediction) -> tuple[int, int]:
    return sum(concept_edits(gold, predicted)), len(gold.entities)


def _frame_accuracy(gold: Example, predicted: Prediction) -> tuple[int, int]:
    return (is_frame_right(gold, predicted), 1) if has_intent(gold, predicted) else (0, 0)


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


def p_value(first: Terms, second: Terms, draws: int = _DRAWS) -> float:
    """Compares two systems on the same sentences, by the paired randomization test.

    Returns how often swapping their answers at random gives a difference as large as the observed one. That is never
    below one in `draws`.
    """
    differences, counts = np.unique(second - first, axis=0, return_counts=True)
    swapped_counts = np.random.default_rng(0).binomial(counts, 0.5, (draws, len(counts)))
    shifts = swapped_counts @ differences

    first_sums = first.sum(axis=0)
    second_sums = second.sum(axis=0)
    observed = abs(ratio(first_sums) - ratio(second_sums))
    drawn = np.abs(ratio(first_sums + shifts) - ratio(second_sums - shifts))
    as_large = (drawn >= observed - _TINY).sum().item()
    return (as_large + 1) / (draws + 1)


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
