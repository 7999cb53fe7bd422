"""The report as a picture: a row for each group of runs, and a panel for each task."""

import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, stdev

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dietlite.evaluation.scores import TASK_NAMES
from dietlite.reports.published import published_for
from dietlite.reports.tables import printable
from dietlite.runs.groups import Group


@contextmanager
def any_script() -> Iterator[None]:
    """A label in a script that the font lacks is drawn as boxes, without a warning for each."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def draw_chart(groups: Sequence[Group], path: Path) -> None:
    tasks = [task for task in TASK_NAMES if any(group.scores(task) for group in groups)] or ["intent"]
    shared = [key for key in groups[0].label if len({group.label[key] for group in groups}) == 1] if groups else []
    names = [_name(group, shared) for group in groups]
    height = 1.8 + len(groups) * max([0.4, *(0.17 * (name.count("\n") + 1.5) for name in names)])
    figure = Figure(figsize=(4 + 3 * len(tasks), min(height, 300)), dpi=110, layout="constrained")
    panels = figure.subplots(1, len(tasks), sharey=True, squeeze=False)[0]
    for axes, task in zip(panels, tasks, strict=True):
        _draw_task(axes, groups, task)
    panels[0].set_yticks(range(len(names)), names, fontsize=8, parse_math=False)
    panels[0].set_ylim(len(names) - 0.4, -0.6)
    title = printable("; ".join(groups[0].label[key] for key in shared))
    figure.suptitle(textwrap.fill(title, 25 + 30 * len(tasks)), fontsize=10, parse_math=False)
    marks = {label: mark for axes in panels for mark, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    if marks:
        figure.legend(marks.values(), marks.keys(), loc="outside lower center", ncols=3, frameon=False, fontsize=8)
    with any_script():
        figure.savefig(path, format="png")


def _draw_task(axes: Axes, groups: Sequence[Group], task: str) -> None:
    axes.set_xlabel(f"{TASK_NAMES[task]}: F1 in percent", fontsize=9)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    for row, group in enumerate(groups):
        if scores := group.scores(task):
            axes.plot(scores, [row] * len(scores), "|", color="0.55", label="one run")
            spread = stdev(scores) if len(scores) > 1 else 0
            axes.errorbar(
                fmean(scores), row, xerr=spread, fmt="o", color="tab:blue", label="mean and standard deviation"
            )
        if (published := published_for(group.runs[0].job.settings)) and task in published.scores:
            axes.plot(published.scores[task].f1, row, "D", color="tab:orange", markersize=5, label="published")


def _name(group: Group, shared: Sequence[str]) -> str:
    named = ("dataset", "model", "features")
    parts = [value if key in named else f"{key}={value}" for key, value in group.label.items() if key not in shared]
    if len(group.finished) < len(group.runs):
        parts.append(f"{len(group.finished)} of {len(group.runs)} runs")
    if group.split != "test":
        parts.append("on validation data")
    return textwrap.fill(printable("; ".join(parts)), 52, max_lines=5)
