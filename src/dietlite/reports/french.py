"""The French benchmark's tables: F1 and CER with intervals and significance, and F1 by concept."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from dietlite.evaluation.significance import Terms, interval, p_value, ratio, terms
from dietlite.reports.published import french_figures
from dietlite.reports.tables import escape, to_markdown
from dietlite.runs.folder import RunFolder
from dietlite.runs.groups import Group, Label
from dietlite.schema import Example

_COLUMNS = {"intent": "intent accuracy", "entity_exact": "F1", "cer": "CER"}
_MOST_CONCEPTS = 12
_SIGNIFICANCE_LEVEL = 0.05
_CAPTION = (
    "In percent, with 95% bootstrap intervals over the test sentences; F1 is by exact span. A star marks a score that "
    "differs from the best on the same sentences (paired randomization test, p < 0.05, not corrected for several rows)."
)


class _TestResults(NamedTuple):
    """A group's results on its test sentences. Two groups can be compared if their `examples` are equal."""

    examples: list[Sequence[Example]]  # of each fold
    terms: dict[str, Terms]  # of each score: averaged over seeds, fold after fold


def applies(groups: Sequence[Group]) -> bool:
    """Whether the report needs these tables: some group has one of the benchmark's corpora, or its model."""
    for group in groups:
        is_french_corpus = str(group.settings.get("dataset._target_")).startswith("dietlite.data.french.")
        if is_french_corpus or "model.kind" in group.settings:
            return True
    return False


def sections(folder: Path, groups: Sequence[Group], labels: Sequence[Label]) -> Iterator[str]:
    """Yields the tables and their captions, as Markdown."""
    rows = _score_rows(folder, groups, labels)
    if rows:
        yield to_markdown(rows)
        yield _CAPTION

    by_dataset = defaultdict(list)
    for group, label in zip(groups, labels, strict=True):
        by_dataset[group.label["dataset"]].append((group, label))
    for dataset, labelled_groups in by_dataset.items():
        commonest = concept_rows(labelled_groups)[:_MOST_CONCEPTS]
        if commonest:
            yield f"F1 of the commonest concepts of {escape(dataset)}. concepts.csv has all."
            yield to_markdown([_as_text(row) for row in commonest])


def concept_rows(labelled_groups: Sequence[tuple[Group, Label]]) -> list[dict[str, Any]]:
    """Returns a row for each concept, the commonest first, with each group's mean F1 as a column."""
    support: Counter[str] = Counter()
    columns = {}
    for group, label in labelled_groups:
        runs = _scores_by_concept(group)
        columns["; ".join(label.values()) or "F1"] = runs
        group_support: dict[str, int] = {}
        for run in runs:
            group_support |= {concept: scores["support"] for concept, scores in run.items()}
        support |= group_support  # a Counter's union keeps the larger count

    rows = []
    for concept, count in support.most_common():
        row: dict[str, Any] = {"concept": concept, "support": count}
        for name, runs in columns.items():
            f1_scores = [100 * run[concept]["f1"] for run in runs if concept in run]
            if f1_scores:
                row[name] = round(fmean(f1_scores), 2)
        rows.append(row)
    return rows


def _scores_by_concept(group: Group) -> list[dict[str, Any]]:
    """For each finished run, the exact-span scores of each concept."""
    by_run = [metrics[group.split] for metrics in group.finished]
    return [tasks["entity_exact"]["labels"] for tasks in by_run if "entity_exact" in tasks]


def _score_rows(folder: Path, groups: Sequence[Group], labels: Sequence[Label]) -> list[dict[str, str]]:
    all_results = [_read_results(folder, group) for group in groups]
    rows = []
    for group, label, results in zip(groups, labels, all_results, strict=True):
        comparable = [other for other in all_results if other.examples == results.examples]
        cells = {_COLUMNS[score]: _score_cell(score, results, comparable) for score in results.terms}
        if cells:
            rows.append(label | cells | french_figures(group.settings))
    return rows


def _read_results(folder: Path, group: Group) -> _TestResults:
    examples_by_fold: dict[Any, Sequence[Example]] = {}
    runs_by_fold = defaultdict(list)  # the terms of each seed
    available = set(_COLUMNS)  # the scores that every run has
    for run in sorted(group.runs, key=lambda run: str(run.fold_and_seed)):
        if not run.metrics:
            continue
        gold, predictions = RunFolder(folder / run.name).read_predictions()
        if not gold or examples_by_fold.setdefault(run.fold, gold) != gold:
            continue
        run_terms = terms(gold, predictions)
        runs_by_fold[run.fold].append(run_terms)
        available &= run_terms.keys() & _learnt_scores(run.metrics)

    pooled = {}
    for score in _COLUMNS:
        if runs_by_fold and score in available:
            pooled[score] = np.vstack([_mean_terms(seeds, score) for seeds in runs_by_fold.values()])
    return _TestResults(list(examples_by_fold.values()), pooled)


def _learnt_scores(metrics: dict[str, Any]) -> set[str]:
    """The scores of the tasks that the run was trained for."""
    scores = set(metrics["test"])
    if "entity_exact" in scores:
        scores.add("cer")
    return scores


def _mean_terms(seeds: Sequence[dict[str, Terms]], score: str) -> Terms:
    return np.mean([seed[score] for seed in seeds], axis=0)


def _score_cell(score: str, results: _TestResults, comparable: Sequence[_TestResults]) -> str:
    own = results.terms[score]
    candidates = [other.terms[score] for other in comparable if score in other.terms]
    choose_best = min if score == "cer" else max
    best = choose_best(candidates, key=_value)

    low, high = interval(own)
    cell = f"{100 * _value(own):.1f} ({100 * low:.1f} to {100 * high:.1f})"
    if p_value(own, best) < _SIGNIFICANCE_LEVEL:
        cell += " ★"
    return cell


def _value(sentences: Terms) -> float:
    return float(ratio(sentences.sum(axis=0)))


def _as_text(row: dict[str, Any]) -> dict[str, str]:
    return {column: f"{cell:.1f}" if isinstance(cell, float) else str(cell) for column, cell in row.items()}
