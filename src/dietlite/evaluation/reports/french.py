"""The French benchmark's tables: F1 and CER with intervals and significance, and F1 by concept."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from dietlite.evaluation.reports.published import french_figures
from dietlite.evaluation.reports.sentences import SentenceResults, read_results, value_of
from dietlite.evaluation.reports.tables import Table, escape, to_markdown
from dietlite.evaluation.significance import interval, p_value
from dietlite.storage.groups import Group, Label

_COLUMNS = {"intent": "intent accuracy", "entity_exact": "F1", "cer": "CER"}
_MOST_CONCEPTS = 12
_SIGNIFICANCE_LEVEL = 0.05
_CAPTION = (
    "In percent, with 95% bootstrap intervals over the test sentences; F1 is by exact span. A star marks a score that "
    "differs from the best on the same sentences "
    "(paired randomization test at the 5% level, not corrected for several rows)."
)


def applies(groups: Sequence[Group]) -> bool:
    """Whether the report needs these tables: some group has one of the benchmark's corpora, or its model."""
    for group in groups:
        is_french_corpus = str(group.settings.get("dataset._target_")).startswith("dietlite.data.french.")
        if is_french_corpus or "model.kind" in group.settings:
            return True
    return False


def sections(folder: Path, groups: Sequence[Group], labels: Sequence[Label]) -> Iterator[str]:
    """Yields the tables and their captions, as Markdown."""
    for table in tables(folder, groups, labels):
        yield to_markdown(table.rows)
        yield escape(table.caption)


def tables(folder: Path, groups: Sequence[Group], labels: Sequence[Label]) -> Iterator[Table]:
    """Yields the table of scores, and one of concepts for each corpus."""
    rows = _score_rows(folder, groups, labels)
    if rows:
        yield Table(rows, _CAPTION)

    by_dataset = defaultdict(list)
    for group, label in zip(groups, labels, strict=True):
        by_dataset[group.label["dataset"]].append((group, label))
    for dataset, labelled_groups in by_dataset.items():
        commonest = concept_rows(labelled_groups)[:_MOST_CONCEPTS]
        if commonest:
            yield Table([_as_text(row) for row in commonest], f"F1 of the commonest concepts of {dataset}.")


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
    all_results = [read_results(folder, group) for group in groups]
    rows = []
    for group, label, results in zip(groups, labels, all_results, strict=True):
        comparable = [other for other in all_results if other.examples == results.examples]
        cells = {_COLUMNS[score]: _score_cell(score, results, comparable) for score in results.terms}
        if cells:
            rows.append(label | cells | french_figures(group.settings))
    return rows


def _score_cell(score: str, results: SentenceResults, comparable: Sequence[SentenceResults]) -> str:
    own = results.terms[score]
    candidates = [other.terms[score] for other in comparable if score in other.terms]
    choose_best = min if score == "cer" else max
    best = choose_best(candidates, key=value_of)

    low, high = interval(own)
    cell = f"{100 * value_of(own):.1f} ({100 * low:.1f} to {100 * high:.1f})"
    if p_value(own, best) < _SIGNIFICANCE_LEVEL:
        cell += " ★"
    return cell


def _as_text(row: dict[str, Any]) -> dict[str, str]:
    return {column: f"{cell:.1f}" if isinstance(cell, float) else str(cell) for column, cell in row.items()}
