"""The report's tables by label: how each system does on rare and on frequent labels, and on the commonest ones."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Any

from dietlite.errors import DataError
from dietlite.evaluation.reports.rows import Row, by_test_set, describe_label, distinct_labels, shared_label
from dietlite.evaluation.reports.tables import Table, mean_and_spread
from dietlite.schema import split_intents
from dietlite.storage.examples import read_examples
from dietlite.storage.groups import Group, Label

_NOUNS = {"intent": "intent", "entity_exact": "concept"}  # as the first column of the CSV files names them
_PLURALS = {"intent": "intents", "entity_exact": "entity types"}
_MOST_LABELS = 10
_MOST_SYSTEMS = 5  # side by side; more go into further tables


def tables(rows: Sequence[Row]) -> Iterator[Table]:
    """Yields the tables of each task, for each set of rows that were scored on the same examples."""
    for same_examples in by_test_set(rows):
        groups = [row.group for row in same_examples]
        telling = {column: cell for column, cell in shared_label(groups).items() if column in same_examples[0].label}
        data = describe_label({"dataset": groups[0].label["dataset"]} | telling)
        in_training = _count_in_training(same_examples)
        for task, plural in _PLURALS.items():
            yield _by_frequency(groups, task, in_training[task], f"{plural} of {data}")
            commonest = label_rows(groups, task)[:_MOST_LABELS]
            systems = [_system_name(label) for label in distinct_labels(groups)]
            for start in range(0, len(systems), _MOST_SYSTEMS):
                columns = [_NOUNS[task], "support", *systems[start : start + _MOST_SYSTEMS]]
                lines = [{column: _as_text(line.get(column, "")) for column in columns} for line in commonest]
                yield Table(lines, f"F1 of the commonest {plural} of {data}. Support is a run's count of each.")


def label_rows(groups: Sequence[Group], task: str) -> list[dict[str, Any]]:
    """Returns a row for each label, the commonest first, with each group's mean F1 as a column."""
    support: Counter[str] = Counter()
    columns = {}
    for group, label in zip(groups, distinct_labels(groups), strict=True):
        runs = columns[_system_name(label)] = _scores_by_label(group, task)
        for run in runs:  # a Counter's union keeps the larger count, and drops the labels that no example has
            support |= Counter({name: scores["support"] for name, scores in run.items()})

    lines = []
    for name, count in support.most_common():
        line: dict[str, Any] = {_NOUNS[task]: name, "support": count}
        for system, runs in columns.items():
            if f1_scores := [100 * run[name]["f1"] for run in runs if name in run and run[name]["support"]]:
                line[system] = round(fmean(f1_scores), 2)
        lines.append(line)
    return lines


def _by_frequency(groups: Sequence[Group], task: str, in_training: Counter[str], subject: str) -> Table:
    """Section 5.1 of the French benchmark finds that models differ most on their rare labels."""
    tested = {line[_NOUNS[task]] for line in label_rows(groups, task)}
    bands = _bands({name: in_training[name] for name in tested}) if in_training else {}
    lines = []
    for group, label in zip(groups, distinct_labels(groups), strict=True):
        cells = {}
        for band, names in bands.items():
            by_run = [
                [100 * run[name]["f1"] for name in names if name in run and run[name]["support"]]
                for run in _scores_by_label(group, task)
            ]
            cells[band] = mean_and_spread([fmean(f1_scores) for f1_scores in by_run if f1_scores])
        if any(cells.values()):
            lines.append(label | cells)

    sizes = []
    for band, names in bands.items():
        counts = [in_training[name] for name in names]
        between = f"{min(counts):,} to {max(counts):,}" if min(counts) < max(counts) else f"{max(counts):,}"
        sizes.append(f"{len(names)} {band} ({between})")
    return Table(lines, f"Macro F1 on the {subject}, by how often they occur in training: {', '.join(sizes)}.")


def _bands(counts: dict[str, int]) -> dict[str, list[str]]:
    """Divides the labels into thirds by their counts. Equal counts stay together, so balanced data has no bands."""
    ordered = sorted(counts.values())
    bands: dict[str, list[str]] = {"rare": [], "middle": [], "frequent": []}
    for name, count in counts.items():
        middle_rank = ordered.index(count) + ordered.count(count) / 2
        bands[list(bands)[int(3 * middle_rank / len(ordered))]].append(name)
    filled = [names for names in bands.values() if names]
    if len(filled) == 2:
        return {"rare": filled[0], "frequent": filled[1]}
    return bands if len(filled) == 3 else {}


def _count_in_training(rows: Sequence[Row]) -> dict[str, Counter[str]]:
    """By task, each label's count in the largest of the rows' training sets. So all rows get the same bands."""
    largest = max(rows, key=lambda row: row.group.finished[0].get("examples", {}).get("train", 0))
    run = next(run for run in largest.group.runs if run.metrics)
    counts: dict[str, Counter[str]] = {task: Counter() for task in _NOUNS}
    has_several_intents = largest.group.settings.get("model.multi_intent")
    with suppress(OSError, DataError):  # the tables that need the counts are then left out
        for example, *_ in read_examples(largest.folder / run.name) or ():
            if example.intent:
                counts["intent"].update(split_intents(example.intent) if has_several_intents else [example.intent])
            counts["entity_exact"].update(span.entity for span in example.entities)
    return counts


def _scores_by_label(group: Group, task: str) -> list[dict[str, Any]]:
    """For each finished run that has the task, the scores of each label."""
    by_run = [metrics[group.split] for metrics in group.finished]
    return [tasks[task].get("labels", {}) for tasks in by_run if task in tasks]


def _system_name(label: Label) -> str:
    return describe_label(label) or "F1"


def _as_text(cell: object) -> str:
    return f"{cell:.1f}" if isinstance(cell, float) else str(cell)
