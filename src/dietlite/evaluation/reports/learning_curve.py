"""The report's plot of F1 against the number of training examples, for a sweep over `dataset.fraction`."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from dietlite.evaluation.reports.columns import distinct_labels
from dietlite.evaluation.reports.plotting import legend_entries, legend_name, line_style, without_font_warnings
from dietlite.evaluation.scores import TASK_NAMES
from dietlite.storage.groups import Group

FRACTION = "dataset.fraction"


class Curve(NamedTuple):
    """Groups that differ only in their share of the training data, the smallest first."""

    name: str
    points: list[Group]


def find_curves(groups: Sequence[Group]) -> list[Curve]:
    """Returns the curves that have two or more finished points."""
    by_label = defaultdict(list)
    for group, label in zip(groups, distinct_labels(groups), strict=True):
        if group.finished and FRACTION in label:
            others = tuple(item for item in label.items() if item[0] != FRACTION)
            by_label[others].append(group)
    curves = []
    for others, points in by_label.items():
        if len(points) > 1:
            curves.append(Curve(legend_name(dict(others)), sorted(points, key=_training_examples)))
    return curves


def draw_curves(curves: Sequence[Curve], path: Path) -> None:
    """Saves a PNG with a panel for each task, and in it a line for each curve."""
    groups = list(chain.from_iterable(curve.points for curve in curves))
    tasks = [task for task in TASK_NAMES if any(group.scores(task) for group in groups)] or ["intent"]
    figure = Figure(figsize=(1 + 3.6 * len(tasks), 3.8 + 0.2 * len(curves)), dpi=150, layout="constrained")
    panels = figure.subplots(1, len(tasks), squeeze=False)[0]
    for axes, task in zip(panels, tasks, strict=True):
        for index, curve in enumerate(curves):
            _draw_curve(axes, curve, task, index)
        axes.set(xscale="log", xlabel="training examples", ylabel=f"{TASK_NAMES[task]}: F1 in percent")
        axes.xaxis.set(
            major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:,.0f}", minor_formatter=NullFormatter()
        )
        axes.tick_params("x", labelrotation=45)
        axes.grid(color="0.92")

    splits = " and ".join(sorted({"test" if group.split == "test" else "validation" for group in groups}))
    figure.suptitle(f"Mean and standard deviation, on {splits} data", fontsize=10)
    if len(curves) > 1:
        entries = legend_entries(panels)
        figure.legend(entries.values(), entries.keys(), loc="outside lower center", frameon=False, fontsize=8)
    with without_font_warnings():
        figure.savefig(path, format="png")


def _draw_curve(axes: Axes, curve: Curve, task: str, index: int) -> None:
    scored = [group for group in curve.points if group.scores(task)]
    if not scored:
        return
    sizes = [_training_examples(group) for group in scored]
    scores = [group.scores(task) for group in scored]
    spreads = [stdev(runs) if len(runs) > 1 else 0 for runs in scores]
    axes.errorbar(sizes, list(map(fmean, scores)), spreads, capsize=3, label=curve.name, **line_style(index))


def _training_examples(group: Group) -> float:
    return fmean(metrics["examples"]["train"] for metrics in group.finished)
