"""Paired tests of each row of a report against the best row that was scored on the same data."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import ttest_rel

from dietlite.evaluation.reports.sentences import SentenceResults, read_results, value_of
from dietlite.evaluation.reports.tables import Table
from dietlite.evaluation.scores import TASK_NAMES
from dietlite.evaluation.significance import p_value
from dietlite.storage.groups import Group, Label

_CAPTION = (
    "Difference in F1 to the best row on the same data, with its two-sided p-value. Rows that share two or more folds "
    "get a paired t-test over those folds, each the mean of its seeds. Otherwise, rows that share their test sentences "
    "get a paired randomization test over those. The p-values are not corrected for several rows."
)
_TRAINING_ONLY = {"dataset.fold", "dataset.name", "dataset.fraction", "dataset.tagging"}  # these change no test split


class Comparison(NamedTuple):
    """How far a row is ahead of another, in points of F1."""

    difference: float
    p_value: float
    paired_by: str  # such as `10 folds`


class _Row(NamedTuple):
    group: Group
    sentences: SentenceResults


def table(folder: Path, groups: Sequence[Group], labels: Sequence[Label]) -> Table:
    """Returns a row for each group that can be compared with another."""
    rows = [_Row(group, read_results(folder, group)) for group in groups]
    lines = []
    for row, label in zip(rows, labels, strict=True):
        cells = {}
        pairings: dict[str, None] = {}
        for task, name in TASK_NAMES.items():
            comparisons = [_compare(row, other, task) for other in rows if other is not row]
            worst = min(filter(None, comparisons), default=None)
            if worst:
                cells[name] = _describe(worst)
                pairings[worst.paired_by] = None
        if cells:
            lines.append(label | {"paired by": ", ".join(pairings)} | cells)
    return Table(lines, _CAPTION)


def _compare(row: _Row, other: _Row, task: str) -> Comparison | None:
    return compare_folds(row.group, other.group, task) or _compare_sentences(row.sentences, other.sentences, task)


def compare_folds(group: Group, other: Group, task: str) -> Comparison | None:
    """Returns the paired t-test over the folds that both have finished, or None if there are under two."""
    if _scored_on(group) != _scored_on(other):
        return None
    own_scores = _scores_by_fold(group, task)
    other_scores = _scores_by_fold(other, task)
    folds = [fold for fold in own_scores if fold in other_scores]
    if len(folds) < 2:
        return None

    own = np.array([own_scores[fold] for fold in folds])
    others = np.array([other_scores[fold] for fold in folds])
    differences = own - others
    if np.allclose(differences, differences[0]):  # without any spread, t is not defined
        chance = 1.0 if np.isclose(differences[0], 0) else 2 / 2 ** len(folds)  # as the sign test has it
    else:
        chance = float(ttest_rel(own, others).pvalue)
    return Comparison(float(differences.mean()), chance, f"{len(folds)} folds")


def _compare_sentences(results: SentenceResults, other: SentenceResults, task: str) -> Comparison | None:
    if results.examples != other.examples or task not in results.terms or task not in other.terms:
        return None
    own = results.terms[task]
    others = other.terms[task]
    return Comparison(100 * (value_of(own) - value_of(others)), p_value(own, others), f"{len(own):,} sentences")


def _scored_on(group: Group) -> dict[str, Any]:
    """Returns what decides which examples a fold is scored on."""
    deciding: dict[str, Any] = {"split": group.split}
    for key, value in group.settings.items():
        if key.startswith("dataset.") and key not in _TRAINING_ONLY and value is not None:
            deciding[key] = value
    if group.split == "test":
        deciding.pop("dataset.hold_out", None)
    return deciding


def _scores_by_fold(group: Group, task: str) -> dict[Any, float]:
    seeds = defaultdict(list)
    for run in group.runs:
        if run.metrics and task in run.metrics[group.split]:
            seeds[run.fold].append(100 * run.metrics[group.split][task]["micro"]["f1"])
    return {fold: fmean(scores) for fold, scores in seeds.items()}


def _describe(comparison: Comparison) -> str:
    if comparison.difference >= 0:
        return "best"
    chance = "p < 0.001" if comparison.p_value < 0.001 else f"p = {comparison.p_value:.3f}"
    return f"−{-comparison.difference:.2f} ({chance})"
