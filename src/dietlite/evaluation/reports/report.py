"""The report on a folder of runs: which sections it prints, and which files it saves."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from dietlite.console import show
from dietlite.evaluation.reports import costs, french, lineage, scores
from dietlite.evaluation.reports.chart import draw_chart
from dietlite.evaluation.reports.columns import distinct_labels
from dietlite.evaluation.reports.energy import draw_energy
from dietlite.evaluation.reports.learning_curve import draw_curves, find_curves
from dietlite.evaluation.reports.tables import Cell, escape, to_csv
from dietlite.outputs import require_replaceable, staged_output
from dietlite.storage.groups import Group, Run, find_runs, group_runs

log = logging.getLogger(__name__)

_LONGEST_REASON = 300  # characters


def report(folder: Path, force: bool = False) -> None:
    """Prints the report on all runs below `folder` as Markdown, and saves its tables and plots there.

    With `force`, these replace files of the same names that are the user's.
    """
    runs = find_runs(folder)
    groups = group_runs(runs)
    writers = _writers(groups)
    advice = f"Move such files and run `dietlite report {folder}`, or add --force to that."
    require_replaceable([folder / name for name in writers], force=force, advice=advice)
    show("\n\n".join(_sections(folder, groups, runs)))
    for name, write in writers.items():
        with staged_output(folder / name) as draft:
            write(draft)
    log.info("Saved %s in %s", ", ".join(writers), folder)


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


def _writers(groups: Sequence[Group]) -> dict[str, Callable[[Path], None]]:
    """By the name of each file that the report has, a function that writes it to a path."""
    labels = distinct_labels(groups)
    rows = [scores.csv_row(group) | costs.mean_costs(group) for group in groups]
    writers: dict[str, Callable[[Path], None]] = {
        "report.csv": partial(_write_csv, rows),
        "report.png": partial(draw_chart, groups),
    }
    if curves := find_curves(groups):
        writers["learning_curve.png"] = partial(draw_curves, curves)
    if french.applies(groups) and (concepts := french.concept_rows(list(zip(groups, labels, strict=True)))):
        writers["concepts.csv"] = partial(_write_csv, concepts)
    if _is_metered(groups):
        writers["energy.png"] = partial(draw_energy, groups, labels)
    return writers


def _write_csv(rows: Sequence[Mapping[str, Cell]], path: Path) -> None:
    path.write_text(to_csv(rows), "utf-8", newline="\n")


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
