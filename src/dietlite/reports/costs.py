"""The report's table of costs, and its plot of quality against energy."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from dietlite.evaluation.scores import TASK_NAMES
from dietlite.reports.chart import any_script
from dietlite.reports.tables import printable, to_markdown
from dietlite.runs.groups import Group

_UNITS = {"seconds": "s", "watt_hours": "Wh", "grams": "g CO2"}
_STEPS = {"epoch": "epoch", "inference": "inference", "training": "all training"}
_CAPTION = (
    "Times are measured. An epoch and inference on the test split are means of several runs; all training includes "
    "computing the features. Energy and CO2 compare the rows of one machine; n/a is where the meter gave nothing."
)


def is_metered(group: Group) -> bool:
    return any("epoch" in one.get("costs", {}) for one in group.finished)


def sections(groups: Sequence[Group], labels: Sequence[Mapping[str, str]]) -> Iterator[str]:
    rows = [{**label, **_cells(group)} for group, label in zip(groups, labels, strict=True) if _costs(group)]
    if rows:
        yield to_markdown(rows)
    if any(map(is_metered, groups)):
        yield _CAPTION


def record(group: Group) -> dict[str, float | None]:
    """For the CSV."""
    sizes = {key: fmean(one[key] for one in _costs(group)) for key in ("parameters", "megabytes") if _costs(group)}
    return sizes | {f"{step}_{key}": _mean(group, step, key) for step in _STEPS for key in _UNITS if is_metered(group)}


def _costs(group: Group) -> list[dict[str, Any]]:
    return [one["costs"] for one in group.finished if "costs" in one]


def _mean(group: Group, step: str, key: str) -> float | None:
    values = [one.get(step, {}).get(key) for one in _costs(group)]
    return fmean(values) if values and None not in values else None


def _cells(group: Group) -> dict[str, str]:
    figures = record(group)
    cells = {
        "parameters": f"{(figures['parameters'] or 0) / 1e6:.3g} M",
        "on disk": f"{_rounded(figures['megabytes'])} MB",
    }
    if is_metered(group):
        for step, title in _STEPS.items():
            cells[title] = ", ".join(f"{_rounded(figures[f'{step}_{key}'])} {unit}" for key, unit in _UNITS.items())
        sources = next(one["sources"] for one in _costs(group) if "sources" in one)
        cells["energy is"] = ", ".join(f"{how} ({part})" for part, how in sources.items())
    return cells


def _rounded(value: float | None) -> str:
    return "n/a" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def draw_energy(groups: Sequence[Group], labels: Sequence[Mapping[str, str]], path: Path) -> None:
    figure = Figure(figsize=(10, 5 + 0.2 * len(groups)), dpi=110, layout="constrained")
    task = "entity_exact" if any(group.scores("entity_exact") for group in groups) else "intent"
    how = (
        "estimated"
        if any("estimated" in one.get("sources", {}).values() for g in groups for one in _costs(g))
        else "measured"
    )
    panels = figure.subplots(1, 2, sharey=True)
    for axes, step in zip(panels, ("training", "inference"), strict=True):
        axes.set(xscale="log", xlabel=f"energy of {_STEPS[step]}, in Wh ({how})")
        # The default labels are powers of ten, which run into each other when the range is short.
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}", minor_formatter=NullFormatter())
        axes.tick_params("x", labelrotation=45)
        axes.grid(color="0.92")
        axes.set_axisbelow(True)
        for index, (group, label) in enumerate(zip(groups, labels, strict=True)):
            if (energy := _mean(group, step, "watt_hours")) and (scores := group.scores(task)):
                name = textwrap.shorten(printable("; ".join(label.values())), 130).replace("$", r"\$").lstrip("_")
                marker = "osD^v"[index // 10 % 5]
                axes.plot(energy, fmean(scores), marker, color=f"C{index % 10}", markersize=8, label=name or "the run")
    panels[0].set_ylabel(f"{TASK_NAMES[task]}: F1 in percent")
    figure.align_xlabels()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", frameon=False, fontsize=8)
    with any_script():
        figure.savefig(path, format="png")
