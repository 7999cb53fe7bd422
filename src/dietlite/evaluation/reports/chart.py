"""The report as a picture: a row for each group of runs, and a panel for each task."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dietlite.evaluation.reports.columns import distinct_labels, shared_label
from dietlite.evaluation.reports.plotting import describe_label, legend_entries, without_font_warnings
from dietlite.evaluation.reports.published import published_for
from dietlite.evaluation.reports.tables import printable
from dietlite.evaluation.scores import TASK_NAMES
from dietlite.storage.groups import Group, Label

_MOST_INCHES = 300  # matplotlib refuses a picture that is much taller


def draw_chart(groups: Sequence[Group], path: Path) -> None:
    """Saves a PNG of each group's F1 scores beside the published ones."""
    tasks = [task for task in TASK_NAMES if _is_scored(groups, task)] or ["intent"]
    names = [_row_name(group, label) for group, label in zip(groups, distinct_labels(groups), strict=True)]
    figure = Figure(figsize=(4 + 3 * len(tasks), _height(names)), dpi=110, layout="constrained")

    panels = figure.subplots(1, len(tasks), sharey=True, squeeze=False)[0]
    for axes, task in zip(panels, tasks, strict=True):
        _draw_task(axes, groups, task)
    panels[0].set_yticks(range(len(names)), names, fontsize=8, parse_math=False)
    panels[0].set_ylim(len(names) - 0.4, -0.6)  # the first row is at the top

    title = printable("; ".join(shared_label(groups).values()))
    figure.suptitle(textwrap.fill(title, 25 + 30 * len(tasks)), fontsize=10, parse_math=False)
    entries = legend_entries(panels)
    if entries:
        figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=3, frameon=False, fontsize=8)
    with without_font_warnings():
        figure.savefig(path, format="png")


def _is_scored(groups: Sequence[Group], task: str) -> bool:
    return any(group.scores(task) for group in groups)


def _height(names: Sequence[str]) -> float:
    """In inches. Every row has room for the name with the most lines."""
    most_breaks = max((name.count("\n") for name in names), default=0)
    row_height = max(0.4, 0.17 * (most_breaks + 1.5))
    return min(1.8 + len(names) * row_height, _MOST_INCHES)


def _draw_task(axes: Axes, groups: Sequence[Group], task: str) -> None:
    axes.set_xlabel(f"{TASK_NAMES[task]}: F1 in percent", fontsize=9)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    for row, group in enumerate(groups):
        scores = group.scores(task)
        if scores:
            mean = fmean(scores)
            spread = stdev(scores) if len(scores) > 1 else 0
            axes.plot(scores, [row] * len(scores), "|", color="0.55", label="one run")
            axes.errorbar(mean, row, xerr=spread, fmt="o", color="tab:blue", label="mean and standard deviation")
        published = published_for(group.settings)
        if published and task in published.scores:
            axes.plot(published.scores[task].f1, row, "D", color="tab:orange", markersize=5, label="published")


def _row_name(group: Group, label: Label) -> str:
    parts = [describe_label(label)] if label else []
    if len(group.finished) < len(group.runs):
        parts.append(f"{len(group.finished)} of {len(group.runs)} runs")
    if group.split != "test":
        parts.append("on validation data")
    return textwrap.fill(printable("; ".join(parts)), 52, max_lines=5)
