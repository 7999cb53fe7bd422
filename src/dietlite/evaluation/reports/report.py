"""The report on a folder of runs: which sections it prints, and which files it saves."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from dietlite.evaluation.reports import costs, french, lineage, scores
from dietlite.evaluation.reports.chart import draw_chart
from dietlite.evaluation.reports.columns import distinct_labels
from dietlite.evaluation.reports.energy import draw_energy
from dietlite.evaluation.reports.learning_curve import draw_curves, find_curves
from dietlite.evaluation.reports.tables import escape, to_csv
from dietlite.files import staged, write_text
from dietlite.storage.groups import Group, Run, find_runs, group_runs

log = logging.getLogger(__name__)

_LONGEST_REASON = 300  # characters


def report(folder: Path) -> None:
    """Prints the report on all runs below `folder` as Markdown, and saves its tables and plots there."""
    runs = find_runs(folder)
    groups = group_runs(runs)
    print("\n\n".join(_sections(folder, groups, runs)), flush=True)
    saved = _save_files(folder, groups)
    log.info("Saved %s in %s", ", ".join(saved), folder)


def _sections(folder: Path, groups: Sequence[Group], runs: Sequence[Run]) -> Iterator[str]:
    labels = distinct_labels(groups)
    is_french = french.applies(groups)
    if groups:
        yield from scores.sections(groups, labels)
    if is_french:
        yield from french.sections(folder, groups, labels)
    if is_french or _is_metered(groups):
        yield from costs.sections(groups, labels)
    yield from lineage.sections(folder, groups)
    yield from _unfinished_sections(groups, runs)


def _save_files(folder: Path, groups: Sequence[Group]) -> list[str]:
    """Returns the names of the files."""
    labels = distinct_labels(groups)
    rows = [scores.csv_row(group) | costs.mean_costs(group) for group in groups]
    write_text(folder / "report.csv", to_csv(rows))
    with staged(folder / "report.png") as draft:
        draw_chart(groups, draft)
    saved = ["report.csv", "report.png"]

    if curves := find_curves(groups):
        with staged(folder / "learning_curve.png") as draft:
            draw_curves(curves, draft)
        saved.append("learning_curve.png")
    if french.applies(groups):
        concepts = french.concept_rows(list(zip(groups, labels, strict=True)))
        if concepts:
            write_text(folder / "concepts.csv", to_csv(concepts))
            saved.append("concepts.csv")
    if _is_metered(groups):
        with staged(folder / "energy.png") as draft:
            draw_energy(groups, labels, draft)
        saved.append("energy.png")
    return saved


def _is_metered(groups: Sequence[Group]) -> bool:
    return any(costs.is_metered(group) for group in groups)


def _unfinished_sections(groups: Sequence[Group], runs: Sequence[Run]) -> Iterator[str]:
    grouped_names: set[str] = set()  # a second copy of a job is in no group, and is not missing
    for group in groups:
        grouped_names.update(run.name for run in group.runs)

    failed = []
    missing = []
    for run in runs:
        if run.error is not None:
            failed.append(f"- {escape(run.name)}: {escape(_reason(run.error))}")
        elif not run.metrics and run.name in grouped_names:
            missing.append(f"- {escape(run.name)}")
    if failed:
        yield "Failed:\n\n" + "\n".join(failed)
    if missing:
        yield "Missing (not started, stopped or still running):\n\n" + "\n".join(missing)


def _reason(error: str) -> str:
    """Returns the error's first paragraph as one line. A traceback may follow that paragraph."""
    paragraph = error.partition("\n\n")[0]
    return " ".join(paragraph.split())[:_LONGEST_REASON]
