"""The reports' pictures: scores by row, learning curves, F1 against energy, and the confusion matrix."""

import textwrap
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from numpy.typing import NDArray

from dietlite.evaluation.reports.costs import PHASE_NAMES, costs_of, mean_cost
from dietlite.evaluation.reports.rows import describe_label, distinct_labels, shared_label
from dietlite.evaluation.reports.tables import printable
from dietlite.evaluation.scores import TASK_NAMES
from dietlite.papers.diet import published_for
from dietlite.storage.groups import Group, Label

_COLOURS = 10  # in matplotlib's cycle
_MARKERS = "osD^v"
_MOST_INCHES = 300  # matplotlib refuses a picture that is much taller
_SIZE_SETTINGS = ("dataset.fraction", "dataset.shots")  # along which a learning curve runs
_MOST_NAMED = 160  # with more intents, the axes have no names
_MOST_COUNTED = 30  # with more intents, the cells have no counts
_LONGEST_NAME = 32


# Scores by row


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
    with _without_font_warnings():
        figure.savefig(path, format="png")


def _is_scored(groups: Sequence[Group], task: str) -> bool:
    return any(group.scores(task) for group in groups)


def _height(names: Sequence[str]) -> float:
    """The chart's height in inches. Every row has room for the name with the most lines."""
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


# Learning curves


class Curve(NamedTuple):
    """Groups that differ only in how much they train on, the smallest first."""

    name: str
    points: list[Group]


def find_curves(groups: Sequence[Group]) -> list[Curve]:
    """Returns the curves that have two or more finished points."""
    by_label = defaultdict(list)
    for group, label in zip(groups, distinct_labels(groups), strict=True):
        if group.finished and label.keys() & _SIZE_SETTINGS and _training_examples(group):
            others = tuple(item for item in label.items() if item[0] not in _SIZE_SETTINGS)
            by_label[others].append(group)
    curves = []
    for others, points in by_label.items():
        if len(points) > 1:
            curves.append(Curve(_legend_name(dict(others)), sorted(points, key=_training_examples)))
    return curves


def draw_curves(curves: Sequence[Curve], path: Path) -> None:
    """Saves a PNG with a panel for each task, and in it a line for each curve."""
    groups = list(chain.from_iterable(curve.points for curve in curves))
    tasks = [task for task in TASK_NAMES if any(group.scores(task) for group in groups)] or ["intent"]
    sizes = [_training_examples(group) for group in groups]
    figure = Figure(figsize=(1 + 3.6 * len(tasks), 3.8 + 0.2 * len(curves)), dpi=150, layout="constrained")
    panels = figure.subplots(1, len(tasks), squeeze=False)[0]
    for axes, task in zip(panels, tasks, strict=True):
        for index, curve in enumerate(curves):
            _draw_curve(axes, curve, task, index)
        axes.set(xlabel="training examples", ylabel=f"{TASK_NAMES[task]}: F1 in percent")
        if max(sizes) >= 10 * min(sizes):  # a shorter range would have hardly a tick on that scale
            axes.set_xscale("log")
            axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.tick_params("x", labelrotation=45)
        axes.grid(color="0.92")

    splits = " and ".join(sorted({"test" if group.split == "test" else "validation" for group in groups}))
    figure.suptitle(f"Mean and standard deviation, on {splits} data", fontsize=10)
    if len(curves) > 1:
        entries = legend_entries(panels)
        figure.legend(entries.values(), entries.keys(), loc="outside lower center", frameon=False, fontsize=8)
    with _without_font_warnings():
        figure.savefig(path, format="png")


def _draw_curve(axes: Axes, curve: Curve, task: str, index: int) -> None:
    scored = [group for group in curve.points if group.scores(task)]
    if not scored:
        return
    sizes = [_training_examples(group) for group in scored]
    scores = [group.scores(task) for group in scored]
    spreads = [stdev(runs) if len(runs) > 1 else 0 for runs in scores]
    axes.errorbar(sizes, list(map(fmean, scores)), spreads, capsize=3, label=curve.name, **_line_style(index))


def _training_examples(group: Group) -> float:
    return fmean(metrics["examples"]["train"] for metrics in group.finished)


# F1 against energy


def draw_energy(groups: Sequence[Group], labels: Sequence[Label], path: Path) -> None:
    """Saves a PNG with a point for each group, in one panel for training and one for inference."""
    has_entities = any(group.scores("entity_exact") for group in groups)
    task = "entity_exact" if has_entities else "intent"
    method = "estimated" if any(_is_estimated(group) for group in groups) else "measured"

    figure = Figure(figsize=(10, 5 + 0.2 * len(groups)), dpi=110, layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, phase in zip(panels, ("training", "inference"), strict=True):
        _set_up_energy_axes(axes, f"energy of {PHASE_NAMES[phase]}, in Wh ({method})")
        for index, (group, label) in enumerate(zip(groups, labels, strict=True)):
            energy = mean_cost(group, phase, "watt_hours")
            scores = group.scores(task)
            if energy and scores:
                style = _line_style(index)
                axes.plot(energy, fmean(scores), linestyle="", markersize=8, label=_legend_name(label), **style)

    panels[0].set_ylabel(f"{TASK_NAMES[task]}: F1 in percent")
    figure.align_xlabels()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", frameon=False, fontsize=8)
    with _without_font_warnings():
        figure.savefig(path, format="png")


def _is_estimated(group: Group) -> bool:
    return any("estimated" in costs.get("sources", {}).values() for costs in costs_of(group))


def _set_up_energy_axes(axes: Axes, title: str) -> None:
    axes.set(xscale="log", xlabel=title)
    # The default labels are powers of ten, which run into each other when the range is short.
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}", minor_formatter=NullFormatter())
    axes.tick_params("x", labelrotation=45)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)


# The confusion matrix


def draw_confusion(pairs: Mapping[tuple[str, str], int]) -> NDArray[np.uint8]:
    """Returns an image, `[height, width, RGB]`, from the count of each pair of a gold and a predicted intent."""
    intents = sorted(set(chain.from_iterable(pairs)))
    index = {intent: position for position, intent in enumerate(intents)}
    counts = np.zeros((len(intents), len(intents)), np.int64)
    for (gold, predicted), count in pairs.items():
        counts[index[gold], index[predicted]] = count
    with _without_font_warnings():
        canvas = FigureCanvasAgg(_draw_matrix(counts, intents))
        canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3]


def _draw_matrix(counts: NDArray[np.int64], intents: Sequence[str]) -> Figure:
    side = 5 + 0.12 * min(len(intents), _MOST_NAMED)
    figure = Figure(figsize=(side, side), dpi=100)
    margin = (0.5 + 0.065 * max(len(_shortened(intent)) for intent in intents)) / side  # measuring takes far longer
    figure.subplots_adjust(left=margin, bottom=margin, right=1 - 0.2 / side, top=1 - 0.4 / side)
    axes = figure.add_subplot(xlabel="predicted intent", ylabel="gold intent", title="Shaded by share of the row")
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)  # the root keeps rare mistakes visible
    if len(intents) <= _MOST_NAMED:
        names = [_shortened(intent) for intent in intents]
        axes.set_xticks(range(len(names)), names, fontsize=7, parse_math=False, rotation=90)
        axes.set_yticks(range(len(names)), names, fontsize=7, parse_math=False)
    if len(intents) <= _MOST_COUNTED:
        for row, column in np.argwhere(counts).tolist():
            colour = "white" if shares[row, column] > 0.4 else "black"
            axes.text(column, row, str(int(counts[row, column])), color=colour, fontsize=7, ha="center", va="center")
    return figure


def _shortened(name: str) -> str:
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[: _LONGEST_NAME - 1]}…"


# What the plots share


@contextmanager
def _without_font_warnings() -> Iterator[None]:
    """Lets a label in a script that the font lacks be drawn as boxes, without a warning for each character."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def legend_entries(panels: Iterable[Axes]) -> dict[str, Artist]:
    """Returns one marker for each distinct label in these panels."""
    entries: dict[str, Artist] = {}
    for axes in panels:
        markers, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, markers, strict=True))
    return entries


def _line_style(index: int) -> dict[str, Any]:
    """Returns the colour and the marker of one of several lines. When the colours run out, the marker changes."""
    return {"color": f"C{index % _COLOURS}", "marker": _MARKERS[index // _COLOURS % len(_MARKERS)]}


def _legend_name(label: Label) -> str:
    """Returns a label as text that a legend shows literally."""
    name = textwrap.shorten(printable(describe_label(label)), 130)
    # matplotlib reads text between dollars as a formula, and hides an entry that begins with an underscore.
    return name.replace("$", r"\$").lstrip("_") or "the run"
