"""The report on a folder of runs as LaTeX tables, for a paper."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from dietlite.console import show
from dietlite.evaluation.reports import costs, french, paired
from dietlite.evaluation.reports.columns import distinct_labels, shared_label
from dietlite.evaluation.reports.latex import PREAMBLE, comment, to_latex
from dietlite.evaluation.reports.published import HERMIT, Published, published_for
from dietlite.evaluation.reports.tables import Table, mean_and_spread
from dietlite.evaluation.scores import TASK_NAMES
from dietlite.outputs import require_replaceable, write_output
from dietlite.storage.groups import Group, Label, find_runs, group_runs

log = logging.getLogger(__name__)

_SCORES_CAPTION = "Micro F1 in percent, as mean ± standard deviation over folds and seeds."
_PRECISION_CAPTION = "Precision and recall of entities in percent, by overlap."
_NO_FIGURES = Published("", {})


def report_in_latex(folder: Path, force: bool = False) -> None:
    """Prints the tables on all runs below `folder`, and saves them there as report.tex."""
    require_replaceable([folder / "report.tex"], force=force, advice="Move it, or add --force.")
    runs = find_runs(folder)
    groups = [group for group in group_runs(runs) if group.finished]
    parts = [PREAMBLE]
    parts += [comment(f"Not finished, and not counted: {run.name}") for run in runs if not run.metrics]
    parts += [to_latex(table) for table in _tables(folder, groups) if table.rows]
    text = "\n\n".join(parts)
    show(text)
    write_output(folder / "report.tex", text + "\n")
    log.info("Saved report.tex in %s", folder)


def _tables(folder: Path, groups: Sequence[Group]) -> Iterator[Table]:
    labels = distinct_labels(groups)
    yield _scores(groups, labels)
    yield _precision_and_recall(groups, labels)
    yield paired.table(folder, groups, labels)
    is_french = french.applies(groups)
    if is_french:
        yield from french.tables(folder, groups, labels)
    if is_french or any(map(costs.is_metered, groups)):
        yield costs.table(groups, labels)


def _scores(groups: Sequence[Group], labels: Sequence[Label]) -> Table:
    rows = []
    systems: dict[str, None] = {}  # the published ones, each once
    for group, label in zip(groups, labels, strict=True):
        published = published_for(group.settings) or _NO_FIGURES
        row = label | {"runs": str(len(group.finished))}
        row["split"] = "" if group.split == "test" else "validation"
        for task, name in TASK_NAMES.items():
            row[name] = mean_and_spread(group.scores(task))
            if row[name] and task in published.scores:
                row[name] += f" ({published.scores[task].f1:.2f})"
                systems[published.name] = None
        rows.append(row)

    sentences = [_SCORES_CAPTION]
    if systems:
        sentences.append(f"In parentheses, the published figure, for: {'; '.join(systems)}.")
    if shared := shared_label(groups):
        sentences.append(f"All rows have {'; '.join(f'{column}: {cell}' for column, cell in shared.items())}.")
    return Table(rows, " ".join(sentences))


def _precision_and_recall(groups: Sequence[Group], labels: Sequence[Label]) -> Table:
    """Has the rows for which the DIET paper gives these."""
    rows = []
    for group, label in zip(groups, labels, strict=True):
        score = (published_for(group.settings) or _NO_FIGURES).scores.get("entity_overlap")
        if score and score.precision and group.scores("entity_overlap"):
            row = dict(label)
            for measure, figure in {"precision": score.precision, "recall": score.recall}.items():
                row[measure] = f"{mean_and_spread(group.scores('entity_overlap', measure))} ({figure:.2f})"
            rows.append(row)
    rival = HERMIT.scores["entity_overlap"]
    published = f"In parentheses, the published figure. HERMIT's are {rival.precision:.2f} and {rival.recall:.2f}."
    return Table(rows, f"{_PRECISION_CAPTION} {published}")
