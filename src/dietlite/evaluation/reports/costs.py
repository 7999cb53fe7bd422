"""The report's table of costs: size, time, energy and CO2."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from dietlite.evaluation.reports.tables import Table, to_markdown
from dietlite.storage.groups import Group, Label

PHASE_NAMES = {"epoch": "epoch", "inference": "inference", "training": "all training"}
_UNITS = {"seconds": "s", "watt_hours": "Wh", "grams": "g CO2"}
_SIZE_CAPTION = "The size of each model, with its encoder."
_METER_CAPTION = (
    "Times are measured. An epoch and inference on the test split are means of several runs; all training includes "
    "computing the features. Energy and CO2 compare the rows of one machine; n/a is where the meter gave nothing."
)


def costs_of(group: Group) -> list[dict[str, Any]]:
    """Returns the costs of each finished run that recorded any."""
    return [metrics["costs"] for metrics in group.finished if "costs" in metrics]


def is_metered(group: Group) -> bool:
    """Whether a run of the group measured its time and energy, with `costs.energy=true`."""
    return any("epoch" in costs for costs in costs_of(group))


def mean_cost(group: Group, phase: str, quantity: str) -> float | None:
    """Returns the mean over the runs, or None unless all of them have the figure."""
    values = [costs.get(phase, {}).get(quantity) for costs in costs_of(group)]
    if not values or None in values:
        return None
    return fmean(values)


def mean_costs(group: Group) -> dict[str, float | None]:
    """Returns all of a group's costs, named as the columns of report.csv."""
    by_run = costs_of(group)
    means: dict[str, float | None] = {}
    if by_run:
        for size in ("parameters", "megabytes"):
            means[size] = fmean(costs[size] for costs in by_run)
    if is_metered(group):
        for phase in PHASE_NAMES:
            for quantity in _UNITS:
                means[f"{phase}_{quantity}"] = mean_cost(group, phase, quantity)
    return means


def sections(groups: Sequence[Group], labels: Sequence[Label]) -> Iterator[str]:
    """Yields the table and its caption, as Markdown."""
    rows, caption = table(groups, labels)
    if rows:
        yield to_markdown(rows)
        yield caption


def table(groups: Sequence[Group], labels: Sequence[Label]) -> Table:
    """Returns a row for each group that recorded its costs."""
    rows = [label | _cells(group) for group, label in zip(groups, labels, strict=True) if costs_of(group)]
    if any(is_metered(group) for group in groups):
        return Table(rows, f"{_SIZE_CAPTION} {_METER_CAPTION}")
    return Table(rows, _SIZE_CAPTION)


def _cells(group: Group) -> dict[str, str]:
    means = mean_costs(group)
    millions = (means["parameters"] or 0) / 1e6
    cells = {"parameters": f"{millions:.3g} M", "on disk": f"{_rounded(means['megabytes'])} MB"}
    if not is_metered(group):
        return cells
    for phase, name in PHASE_NAMES.items():
        amounts = [f"{_rounded(means[f'{phase}_{quantity}'])} {unit}" for quantity, unit in _UNITS.items()]
        cells[name] = ", ".join(amounts)
    sources = next(costs["sources"] for costs in costs_of(group) if "sources" in costs)
    cells["energy is"] = ", ".join(f"{method} ({hardware})" for hardware, method in sources.items())
    return cells


def _rounded(value: float | None) -> str:
    if value is None:
        return "n/a"
    if value >= 100:
        return f"{value:,.0f}"
    return f"{value:.3g}"
