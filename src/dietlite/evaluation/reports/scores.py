"""The report's tables of scores: ours beside the published ones."""

from collections.abc import Iterator, Sequence
from statistics import fmean, stdev

from dietlite.evaluation.reports.columns import shared_label
from dietlite.evaluation.reports.published import HERMIT, Published, published_for
from dietlite.evaluation.reports.tables import Cell, escape, mean_and_spread, to_markdown
from dietlite.evaluation.scores import TASK_NAMES
from dietlite.storage.groups import Group, Label

_MEASURES = ("precision", "recall", "f1")
_CAPTION = "Micro F1 in percent, as mean ± standard deviation over folds and seeds, and the mean time of a run."
_PUBLISHED_CAPTION = (
    "\nPublished figures are of ten folds and by overlap for NLU-Benchmark, and by exact span for ATIS and SNIPS."
)
# These tables of the DIET paper give precision and recall, in these columns.
_EXPERIMENTS_WITH_PRECISION = {"diet_table1", "diet_table2", "diet_table4"}
_PRECISION_COLUMNS = {
    "intent P": ("intent", "precision"),
    "intent R": ("intent", "recall"),
    "intent F1": ("intent", "f1"),
    "entity P": ("entity_overlap", "precision"),
    "entity R": ("entity_overlap", "recall"),
    "entity F1": ("entity_overlap", "f1"),
}


def sections(groups: Sequence[Group], labels: Sequence[Label]) -> Iterator[str]:
    """Yields the tables and their captions, as Markdown."""
    shared = shared_label(groups)
    if shared:
        yield escape(_describe(shared))
    yield to_markdown([label | _cells(group) for group, label in zip(groups, labels, strict=True)])
    if any(published_for(group.settings) for group in groups):
        yield _CAPTION + _PUBLISHED_CAPTION
    else:
        yield _CAPTION

    experiments: set[str | None] = set()
    for group in groups:
        experiments.update(run.job.choices.get("experiment") for run in group.runs)
    if experiments & _EXPERIMENTS_WITH_PRECISION:
        yield _precision_table(groups, labels, with_hermit="diet_table1" in experiments)


def csv_row(group: Group) -> dict[str, Cell]:
    """Returns the group's label and scores, named as the columns of report.csv."""
    row: dict[str, Cell] = {**group.label, **_count_runs(group), "split": group.split}
    for task in TASK_NAMES:
        for measure in _MEASURES:
            scores = group.scores(task, measure)
            row[f"{task}_{measure}"] = round(fmean(scores), 4) if scores else None
            row[f"{task}_{measure}_sd"] = round(stdev(scores), 4) if len(scores) > 1 else None
    row["seconds"] = round(_mean_seconds(group), 1) if group.finished else None

    published = published_for(group.settings) or Published("", {})
    row["published"] = published.name
    for task in TASK_NAMES:
        row[f"published_{task}_f1"] = _published_value(published, task, "f1")

    errors_by_run = [metrics.get("concept_errors", {}).get(group.split) for metrics in group.finished]
    if errors_by_run and all(errors_by_run):
        for name in ("cer", "cver"):
            rates = [errors[name]["rate"] for errors in errors_by_run]
            row[name] = round(100 * fmean(rates), 4)
    return row


def _cells(group: Group) -> dict[str, str]:
    cells = {"runs": _describe_counts(group)}
    cells["split"] = "" if group.split == "test" else "validation"
    for task, name in TASK_NAMES.items():
        cells[name] = mean_and_spread(group.scores(task))
    cells["time"] = f"{_mean_seconds(group):,.0f} s" if group.finished else ""

    published = published_for(group.settings)
    if published:
        cells |= {"published intent": "", "published entity": "", "for": published.name}
        for task, score in published.scores.items():
            column = "published intent" if task == "intent" else "published entity"
            cells[column] = f"{score.f1:.2f}"
    return cells


def _precision_table(groups: Sequence[Group], labels: Sequence[Label], with_hermit: bool) -> str:
    rows = []
    systems = {}  # the published ones, each once
    for group, label in zip(groups, labels, strict=True):
        description = _describe({"features": group.label["features"]} | label)
        row = {"system": f"dietlite ({description})"}
        for column, (task, measure) in _PRECISION_COLUMNS.items():
            row[column] = mean_and_spread(group.scores(task, measure))
        rows.append(row)
        published = published_for(group.settings)
        if published:
            systems[published.name] = published
    if with_hermit:
        systems[HERMIT.name] = HERMIT
    rows += [_published_row(published) for published in systems.values()]
    return to_markdown(rows)


def _published_row(published: Published) -> dict[str, str]:
    row = {"system": f"{published.name} (published)"}
    for column, (task, measure) in _PRECISION_COLUMNS.items():
        value = _published_value(published, task, measure)
        if value:
            row[column] = f"{value:.2f}"
    return row


def _published_value(published: Published, task: str, measure: str) -> float | None:
    if task not in published.scores:
        return None
    return getattr(published.scores[task], measure)


def _describe(label: Label) -> str:
    return "; ".join(f"{column}: {cell}" for column, cell in label.items())


def _count_runs(group: Group) -> dict[str, int]:
    finished = len(group.finished)
    failed = sum(run.error is not None for run in group.runs)
    return {"finished": finished, "failed": failed, "missing": len(group.runs) - finished - failed}


def _describe_counts(group: Group) -> str:
    """Such as `10`, or `8, 2 failed`."""
    counts = _count_runs(group)
    parts = [str(counts.pop("finished"))]
    parts += [f"{count} {state}" for state, count in counts.items() if count]
    return ", ".join(parts)


def _mean_seconds(group: Group) -> float:
    return fmean(metrics["seconds"] for metrics in group.finished)
