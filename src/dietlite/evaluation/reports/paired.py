"""Which rows of a report are significantly behind the best one, and the French benchmark's table, which stars them."""

from collections import defaultdict
from collections.abc import Sequence
from math import comb
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import ttest_ind_from_stats, ttest_rel

from dietlite.evaluation.reports.rows import Row, by_test_set
from dietlite.evaluation.reports.tables import Table
from dietlite.evaluation.scores import REPORTED_TASKS
from dietlite.evaluation.significance import Terms, holm, interval, p_value
from dietlite.papers import french
from dietlite.storage.groups import Group

_LEVEL = 0.05
_LEAST_DRAWS = 2000
_DRAWS_PER_PAIR = 100  # so that a corrected p-value can still be as low as 0.01
_FOLDS = "folds"
_SEEDS = "seeds"
_SENTENCES = "sentences"
_BOTH = "seeds and sentences"
_METHODS = {
    _FOLDS: "Over folds, it is a paired t-test, after each fold's seeds are averaged.",
    _BOTH: "Over seeds and sentences, it is the larger p of a t-test on the runs' scores and a paired randomization "
    "test on the sentences.",
    _SEEDS: "Over seeds, it is a t-test on the runs' scores, which leaves out the choice of sentences.",
    _SENTENCES: "Over sentences, it is a paired randomization test, which leaves out the noise between seeds.",
}
_CORRECTION = "The p-values are two-sided, and corrected by Holm's method for all pairs of rows on the same examples."
_FRENCH_COLUMNS = {"intent": "intent accuracy", "entity_exact": "F1", "cer": "CER"}


class Test(NamedTuple):
    """A test of one row against another."""

    p_value: float
    over: str  # one of `_METHODS`


class Standing(NamedTuple):
    """How a row compares with the best one on the same examples."""

    is_best: bool
    difference: float  # between their means, as the table of scores rounds them
    test: Test | None


def table(rows: Sequence[Row]) -> Table:
    """Returns each row's distance from the best one, for the rows that have another on the same examples."""
    if len(rows) < 2:
        return Table([], "")
    standings = {name: standings_in(rows, task) for task, name in REPORTED_TASKS.items()}
    lines = []
    for row in rows:
        own = {name: of_task[row] for name, of_task in standings.items() if row in of_task}
        tested_over = dict.fromkeys(standing.test.over for standing in own.values() if standing.test)
        if own:
            cells = {name: _describe(standing) for name, standing in own.items()}
            lines.append(row.label | {"tested over": ", ".join(tested_over)} | cells)
    opening = "Each row's mean less that of the best row on the same examples, with a test of that difference."
    return Table(lines, f"{opening} {_methods(list(standings.values()))}")


def french_table(rows: Sequence[Row]) -> Table:
    """Returns Table 2 of the French benchmark: F1 and CER with their intervals, beside the published ones."""
    standings = {score: standings_in(rows, score) for score in _FRENCH_COLUMNS}
    lines = []
    for row in rows:
        cells = {}
        for score, column in _FRENCH_COLUMNS.items():
            if row.group.scores(score) and (sentences := _terms(row, score)) is not None:
                low, high = interval(sentences)
                cells[column] = f"{fmean(row.group.scores(score)):.1f} ({100 * low:.1f} to {100 * high:.1f})"
                test = standings[score][row].test if row in standings[score] else None
                if test and test.p_value < _LEVEL:
                    cells[column] += " ★"
        if cells and (published := french.scores_for(row.group.settings)):
            cells |= {"published F1": str(published.f1), "published CER": str(published.cer)}
        if cells:
            lines.append(row.label | cells)
    caption = "In percent, with 95% bootstrap intervals over the test sentences; F1 is by exact span."
    if methods := _methods(list(standings.values())):
        caption += f" A star marks a score that is worse than the best, by a test at the 5% level. {methods}"
    return Table(lines, caption)


def standings_in(rows: Sequence[Row], score: str) -> dict[Row, Standing]:
    """Compares each row with the best one on the same examples. A row that has no other there is left out."""
    standings = {}
    for same_examples in by_test_set(rows):
        means = {row: fmean(scores) for row in same_examples if (scores := row.group.scores(score))}
        if len(means) < 2:
            continue
        best = (min if score == "cer" else max)(means, key=means.__getitem__)
        # Any row might have come out best, so the family of tests is all pairs. Those that are not made count as 1.
        pairs = comb(len(means), 2)
        draws = max(_LEAST_DRAWS, _DRAWS_PER_PAIR * pairs)
        tests = {row: test for row in means if means[row] != means[best] and (test := _test(row, best, score, draws))}
        corrected = holm([test.p_value for test in tests.values()] + [1.0] * (pairs - len(tests)))
        tests = {row: Test(p, test.over) for (row, test), p in zip(tests.items(), corrected, strict=False)}
        for row, mean in means.items():
            standings[row] = Standing(mean == means[best], round(mean, 2) - round(means[best], 2), tests.get(row))
    return standings


def _test(row: Row, other: Row, score: str, draws: int) -> Test | None:
    """Tests a difference over seeds and over sentences, as far as the runs allow. It must hold in both."""
    own_folds = _seeds_by_fold(row.group, score)
    other_folds = _seeds_by_fold(other.group, score)
    if own_folds.keys() != other_folds.keys():
        return None
    if len(own_folds) > 1:
        own_means = [fmean(own_folds[fold]) for fold in own_folds]
        return Test(_over_folds(own_means, [fmean(other_folds[fold]) for fold in own_folds]), _FOLDS)

    over_seeds = _over_seeds(row.group.scores(score), other.group.scores(score))
    own_terms = _terms(row, score)
    other_terms = _terms(other, score)
    if own_terms is None or other_terms is None:
        return Test(over_seeds, _SEEDS) if over_seeds else None  # without any spread, seeds alone show nothing
    over_sentences = p_value(own_terms, other_terms, draws)
    if over_seeds is None:
        return Test(over_sentences, _SENTENCES)
    return Test(max(over_seeds, over_sentences), _BOTH)


def _over_folds(own: Sequence[float], others: Sequence[float]) -> float:
    differences = np.subtract(own, others)
    if np.allclose(differences, differences[0]):  # without any spread, t is not defined
        return 1.0 if np.isclose(differences[0], 0) else 2 / 2 ** len(own)  # as the sign test has it
    return float(ttest_rel(own, others).pvalue)


def _over_seeds(own: Sequence[float], others: Sequence[float]) -> float | None:
    """Welch's t-test. A single run is taken to vary as the other row's runs do. None if both rows have one run."""
    if len(own) == len(others) == 1:
        return None
    own_spread, other_spread = (stdev(scores) if len(scores) > 1 else 0.0 for scores in (own, others))
    if not (own_spread or other_spread):
        return 0.0
    has_single_run = min(len(own), len(others)) == 1
    result = ttest_ind_from_stats(
        fmean(own), own_spread, len(own), fmean(others), other_spread, len(others), equal_var=has_single_run
    )
    return float(result.pvalue)


def _seeds_by_fold(group: Group, score: str) -> dict[Any, list[float]]:
    by_fold = defaultdict(list)
    for run in group.runs:
        if (value := run.score(group.split, score)) is not None:
            by_fold[run.fold].append(value)
    return by_fold


def _terms(row: Row, score: str) -> Terms | None:
    """Each sentence's terms of a row's score. For intents, that is the micro F1."""
    return row.sentences.terms.get("intent_f1" if score == "intent" else score) if row.sentences else None


def _describe(standing: Standing) -> str:
    if standing.is_best:
        return "best"
    difference = f"−{abs(standing.difference):.2f}"
    if not standing.test:
        return f"{difference} (not tested)"
    if standing.test.p_value < 0.001:
        return f"{difference} (p < 0.001)"
    return f"{difference} (p = {standing.test.p_value:.3f})"


def _methods(standings: Sequence[dict[Row, Standing]]) -> str:
    """The part of a caption that says which tests were made."""
    used = {standing.test.over for of_score in standings for standing in of_score.values() if standing.test}
    sentences = [method for over, method in _METHODS.items() if over in used]
    return " ".join([*sentences, _CORRECTION]) if sentences else ""
