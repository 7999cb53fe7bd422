"""The French benchmark's view of a sweep: F1 and CER with intervals and stars, F1 by concept, and costs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from dietlite.errors import TrainingError
from dietlite.evaluation.significance import Terms, interval, p_value, ratio, terms
from dietlite.reports.lineage import describe_lineage
from dietlite.reports.published import french_figures
from dietlite.reports.tables import escape, to_markdown
from dietlite.runs.folder import RunFolder, read_json
from dietlite.runs.groups import Group

_COLUMNS = {"intent": "intent accuracy", "entity_exact": "F1", "cer": "CER"}
_MOST_CONCEPTS = 12
_STARS = (
    "In percent, with 95% bootstrap intervals over the test sentences; F1 is by exact span. A star marks a score that "
    "differs from the best on the same sentences (paired randomization test, p < 0.05, not corrected for several rows)."
)


def applies(groups: Sequence[Group]) -> bool:
    settings = [group.runs[0].job.settings for group in groups]
    return any(
        str(one.get("dataset._target_")).startswith("dietlite.data.french.") or "model.kind" in one for one in settings
    )


def sections(folder: Path, groups: Sequence[Group], labels: Sequence[Mapping[str, str]]) -> Iterator[str]:
    counted = [_pooled_terms(folder, group) for group in groups]
    rows = [
        {
            **label,
            **_score_cells(own, [other for data, other in counted if data == texts]),
            **french_figures(group.runs[0].job.settings),
        }
        for group, label, (texts, own) in zip(groups, labels, counted, strict=True)
        if own
    ]
    if rows:
        yield from (to_markdown(rows), _STARS)
    for dataset in dict.fromkeys(group.label["dataset"] for group in groups):
        if concepts := concept_rows(
            [pair for pair in zip(groups, labels, strict=True) if pair[0].label["dataset"] == dataset]
        ):
            yield f"F1 of the commonest concepts of {escape(dataset)}. concepts.csv has all."
            yield to_markdown([{key: _cell(value) for key, value in row.items()} for row in concepts[:_MOST_CONCEPTS]])


def lineages(folder: Path, groups: Sequence[Group]) -> Iterator[str]:
    for run in (run for group in groups for run in group.runs if run.metrics):
        with suppress(OSError, TrainingError, LookupError, TypeError):
            lines = [f"- {line}" for line in describe_lineage(read_json(RunFolder(folder / run.name).search))]
            yield "\n".join([f"Lineage of {escape(run.name)}:\n", *lines])


def _pooled_terms(folder: Path, group: Group) -> tuple[list[Any], dict[str, Terms]]:
    """The test examples, and their terms: averaged over seeds, and fold after fold."""
    by_fold: dict[Any, list[dict[str, Terms]]] = {}
    examples: dict[Any, Any] = {}
    for run in sorted((run for run in group.runs if run.metrics), key=lambda run: str(run.repeat)):
        gold, found = RunFolder(folder / run.name).read_predictions()
        if gold and examples.setdefault(run.repeat[0], gold) == gold:
            scored = {*(run.metrics or {})["test"], *(["cer"] if "entity_exact" in (run.metrics or {})["test"] else [])}
            by_fold.setdefault(run.repeat[0], []).append(
                {key: one for key, one in terms(gold, found).items() if key in scored}
            )
    names = [name for name in _COLUMNS if by_fold and all(name in one for seeds in by_fold.values() for one in seeds)]
    pooled = {
        name: np.vstack([np.mean([one[name] for one in seeds], axis=0) for seeds in by_fold.values()]) for name in names
    }
    return list(examples.values()), pooled


def _score_cells(own: Mapping[str, Terms], rivals: Sequence[Mapping[str, Terms]]) -> dict[str, str]:
    cells = {}
    for name, sentences in own.items():
        pick = min if name == "cer" else max
        best = pick((rival[name] for rival in rivals if name in rival), key=lambda one: float(ratio(one.sum(axis=0))))
        (low, high), star = interval(sentences), " ★" if p_value(sentences, best) < 0.05 else ""
        cells[_COLUMNS[name]] = f"{100 * ratio(sentences.sum(axis=0)):.1f} ({100 * low:.1f} to {100 * high:.1f}){star}"
    return cells


def concept_rows(labelled: Sequence[tuple[Group, Mapping[str, str]]]) -> list[dict[str, Any]]:
    """A row for each concept, the commonest first, and a column for each group."""
    support: Counter[str] = Counter()
    columns = {}
    for group, label in labelled:
        runs = [
            one[group.split]["entity_exact"]["labels"] for one in group.finished if "entity_exact" in one[group.split]
        ]
        support |= {concept: scores["support"] for run in runs for concept, scores in run.items()}
        columns["; ".join(label.values()) or "F1"] = runs
    return [
        {"concept": concept, "support": count}
        | {
            name: round(fmean(found), 2)
            for name, runs in columns.items()
            if (found := [100 * run[concept]["f1"] for run in runs if concept in run])
        }
        for concept, count in support.most_common()
    ]


def _cell(value: Any) -> str:
    return f"{value:.1f}" if isinstance(value, float) else str(value)
