"""The report's tables of scores: ours beside the published ones."""

from collections.abc import Iterator, Sequence
from statistics import fmean, stdev

from dietlite.evaluation.reports.rows import Row, shared_label
from dietlite.evaluation.reports.tables import Cell, Table, escape, mean_and_spread, to_markdown
from dietlite.evaluation.scores import REPORTED_TASKS
from dietlite.papers.diet import ENTITIES_ALONE, HERMIT, INTENTS_ALONE, Published, published_for
from dietlite.storage.groups import Group, Label

_MEASURES = ("precision", "recall", "f1")
_NO_FIGURES = Published("", {})
_CAPTION = "Micro F1 or accuracy in percent, as mean ± standard deviation over folds and seeds"
_PUBLISHED_CAPTION = (
    "\nPublished figures are of ten folds and by overlap for NLU-Benchmark, and by exact span for ATIS and SNIPS."
)
# These tables of the DIET paper give precision and recall, and have these systems even where no row is like them.
_EXPERIMENTS = {"diet_table1": [HERMIT], "diet_table2": [INTENTS_ALONE, ENTITIES_ALONE], "diet_table4": []}
_PRECISION_COLUMNS = {
    "intent P": ("intent", "precision"),
    "intent R": ("intent", "recall"),
    "intent F1": ("intent", "f1"),
    "entity P": ("entity_overlap", "precision"),
    "entity R": ("entity_overlap", "recall"),
    "entity F1": ("entity_overlap", "f1"),
}


def markdown_sections(rows: Sequence[Row]) -> Iterator[str]:
    """Yields the tables and their captions. Published figures have columns and rows of their own."""
    groups = [row.group for row in rows]
    if shared := shared_label(groups):
        yield escape(_describe(shared))
    yield to_markdown([row.label | _cells(row.group) for row in rows])
    caption = f"{_CAPTION}, and the mean time of a run."
    yield caption + _PUBLISHED_CAPTION if any(published_for(group.settings) for group in groups) else caption

    chosen = {run.job.choices.get("experiment") for group in groups for run in group.runs}
    if experiments := [name for name in _EXPERIMENTS if name in chosen]:
        yield _precision_table(rows, [system for name in experiments for system in _EXPERIMENTS[name]])


def latex_tables(rows: Sequence[Row]) -> Iterator[Table]:
    """Yields narrower tables for a paper, with the published figures in parentheses."""
    yield _scores_for_paper(rows)
    yield _precision_for_paper(rows)


def csv_row(group: Group) -> dict[str, Cell]:
    """Returns the group's label and scores, named as the columns of report.csv."""
    row: dict[str, Cell] = {**group.label, **_count_runs(group), "split": group.split}
    for task in REPORTED_TASKS:
        for measure in _MEASURES:
            scores = group.scores(task, measure)
            row[f"{task}_{measure}"] = round(fmean(scores), 4) if scores else None
            row[f"{task}_{measure}_sd"] = round(stdev(scores), 4) if len(scores) > 1 else None
    row["seconds"] = round(_mean_seconds(group), 1) if group.finished else None

    published = published_for(group.settings) or _NO_FIGURES
    row["published"] = published.name
    for task in REPORTED_TASKS:
        row[f"published_{task}_f1"] = _published_value(published, task, "f1")

    for name in ("cer", "cver"):
        if rates := group.scores(name):
            row[name] = round(fmean(rates), 4)
    return row


def _cells(group: Group) -> dict[str, str]:
    cells = {"runs": _describe_counts(group)}
    cells["split"] = "" if group.split == "test" else "validation"
    for task, name in REPORTED_TASKS.items():
        cells[name] = mean_and_spread(group.scores(task))
    cells["time"] = f"{_mean_seconds(group):,.0f} s" if group.finished else ""

    published = published_for(group.settings)
    if published:
        cells |= {"published intent": "", "published entity": "", "for": published.name}
        for task, score in published.scores.items():
            column = "published intent" if task == "intent" else "published entity"
            cells[column] = f"{score.f1:.2f}"
    return cells


def _precision_table(rows: Sequence[Row], further: Sequence[Published]) -> str:
    lines = []
    for row in rows:
        line = {"system": f"dietlite ({_describe({'features': row.group.label['features']} | row.label)})"}
        for column, (task, measure) in _PRECISION_COLUMNS.items():
            line[column] = mean_and_spread(row.group.scores(task, measure))
        lines.append(line)
    beside = [published_for(row.group.settings) for row in rows]
    systems = {published.name: published for published in (*beside, *further) if published}  # each once
    return to_markdown([*lines, *map(_published_row, systems.values())])


def _scores_for_paper(rows: Sequence[Row]) -> Table:
    lines = []
    systems: dict[str, None] = {}  # the published ones, each once
    for row in rows:
        group = row.group
        published = published_for(group.settings) or _NO_FIGURES
        line = row.label | {"runs": str(len(group.finished)), "split": "" if group.split == "test" else "validation"}
        for task, name in REPORTED_TASKS.items():
            line[name] = mean_and_spread(group.scores(task))
            if line[name] and task in published.scores:
                line[name] += f" ({published.scores[task].f1:.2f})"
                systems[published.name] = None
        lines.append(line)

    sentences = [f"{_CAPTION}."]
    if systems:
        sentences.append(f"In parentheses, the published figure, for: {'; '.join(systems)}.")
    if shared := shared_label([row.group for row in rows]):
        sentences.append(f"All rows have {_describe(shared)}.")
    return Table(lines, " ".join(sentences))


def _precision_for_paper(rows: Sequence[Row]) -> Table:
    """Has the rows for which the DIET paper gives precision and recall."""
    lines = []
    for row in rows:
        score = (published_for(row.group.settings) or _NO_FIGURES).scores.get("entity_overlap")
        if score and score.precision and row.group.scores("entity_overlap"):
            line = dict(row.label)
            for measure, figure in {"precision": score.precision, "recall": score.recall}.items():
                line[measure] = f"{mean_and_spread(row.group.scores('entity_overlap', measure))} ({figure:.2f})"
            lines.append(line)
    rival = HERMIT.scores["entity_overlap"]
    published = f"In parentheses, the published figure. HERMIT's are {rival.precision:.2f} and {rival.recall:.2f}."
    return Table(lines, f"Precision and recall of entities in percent, by overlap. {published}")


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
    """The counts of a group's runs, such as `10`, or `8, 2 failed`."""
    counts = _count_runs(group)
    parts = [str(counts.pop("finished"))]
    parts += [f"{count} {state}" for state, count in counts.items() if count]
    return ", ".join(parts)


def _mean_seconds(group: Group) -> float:
    return fmean(metrics["seconds"] for metrics in group.finished)
