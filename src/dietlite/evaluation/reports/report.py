"""The report on a folder of runs, as Markdown or as LaTeX: which tables it has, and which files it saves."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from dietlite.console import show
from dietlite.errors import TrainingError
from dietlite.evaluation.reports import by_label, costs, paired, scores
from dietlite.evaluation.reports.plots import draw_chart, draw_curves, draw_energy, find_curves
from dietlite.evaluation.reports.rows import Row, distinct_labels, to_rows
from dietlite.evaluation.reports.tables import (
    LATEX_HEADER,
    Cell,
    Table,
    escape,
    latex_comment,
    to_csv,
    to_latex,
    to_markdown,
)
from dietlite.outputs import require_replaceable, staged_output, write_output
from dietlite.papers import french
from dietlite.papers.search import describe_lineage
from dietlite.storage.groups import Group, Run, find_runs, group_runs
from dietlite.storage.run_folder import RunFolder, read_json

log = logging.getLogger(__name__)

_LONGEST_REASON = 300  # characters
_LABEL_FILES = {"by_intent.csv": "intent", "concepts.csv": "entity_exact"}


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


def report_in_latex(folder: Path, force: bool = False) -> None:
    """Prints the tables on all runs below `folder` for a paper, and saves them there as report.tex."""
    require_replaceable([folder / "report.tex"], force=force, advice="Move it, or add --force.")
    runs = find_runs(folder)
    rows = to_rows(folder, [group for group in group_runs(runs) if group.finished])
    parts = [LATEX_HEADER]
    parts += [latex_comment(f"Not finished, and not counted: {run.name}") for run in runs if not run.metrics]
    parts += [to_latex(table) for table in (*scores.latex_tables(rows), *_further_tables(rows)) if table.rows]
    text = "\n\n".join(parts)
    show(text)
    write_output(folder / "report.tex", text + "\n")
    log.info("Saved report.tex in %s", folder)


def _sections(folder: Path, groups: Sequence[Group], runs: Sequence[Run]) -> Iterator[str]:
    rows = to_rows(folder, groups)
    if rows:
        yield from scores.markdown_sections(rows)
    for table in _further_tables(rows):
        if table.rows:
            yield to_markdown(table.rows)
            yield escape(table.caption)
    yield from _lineage_sections(folder, groups)
    yield from _unfinished_sections(groups, runs)


def _further_tables(rows: Sequence[Row]) -> Iterator[Table]:
    """The tables that follow the scores, in both formats."""
    groups = [row.group for row in rows]
    yield paired.table(rows)
    if _is_french(groups):
        yield paired.french_table(rows)
    if _has_label_tables(groups):
        yield from by_label.tables(rows)
    if _is_french(groups) or _is_metered(groups):
        yield from costs.tables(rows)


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
    for name, task in _LABEL_FILES.items():
        if _has_label_tables(groups) and (lines := by_label.label_rows(groups, task)):
            writers[name] = partial(_write_csv, lines)
    if _is_metered(groups):
        writers["energy.png"] = partial(draw_energy, groups, labels)
    return writers


def _write_csv(rows: Sequence[Mapping[str, Cell]], path: Path) -> None:
    path.write_text(to_csv(rows), "utf-8", newline="\n")


def _is_metered(groups: Sequence[Group]) -> bool:
    return any(costs.is_metered(group) for group in groups)


def _is_french(groups: Sequence[Group]) -> bool:
    """Whether some group has a corpus of the French benchmark, or its model."""
    return any(
        str(group.settings.get("dataset._target_")).startswith(french.CORPORA_MODULE)
        or group.settings.get("model.kind") == french.MODEL_KIND
        for group in groups
    )


def _has_label_tables(groups: Sequence[Group]) -> bool:
    return len(groups) > 1 or _is_french(groups)


def _lineage_sections(folder: Path, groups: Sequence[Group]) -> Iterator[str]:
    """Yields a Markdown list for each finished search."""
    for run in (run for group in groups for run in group.runs if run.metrics):
        try:
            items = [f"- {line}" for line in describe_lineage(read_json(RunFolder(folder / run.name).search))]
        except (OSError, TrainingError, LookupError, TypeError):  # it was no search, or its record is damaged
            continue
        yield "\n".join([f"Lineage of {escape(run.name)}:\n", *items])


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
