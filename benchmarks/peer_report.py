"""The tables, the plot and the verdicts of `peers.py`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from statistics import fmean, median
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter
from measuring import at_least, verdict

from dietlite import Entity, Example, Intent, Prediction
from dietlite.evaluation.reports.plots import legend_entries
from dietlite.evaluation.reports.tables import to_markdown
from dietlite.evaluation.scores import score
from dietlite.evaluation.significance import p_value, terms
from dietlite.labels import Labels
from dietlite.text.tags import TagSet

TASKS = {"intent": "Intent", "entity_overlap": "Entity, overlap", "entity_exact": "Entity, exact"}
TIMES_AS_FAST = {"nlu-benchmark": 250, "financial-demo": 15}
RIVALS = {"rasa": "dietlite", "tfidf-crf": "dietlite", "logistic-minilm": "dietlite-minilm"}  # on the same features
STYLES = {
    "dietlite": ("tab:blue", "o"),
    "dietlite-minilm": ("tab:blue", "D"),
    "rasa": ("tab:purple", "s"),
    "tfidf-crf": ("tab:orange", "^"),
    "logistic-minilm": ("tab:green", "v"),
}
PAPER = {"intent": 88.19, "entity_overlap": 85.12}  # NLU-Benchmark, sparse with mask loss


@dataclass(frozen=True)
class Row:
    """A contender on a piece of work. The answers of all folds are scored together."""

    gold: Sequence[Example]
    saved: Mapping[str, Any]

    def each(self, key: str) -> list[Any]:
        """Returns the figure of that name from each fold that has it."""
        return [run[key] for run in self.saved["runs"] if key in run]

    @cached_property
    def answers(self) -> list[dict[str, Any]]:
        """The answers of all folds. A run that was cut short has none."""
        return list(chain.from_iterable(self.each("answers")))

    @cached_property
    def predictions(self) -> list[Prediction]:
        """The answers as dietlite's scorer takes them."""
        predictions = []
        for gold, answer in zip(self.gold, self.answers, strict=True):
            entities = tuple(Entity(*span, confidence=1) for span in answer["spans"])
            predictions.append(Prediction(gold.text, guess=Intent(answer["intent"], 1), entities=entities))
        return predictions

    @cached_property
    def scores(self) -> dict[str, float]:
        """The micro F1 of each task, in percent."""
        if not self.answers:
            return {}
        intents = set()
        entity_types = set()
        for prediction in self.predictions:
            intents.add(prediction.guess.name)
            entity_types.update(span.entity for span in prediction.entities)
        report = score(self.gold, self.predictions, Labels(tuple(intents), TagSet(tuple(entity_types), "bio")))
        return {task: 100 * scores["micro"]["f1"] for task, scores in report.items()}

    @property
    def seconds(self) -> float:
        """The time to train one fold. Each epoch that was left out counts as the fastest one that was timed."""
        extrapolated = []
        for epochs in self.each("epochs"):
            left_out = epochs["usual"] - len(epochs["seconds"])
            extrapolated.append(left_out * min(epochs["seconds"]))
        return fmean(self.each("seconds")) + fmean(extrapolated or [0])


Results = Mapping[str, Mapping[str, Row]]  # by work and contender


def tables(results: Results) -> str:
    """Returns the table of scores and costs, and the size of each installation, as Markdown."""
    lines = []
    installs = {}
    for work, rows in results.items():
        for name, row in rows.items():
            lines.append({"Work": work, "Contender": name} | _score_cells(row) | _cost_cells(row))
            installs[name] = f"- {name} installs {row.saved['install_megabytes']:,.0f} MB"
            if "inference_megabytes" in row.saved:
                installs[name] += f", or {row.saved['inference_megabytes']:,.0f} MB to predict"
    return "\n".join([to_markdown(lines), "", *installs.values()]) + "\n"


def _score_cells(row: Row) -> dict[str, str]:
    return {column: f"{row.scores[task]:.1f}" if task in row.scores else "" for task, column in TASKS.items()}


def _cost_cells(row: Row) -> dict[str, str]:
    cells = {"Training, s": f"{row.seconds:,.0f}", "Peak memory, GB": f"{max(row.each('gigabytes')):.2f}"}
    if not row.answers:
        cells["Training, s"] += ", extrapolated"
        return cells
    latency = 1000 * median(answer["seconds"] for answer in row.answers)
    start_up = median(row.each("start_seconds"))
    size = fmean(row.each("model_megabytes")) + row.saved["encoder_megabytes"]
    return cells | {"Latency, ms": f"{latency:.1f}", "Start-up, s": f"{start_up:.1f}", "Model, MB": f"{size:.0f}"}


def check(results: Results) -> list[bool]:
    """Checks dietlite's speed against Rasa's, and that no peer scores higher on the same features."""
    met = []
    for work, rows in results.items():
        if work in TIMES_AS_FAST and {"rasa", "dietlite"} <= rows.keys():
            times = rows["rasa"].seconds / rows["dietlite"].seconds
            met.append(at_least(f"{work}, times as fast as Rasa", times, TIMES_AS_FAST[work]))
        for peer, own in RIVALS.items():
            if {peer, own} <= rows.keys() and rows[peer].answers:
                met += _compare(f"{work}, {own} against {peer}", rows[own], rows[peer])
    return met


def _compare(title: str, own: Row, peer: Row) -> list[bool]:
    """dietlite is behind only if a paired test over the sentences finds the difference significant."""
    ours = terms(own.gold, own.predictions)
    theirs = terms(peer.gold, peer.predictions)
    met = []
    for task in sorted(ours.keys() & peer.scores.keys()):
        lead = own.scores[task] - peer.scores[task]
        p = p_value(ours[task], theirs[task])
        met.append(verdict(f"{title}, {task} (p = {p:.3f})", lead, "not behind at p < 0.05", lead >= 0 or p >= 0.05))
    return met


def plot(results: Results, path: Path) -> None:
    """Saves scores against training time, with a column for each corpus and a row for each task."""
    figure = Figure(figsize=(1 + 2.8 * len(results), 6), dpi=100, layout="constrained")
    panels = figure.subplots(2, len(results), sharex=True, squeeze=False)
    for (work, rows), column in zip(results.items(), panels.T, strict=True):
        column[0].set_title(work, fontsize=11)
        for axes, task in zip(column, PAPER, strict=True):
            _draw_panel(axes, rows, task)
            if work == "nlu-benchmark":
                axes.axhline(PAPER[task], color="0.5", linestyle="--", linewidth=1, label="the paper, sparse")
    for axes, task in zip(panels[:, 0], PAPER, strict=True):
        axes.set_ylabel(f"{TASKS[task]}: F1 in percent")
    figure.supxlabel("Seconds to train", fontsize=10)
    entries = legend_entries(panels.flat)
    figure.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=7, frameon=False, fontsize=9)
    figure.savefig(path)


def _draw_panel(axes: Axes, rows: Mapping[str, Row], task: str) -> None:
    axes.set_xscale("log")
    axes.tick_params(labelbottom=True, labelsize=8)
    axes.tick_params("x", labelrotation=45)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.margins(x=0.08, y=0.15)
    axes.grid(color="0.92")
    axes.set_visible(any(task in row.scores for row in rows.values()))
    for name, row in rows.items():
        colour, marker = STYLES[name]
        if task in row.scores:
            axes.plot(row.seconds, row.scores[task], marker, color=colour, label=name)
        elif not row.answers:
            axes.axvline(row.seconds, color=colour, linestyle=":", label="rasa, time extrapolated")
