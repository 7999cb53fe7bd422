"""The report on a folder of runs: our scores beside the published ones."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, stdev

from dietlite.evaluation.scores import TASK_NAMES
from dietlite.reports import costs, french
from dietlite.reports.chart import draw_chart
from dietlite.reports.published import HERMIT, Published, published_for
from dietlite.reports.tables import escape, to_csv, to_markdown
from dietlite.runs.groups import Group, Run, find_runs, group_runs
from dietlite.storage import staged, write_text

log = logging.getLogger(__name__)

_MEASURES = {"precision": "P", "recall": "R", "f1": "F1"}
_CAPTION = "Micro F1 in percent, as mean ± standard deviation over folds and seeds, and the mean time of a run."
_PUBLISHED = (
    "\nPublished figures are of ten folds and by overlap for NLU-Benchmark, and by exact span for ATIS and SNIPS."
)
_WITH_PRECISION = {"diet_table1", "diet_table2", "diet_table4"}


def report(folder: Path) -> None:
    """Prints Markdown, and saves tables and plots in `folder`."""
    runs = find_runs(folder)
    groups = group_runs(runs)
    shared = {
        key: value
        for one in groups[:1]
        for key, value in one.label.items()
        if all(g.label[key] == value for g in groups)
    }
    labels = [{key: value for key, value in group.label.items() if key not in shared} for group in groups]
    sections = list(_scores(groups, shared, labels)) if groups else []
    is_french, is_metered = french.applies(groups), any(map(costs.is_metered, groups))
    sections += french.sections(folder, groups, labels) if is_french else []
    sections += costs.sections(groups, labels) if is_french or is_metered else []
    print("\n\n".join([*sections, *french.lineages(folder, groups), *_unfinished(groups, runs)]), flush=True)

    saved = ["report.csv", "report.png"]
    write_text(folder / "report.csv", to_csv([_record(group) for group in groups]))
    with staged(folder / "report.png") as draft:
        draw_chart(groups, draft)
    if is_french and (concepts := french.concept_rows(list(zip(groups, labels, strict=True)))):
        write_text(folder / "concepts.csv", to_csv(concepts))
        saved.append("concepts.csv")
    if is_metered:
        with staged(folder / "energy.png") as draft:
            costs.draw_energy(groups, labels, draft)
        saved.append("energy.png")
    log.info("Saved %s in %s", ", ".join(saved), folder)


def _scores(groups: Sequence[Group], shared: dict[str, str], labels: Sequence[dict[str, str]]) -> Iterator[str]:
    if shared:
        yield escape("; ".join(f"{key}: {value}" for key, value in shared.items()))
    yield to_markdown([label | _cells(group) for label, group in zip(labels, groups, strict=True)])
    yield _CAPTION + (_PUBLISHED if any(published_for(group.runs[0].job.settings) for group in groups) else "")

    experiments = {run.job.choices.get("experiment") for group in groups for run in group.runs}
    if experiments & _WITH_PRECISION:
        yield to_markdown(list(_precision_rows(groups, labels, [HERMIT] if "diet_table1" in experiments else [])))


def _unfinished(groups: Sequence[Group], runs: Sequence[Run]) -> Iterator[str]:
    counted = {run.name for group in groups for run in group.runs}
    if failed := [run for run in runs if run.error is not None]:
        yield "Failed:\n\n" + "\n".join(f"- {escape(run.name)}: {escape(_reason(run))}" for run in failed)
    if missing := [run for run in runs if not run.metrics and run.error is None and run.name in counted]:
        yield "Missing (not started, stopped or still running):\n\n" + "\n".join(f"- {escape(r.name)}" for r in missing)


def _cells(group: Group) -> dict[str, str]:
    counts = {name: count for name, count in _counts(group).items() if count or name == "finished"}
    notes = [str(counts.pop("finished")), *(f"{count} {name}" for name, count in counts.items())]
    cells = {"runs": ", ".join(notes), "split": "" if group.split == "test" else "validation"}
    cells |= {name: _mean_and_spread(group.scores(task)) for task, name in TASK_NAMES.items()}
    cells["time"] = f"{fmean(one['seconds'] for one in group.finished):,.0f} s" if group.finished else ""
    if published := published_for(group.runs[0].job.settings):
        figures = {task.partition("_")[0]: f"{figure.f1:.2f}" for task, figure in published.scores.items()}
        cells |= {f"published {task}": figures.get(task, "") for task in ("intent", "entity")} | {"for": published.name}
    return cells


def _precision_rows(
    groups: Sequence[Group], labels: Sequence[dict[str, str]], others: Sequence[Published]
) -> Iterator[dict[str, str]]:
    columns = {
        (task, measure): f"{task.partition('_')[0]} {letter}"
        for task in ("intent", "entity_overlap")
        for measure, letter in _MEASURES.items()
    }
    for group, label in zip(groups, labels, strict=True):
        name = "; ".join(f"{key}: {value}" for key, value in ({"features": group.label["features"]} | label).items())
        yield {"system": f"dietlite ({name})"} | {
            at: _mean_and_spread(group.scores(*key)) for key, at in columns.items()
        }
    beside = [*(published_for(group.runs[0].job.settings) for group in groups), *others]
    for published in {one.name: one for one in beside if one}.values():
        figures = {at: getattr(published.scores.get(task), measure, None) for (task, measure), at in columns.items()}
        yield {"system": f"{published.name} (published)"} | {at: f"{one:.2f}" for at, one in figures.items() if one}


def _record(group: Group) -> dict[str, str | float | None]:
    record: dict[str, str | float | None] = {**group.label, **_counts(group), "split": group.split}
    for task in TASK_NAMES:
        for measure in _MEASURES:
            scores = group.scores(task, measure)
            record[f"{task}_{measure}"] = round(fmean(scores), 4) if scores else None
            record[f"{task}_{measure}_sd"] = round(stdev(scores), 4) if len(scores) > 1 else None
    record["seconds"] = round(fmean(one["seconds"] for one in group.finished), 1) if group.finished else None
    published = published_for(group.runs[0].job.settings) or Published("", {})
    figures = {f"published_{task}_f1": getattr(published.scores.get(task), "f1", None) for task in TASK_NAMES}
    rates = [one.get("concept_errors", {}).get(group.split) for one in group.finished]
    errors = {
        name: round(100 * fmean(one[name]["rate"] for one in rates), 4)
        for name in ("cer", "cver")
        if rates and all(rates)
    }
    return record | {"published": published.name} | figures | errors | costs.record(group)


def _counts(group: Group) -> dict[str, int]:
    finished, failed = len(group.finished), sum(run.error is not None for run in group.runs)
    return {"finished": finished, "failed": failed, "missing": len(group.runs) - finished - failed}


def _mean_and_spread(values: Sequence[float]) -> str:
    if not values:
        return ""
    return f"{fmean(values):.2f}" + (f" ± {stdev(values):.2f}" if len(values) > 1 else "")


def _reason(run: Run) -> str:
    """The first paragraph; a traceback may follow it."""
    return " ".join((run.error or "").partition("\n\n")[0].split())[:300]
