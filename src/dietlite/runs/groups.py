"""Finds the runs below a folder, and groups those that differ only in fold and seed."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dietlite.errors import DataError, TrainingError
from dietlite.runs.folder import INCIDENTAL_SETTINGS, JOB_FILE, Job, RunFolder, read_json
from dietlite.storage import to_json

_REPEATS = ("dataset.fold", "seed")
_IGNORED = {*_REPEATS, *INCIDENTAL_SETTINGS, "dataset.name", "features.bundle", "costs.energy", "costs.runs"}


@dataclass(frozen=True)
class Run:
    name: str  # its path below the folder
    job: Job
    metrics: dict[str, Any] | None = None
    error: str | None = None

    @property
    def repeat(self) -> tuple[Any, ...]:
        return tuple(self.job.settings.get(key) for key in _REPEATS)


@dataclass(frozen=True)
class Group:
    label: dict[str, str]  # what tells it from the other groups, by column
    runs: Sequence[Run]

    @property
    def finished(self) -> list[dict[str, Any]]:
        return [run.metrics for run in self.runs if run.metrics]

    @property
    def split(self) -> str:
        return "valid" if any(one["valid"] for one in self.finished) and not self.finished[0]["test"] else "test"

    def scores(self, task: str, measure: str = "f1") -> list[float]:
        """Micro-averaged and in percent, one for each finished run that has the task."""
        return [100 * one[self.split][task]["micro"][measure] for one in self.finished if task in one[self.split]]


def find_runs(folder: Path) -> list[Run]:
    paths = sorted({path.parent for path in folder.rglob(JOB_FILE)})
    if not paths:
        found = "holds no runs" if folder.is_dir() else "is not a folder"
        raise DataError(f"{folder} {found}. Name the folder of a sweep or a run, or one above it.")
    return [_read(RunFolder(path), path.relative_to(folder).as_posix()) for path in paths]


def _read(folder: RunFolder, name: str) -> Run:
    job = Job({}, {})
    try:
        job = folder.read_job()
        if not folder.metrics.exists():
            return Run(name, job, error=folder.error.read_text("utf-8", "replace") if folder.error.exists() else None)
        metrics = read_json(folder.metrics)
        if lacking := {"features", "seconds", "valid", "test"} - set(metrics):
            raise TrainingError(f"{folder.metrics} is damaged: it lacks {', '.join(sorted(lacking))}.")
        return Run(name, job, metrics)
    except (TrainingError, OSError) as error:
        return Run(name, job, error=str(error))


def group_runs(runs: Sequence[Run]) -> list[Group]:
    """A job that is in two folders counts once. A run without a readable record is in no group."""
    families = _by((run for run in runs if run.job.settings), lambda run: to_json(sorted(_settings(run).items())))
    members = [part for family in families for part in _split_by_data(family)]
    labels = [_base_label(part, runs) for part in members]
    details = [_settings(part[0]) | {"data": (part[0].job.data or "")[:8]} for part in members]
    for key in dict.fromkeys(key for detail in details for key in sorted(detail, key=lambda key: key == "data")):
        # A setting earns a column if it tells apart groups that look alike so far.
        alike = _by(range(len(members)), lambda index: tuple(labels[index].values()))
        if any(len({to_json(details[index].get(key)) for index in indices}) > 1 for indices in alike):
            for label, detail in zip(labels, details, strict=True):
                label[key] = value if isinstance(value := detail.get(key, ""), str) else to_json(value)
    groups = [Group(label, part) for label, part in zip(labels, members, strict=True)]
    return sorted(groups, key=lambda group: [_in_number_order(value) for value in group.label.values()])


def _settings(run: Run) -> dict[str, Any]:
    return {key: value for key, value in run.job.settings.items() if key not in _IGNORED}


def _split_by_data(runs: Sequence[Run]) -> Iterable[list[Run]]:
    """The same settings on data that has changed, such as all of GloVe and an excerpt, are not averaged."""
    parts: list[list[Run]] = []
    for run in sorted(runs, key=lambda run: run.metrics is None):
        part = next((part for part in parts if not any(_clash(run, other) for other in part)), None)
        if part is None:
            parts.append([run])
        elif all(run.repeat != other.repeat for other in part):
            part.append(run)
    return parts


def _clash(run: Run, other: Run) -> bool:
    if not (run.metrics and other.metrics):
        return False
    same_fold = run.repeat[0] == other.repeat[0]
    return run.metrics["features"] != other.metrics["features"] or (same_fold and run.job.data != other.job.data)


def _base_label(part: Sequence[Run], runs: Sequence[Run]) -> dict[str, str]:
    """Only a finished run knows the names of its features, so the others borrow them."""

    def features(run: Run) -> list[Any]:
        return [value for key, value in _settings(run).items() if key.startswith("features.") or "encoder" in key]

    label = {key: str(part[0].job.choices.get(key)) for key in ("dataset", "model", "features")}
    named = (run.metrics["features"] for run in (*part, *runs) if run.metrics and features(run) == features(part[0]))
    return label | {"features": " + ".join(next(named, [label["features"]]))}


def _in_number_order(value: str) -> tuple[float, str]:
    try:
        return float(value), ""
    except ValueError:
        return float("inf"), value.lower()


def _by(items: Iterable[Any], key: Callable[[Any], Hashable]) -> list[list[Any]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
