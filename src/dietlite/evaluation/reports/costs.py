"""The report's tables of costs: size, time, energy and CO2, as in Tables 1 and 3 of the French benchmark."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from dietlite.evaluation.reports.rows import Row
from dietlite.evaluation.reports.tables import Table
from dietlite.papers import french
from dietlite.storage.groups import Group

PHASE_NAMES = {"epoch": "epoch", "inference": "inference", "training": "all training"}
_UNITS = {"seconds": "s", "watt_hours": "Wh", "grams": "g CO2"}
_SIZE_CAPTION = "The size of each model, with its encoder."
_METER_CAPTION = (
    "Times are measured. An epoch and inference on the test split are means of several runs; all training includes "
    "computing the features. Energy and CO2 compare the rows of one machine; n/a is where the meter gave nothing."
)
_MODELS_CAPTION = (
    "The encoders as the paper's Table 1 describes them. Parameters and size are ours, with the classifier, and in "
    "parentheses the paper's."
)
_RATIOS = {  # by column: our phase and quantity, and the paper's
    "epoch time": ("epoch", "seconds", "epoch_seconds"),
    "epoch energy": ("epoch", "watt_hours", "epoch_energy"),
    "inference time": ("inference", "seconds", "inference_seconds"),
    "inference energy": ("inference", "watt_hours", "inference_energy"),
}
_RATIOS_CAPTION = (
    "Each cost as a multiple of that of the paper's cheapest model among these rows, on the same corpus. In "
    "parentheses, the ratio in the paper's Table 3. CO2 is in proportion to energy."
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


def tables(rows: Sequence[Row]) -> Iterator[Table]:
    """Yields the costs of each row that recorded any, and those of the French benchmark's models beside the paper's."""
    rows = [row for row in rows if costs_of(row.group)]
    yield Table(_models(rows), _MODELS_CAPTION)
    caption = f"{_SIZE_CAPTION} {_METER_CAPTION}" if any(is_metered(row.group) for row in rows) else _SIZE_CAPTION
    yield Table([row.label | _cells(row.group) for row in rows], caption)
    yield Table(list(_ratios(rows)), _RATIOS_CAPTION)


def _models(rows: Sequence[Row]) -> list[dict[str, str]]:
    lines = {}
    for row in rows:
        if model := french.model_for(row.group.settings):
            means = mean_costs(row.group)
            lines[model] = {
                "encoder": model.name,
                "objectives": model.objectives,
                "data": model.data,
                "vocabulary": f"{model.vocabulary:,}",
                "tokenization": model.tokenization,
                "parameters, M": f"{_rounded((means['parameters'] or 0) / 1e6)} ({model.parameters})",
                "size, MB": f"{_rounded(means['megabytes'])} ({model.megabytes:,})",
            }
    return list(lines.values())


def _ratios(rows: Sequence[Row]) -> Iterator[dict[str, str]]:
    by_corpus: dict[str, dict[Row, french.Costs]] = defaultdict(dict)
    for row in rows:
        if is_metered(row.group) and (published := french.costs_for(row.group.settings)):
            by_corpus[row.group.settings["dataset._target_"]][row] = published

    for costs in by_corpus.values():
        if len(costs) < 2:
            continue
        cheapest = min(costs, key=lambda row: costs[row].epoch_seconds)
        for row, published in costs.items():
            cells = {}
            for column, (phase, quantity, in_paper) in _RATIOS.items():
                own = mean_cost(row.group, phase, quantity)
                unit = mean_cost(cheapest.group, phase, quantity)
                ours = f"{own / unit:.2f}" if own and unit else "n/a"
                cells[column] = f"{ours} ({getattr(published, in_paper) / getattr(costs[cheapest], in_paper):.2f})"
            yield row.label | cells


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
    # A saved model always predicts on the CPU, wherever it was trained.
    devices = {"GPU" if metrics.get("device") == "cuda" else "CPU" for metrics in group.finished}
    cells["timed on"] = f"{' and '.join(sorted(devices))} (training), CPU (inference)"
    cells["energy is"] = ", ".join(f"{method} ({hardware})" for hardware, method in sources.items())
    return cells


def _rounded(value: float | None) -> str:
    if value is None:
        return "n/a"
    if value >= 100:
        return f"{value:,.0f}"
    return f"{value:.3g}"
