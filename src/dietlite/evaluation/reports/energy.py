"""The report's plot of F1 against energy."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from dietlite.evaluation.reports.costs import PHASE_NAMES, costs_of, mean_cost
from dietlite.evaluation.reports.plotting import legend_name, line_style, without_font_warnings
from dietlite.evaluation.scores import TASK_NAMES
from dietlite.storage.groups import Group, Label


def draw_energy(groups: Sequence[Group], labels: Sequence[Label], path: Path) -> None:
    """Saves a PNG with a point for each group, in one panel for training and one for inference."""
    has_entities = any(group.scores("entity_exact") for group in groups)
    task = "entity_exact" if has_entities else "intent"
    method = "estimated" if any(_is_estimated(group) for group in groups) else "measured"

    figure = Figure(figsize=(10, 5 + 0.2 * len(groups)), dpi=110, layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, phase in zip(panels, ("training", "inference"), strict=True):
        _set_up_axes(axes, f"energy of {PHASE_NAMES[phase]}, in Wh ({method})")
        for index, (group, label) in enumerate(zip(groups, labels, strict=True)):
            energy = mean_cost(group, phase, "watt_hours")
            scores = group.scores(task)
            if energy and scores:
                style = line_style(index)
                axes.plot(energy, fmean(scores), linestyle="", markersize=8, label=legend_name(label), **style)

    panels[0].set_ylabel(f"{TASK_NAMES[task]}: F1 in percent")
    figure.align_xlabels()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", frameon=False, fontsize=8)
    with without_font_warnings():
        figure.savefig(path, format="png")


def _is_estimated(group: Group) -> bool:
    return any("estimated" in costs.get("sources", {}).values() for costs in costs_of(group))


def _set_up_axes(axes: Axes, title: str) -> None:
    axes.set(xscale="log", xlabel=title)
    # The default labels are powers of ten, which run into each other when the range is short.
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}", minor_formatter=NullFormatter())
    axes.tick_params("x", labelrotation=45)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
