"""Finds the runs below a folder, and groups those that differ only in fold and seed."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from dietlite.errors import DataError, TrainingError
from dietlite.files import to_json
from dietlite.storage.job import INCIDENTAL_SETTINGS, Job
from dietlite.storage.run_folder import JOB_FILE, RunFolder, read_json

Item = TypeVar("Item")
Label = dict[str, str]  # what tells a group from the others: a cell for each column of a table

# Runs that differ only in these settings belong to one group.
_IGNORED = {
    "dataset.fold",
    "seed",
    "dataset.name",
    "features.bundle",
    "costs.energy",
    "costs.runs",
    *INCIDENTAL_SETTINGS,
}
_REQUIRED_METRICS = {"features", "seconds", "valid", "test"}


@dataclass(frozen=True)
class Run:
    """What a run's folder says. It has `metrics` if it finished, an `error` if it failed, and otherwise neither."""

    name: str  # its path below the folder that was searched
    job: Job
    metrics: dict[str, Any] | None = None
    error: str | None = None

    @property
    def fold(self) -> Any:
        """The fold, or None if the corpus has no folds."""
        return self.job.settings.get("dataset.fold")

    @property
    def fold_and_seed(self) -> tuple[Any, Any]:
        """What tells the run from the others of its group."""
        return self.fold, self.job.settings.get("seed")

    def score(self, split: str, task: str, measure: str = "f1") -> float | None:
        """Returns a task's micro average in percent, or the rate of `cer` or `cver`. None if the run lacks it."""
        if not self.metrics:
            return None
        if task in self.metrics[split]:
            return 100 * self.metrics[split][task]["micro"][measure]
        errors = self.metrics.get("concept_errors", {}).get(split, {})  # an earlier release's run has none
        return 100 * errors[task]["rate"] if task in errors else None


@dataclass(frozen=True)
class Group:
    """Runs that differ only in fold and seed. They are one row of a report."""

    label: Label
    runs: Sequence[Run]

    @property
    def settings(self) -> dict[str, Any]:
        """The settings of the first run, which stand for those of all."""
        return self.runs[0].job.settings

    @property
    def finished(self) -> list[dict[str, Any]]:
        """The metrics of each finished run."""
        return [run.metrics for run in self.runs if run.metrics]

    @property
    def split(self) -> str:
        """The split to report: `test`, unless there are only validation scores."""
        finished = self.finished
        if any(metrics["valid"] for metrics in finished) and not finished[0]["test"]:
            return "valid"
        return "test"

    def scores(self, task: str, measure: str = "f1") -> list[float]:
        """Returns the score of each finished run that has the task."""
        by_run = [run.score(self.split, task, measure) for run in self.runs]
        return [score for score in by_run if score is not None]


def find_runs(folder: Path) -> list[Run]:
    """Reads every run below `folder`. One that cannot be read counts as failed."""
    paths = sorted({path.parent for path in folder.rglob(JOB_FILE) if RunFolder(path.parent).home == path.parent})
    if not paths:
        problem = "holds no runs" if folder.is_dir() else "is not a folder"
        raise DataError(f"{folder} {problem}. Name the folder of a sweep or a run, or one above it.")
    return [_read_run(RunFolder(path), path.relative_to(folder).as_posix()) for path in paths]


def group_runs(runs: Sequence[Run]) -> list[Group]:
    """Returns the groups, sorted by their labels.

    A job that is in two folders counts once. A run whose settings cannot be read is in no group.
    """
    readable = [run for run in runs if run.job.settings]
    groups = []
    for same_settings in _partition(readable, lambda run: to_json(sorted(_settings(run).items()))):
        for members in _split_by_data(same_settings):
            groups.append(Group(_first_label(members, runs), members))
    _add_telling_columns(groups)
    return sorted(groups, key=lambda group: [_numbers_first(cell) for cell in group.label.values()])


def _read_run(folder: RunFolder, name: str) -> Run:
    job = Job({}, {})
    try:
        job = folder.read_job()
        if folder.metrics.exists():
            return Run(name, job, _read_metrics(folder.metrics))
        if folder.error.exists():
            return Run(name, job, error=folder.error.read_text("utf-8", "replace"))
        return Run(name, job)
    except (TrainingError, OSError) as error:
        return Run(name, job, error=str(error))


def _read_metrics(path: Path) -> dict[str, Any]:
    metrics = read_json(path)
    missing = _REQUIRED_METRICS - set(metrics)
    if missing:
        raise TrainingError(f"{path} is damaged: it lacks {', '.join(sorted(missing))}.")
    return metrics


def _settings(run: Run) -> dict[str, Any]:
    return {key: value for key, value in run.job.settings.items() if key not in _IGNORED}


def _split_by_data(runs: Sequence[Run]) -> list[list[Run]]:
    """Keeps runs on data that has changed apart, such as those on all of GloVe and on an excerpt."""
    parts: list[list[Run]] = []
    finished_first = sorted(runs, key=lambda run: run.metrics is None)
    for run in finished_first:
        for part in parts:
            if any(_differ_in_data(run, other) for other in part):
                continue
            is_copy = any(run.fold_and_seed == other.fold_and_seed for other in part)
            if not is_copy:
                part.append(run)
            break
        else:
            parts.append([run])
    return parts


def _differ_in_data(run: Run, other: Run) -> bool:
    if not (run.metrics and other.metrics):
        return False
    if run.metrics["features"] != other.metrics["features"]:
        return True
    return run.fold == other.fold and run.job.data != other.job.data


def _first_label(members: Sequence[Run], all_runs: Sequence[Run]) -> Label:
    """Returns the columns that every group has: its dataset, model and features."""
    first = members[0]
    label = {key: str(first.job.choices.get(key)) for key in ("dataset", "model", "features")}
    # Only a finished run knows the names of its features, so a group without one borrows them.
    for run in (*members, *all_runs):
        if run.metrics and _feature_settings(run) == _feature_settings(first):
            label["features"] = " + ".join(run.metrics["features"])
            break
    return label


def _feature_settings(run: Run) -> list[Any]:
    return [value for key, value in _settings(run).items() if key.startswith("features.") or "encoder" in key]


def _add_telling_columns(groups: Sequence[Group]) -> None:
    """Adds a setting to all labels if it tells apart groups whose labels are equal so far."""
    details = [_details(group) for group in groups]
    keys: dict[str, None] = {}
    for settings in details:
        keys |= dict.fromkeys(settings)

    for key in keys:
        values_by_label = defaultdict(set)
        for group, settings in zip(groups, details, strict=True):
            values_by_label[tuple(group.label.values())].add(to_json(settings.get(key)))
        if all(len(values) == 1 for values in values_by_label.values()):
            continue
        for group, settings in zip(groups, details, strict=True):
            value = settings.get(key, "")
            group.label[key] = value if isinstance(value, str) else to_json(value)


def _details(group: Group) -> dict[str, Any]:
    """Returns all that could become a column: the settings, and last the start of the data's hash."""
    first = group.runs[0]
    data_hash = first.job.data or ""
    return _settings(first) | {"data": data_hash[:8]}


def _numbers_first(cell: str) -> tuple[float, str]:
    """A sort key that puts numbers in their order, and then words."""
    try:
        return float(cell), ""
    except ValueError:
        return float("inf"), cell.lower()


def _partition(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    parts = defaultdict(list)
    for item in items:
        parts[key(item)].append(item)
    return list(parts.values())
