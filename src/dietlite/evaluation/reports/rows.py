"""The rows of a report on many runs: what tells them apart, and which of them were scored on the same examples."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dietlite.evaluation.significance import Terms, terms
from dietlite.files import to_json
from dietlite.schema import Example
from dietlite.storage.groups import Group, Label
from dietlite.storage.run_folder import RunFolder

_TRAINING_ONLY = {  # these settings under `dataset` change no example that is scored
    f"dataset.{name}"
    for name in ("fold", "name", "fraction", "shots", "tagging", "names", "descriptions", "unlabelled", "private")
}


class Sentences(NamedTuple):
    """A row's results sentence by sentence, from which intervals and paired tests are drawn."""

    examples: tuple[Example, ...]  # fold after fold
    terms: dict[str, Terms]  # of each score, averaged over the seeds


@dataclass(frozen=True, eq=False)
class Row:
    """A group of runs below `folder`. `label` has only the columns in which the report's rows differ."""

    folder: Path
    group: Group
    label: Label

    @cached_property
    def sentences(self) -> Sentences | None:
        """The results by sentence, from the runs' predictions. None unless all finished runs have theirs."""
        examples_by_fold: dict[Any, list[Example]] = {}
        runs_by_fold = defaultdict(list)  # the terms of each seed
        for run in sorted(self.group.runs, key=lambda run: str(run.fold_and_seed)):
            if run.metrics:
                gold, predictions = RunFolder(self.folder / run.name).read_predictions()
                if not gold or examples_by_fold.setdefault(run.fold, gold) != gold:
                    return None
                runs_by_fold[run.fold].append(terms(gold, predictions))

        folds = list(runs_by_fold.values())
        if not folds or self.group.split != "test":
            return None
        pooled = {}
        for score in folds[0][0]:
            if all(score in run for seeds in folds for run in seeds):
                pooled[score] = np.vstack([np.mean([run[score] for run in seeds], axis=0) for seeds in folds])
        return Sentences(tuple(example for fold in examples_by_fold.values() for example in fold), pooled)


def to_rows(folder: Path, groups: Sequence[Group]) -> list[Row]:
    """Returns a row for each group."""
    return [Row(folder, group, label) for group, label in zip(groups, distinct_labels(groups), strict=True)]


def by_test_set(rows: Sequence[Row]) -> list[list[Row]]:
    """Divides the rows that have scores, so that those of a part were scored on the same examples."""
    parts = defaultdict(list)
    for row in rows:
        if row.group.finished:
            parts[row.sentences.examples if row.sentences else _scored_on(row.group)].append(row)
    return list(parts.values())


def _scored_on(group: Group) -> Hashable:
    """For runs without predictions: the folds and the settings that decide which examples they were scored on."""
    folds = frozenset(run.fold for run in group.runs if run.metrics)
    ignored = _TRAINING_ONLY | ({"dataset.hold_out"} if group.split == "test" else set())
    deciding = [
        (key, to_json(value))
        for key, value in group.settings.items()
        if key.startswith("dataset.") and key not in ignored and value is not None
    ]
    return group.split, folds, frozenset(deciding)


def shared_label(groups: Sequence[Group]) -> Label:
    """Returns the columns in which all groups have the same cell."""
    if not groups:
        return {}
    shared = {}
    for column, cell in groups[0].label.items():
        if all(group.label[column] == cell for group in groups):
            shared[column] = cell
    return shared


def distinct_labels(groups: Sequence[Group]) -> list[Label]:
    """Returns each group's label without the columns that all share."""
    shared = shared_label(groups)
    labels = []
    for group in groups:
        labels.append({column: cell for column, cell in group.label.items() if column not in shared})
    return labels


def describe_label(label: Label) -> str:
    """Returns a label as one line, such as `atis; model.layers=2`."""
    parts = []
    for column, cell in label.items():
        if column in ("dataset", "model", "features"):
            parts.append(cell)
        else:
            parts.append(f"{column}={cell}")
    return "; ".join(parts)
