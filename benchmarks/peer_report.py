"""The tables, the picture and the verdicts of `peers.py`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedFormatter, FixedLocator

from dietlite import Entity, Example, Intent, Prediction
from dietlite.evaluation.reports.plots import legend_entries
from dietlite.evaluation.reports.tables import to_markdown
from dietlite.evaluation.scores import score
from dietlite.evaluation.significance import p_value, terms
from dietlite.labels import Labels
from dietlite.text.tags import TagSet

TASKS = {"intent": "Intent", "entity_overlap": "Entity, overlap", "entity_exact": "Entity, exact"}
RIVALS = (  # each of ours, and a peer with the same features
    ("dietlite", "rasa"),
    ("dietlite", "tfidf-crf"),
    ("dietlite-linear", "tfidf-crf"),
    ("dietlite-minilm", "logistic-minilm"),
    ("dietlite-minilm", "setfit-minilm"),
    ("dietlite-linear-minilm", "logistic-minilm"),
)
STYLES = {  # ours are blue, and an encoder makes a diamond
    "dietlite": ("DIET", "#0b4f9e", "o"),
    "dietlite-minilm": ("DIET with MiniLM", "#0b4f9e", "D"),
    "dietlite-linear": ("model=linear", "#4aa8e8", "o"),
    "dietlite-linear-minilm": ("model=linear with MiniLM", "#4aa8e8", "D"),
    "tfidf-crf": ("TF-IDF and CRFsuite", "tab:orange", "o"),
    "logistic-minilm": ("Logistic regression on MiniLM", "tab:green", "D"),
    "setfit-minilm": ("SetFit on MiniLM", "tab:red", "D"),
    "rasa": ("Rasa", "tab:purple", "o"),
}
_LEAST_SPAN = 5  # points of F1 on an axis, so that noise does not look like a lead
PLOTTED = {"intent": "Intents", "entity_exact": "Entities, exact spans"}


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


class EarlierRow(NamedTuple):
    """Rasa on a piece of work, in an earlier run on another machine. A run without scores was extrapolated."""

    seconds: float
    scores: dict[str, float]


# Rasa takes hours, so its rows may come from a run on two cores of a 2 GHz Skylake. tfidf-crf ran there too.
EARLIER_RASA = {
    "financial-demo": EarlierRow(270, {"intent": 83.4, "entity_overlap": 88.2, "entity_exact": 86.8}),
    "nlu-benchmark": EarlierRow(23_215, {}),
    "atis": EarlierRow(37_526, {}),
    "banking77-10": EarlierRow(1_182, {"intent": 66.7}),
}
EARLIER_TFIDF_SECONDS = {"nlu-benchmark": 53, "atis": 51}

Results = dict[str, dict[str, Row | EarlierRow]]  # by work and contender


def with_earlier_rasa(results: Results) -> Results:
    """Where Rasa has not run, it keeps the ratio that its time had to tfidf-crf's on the large corpora."""
    both = [work for work in EARLIER_TFIDF_SECONDS if "tfidf-crf" in results.get(work, {})]
    if not both:
        return results
    pace = sum(results[work]["tfidf-crf"].seconds for work in both) / sum(EARLIER_TFIDF_SECONDS[work] for work in both)
    scaled = {work: row._replace(seconds=pace * row.seconds) for work, row in EARLIER_RASA.items()}
    return {work: rows if "rasa" in rows else rows | {"rasa": scaled[work]} for work, rows in results.items()}


def tables(results: Results) -> str:
    """Returns the table of scores and costs, and the size of each installation, as Markdown."""
    lines = []
    installs = {}
    for work, rows in results.items():
        for name, row in rows.items():
            lines.append({"Work": work, "Contender": name} | _score_cells(row) | _cost_cells(row))
            if isinstance(row, Row):
                installs[name] = f"- {name} installs {row.saved['install_megabytes']:,.0f} MB"
    return "\n".join([to_markdown(lines), "", *installs.values()]) + "\n"


def _score_cells(row: Row | EarlierRow) -> dict[str, str]:
    return {column: f"{row.scores[task]:.1f}" if task in row.scores else "" for task, column in TASKS.items()}


def _cost_cells(row: Row | EarlierRow) -> dict[str, str]:
    cells = {"Training, s": f"{row.seconds:,.{1 if row.seconds < 10 else 0}f}"}
    if isinstance(row, EarlierRow):
        return {"Training, s": f"{row.seconds:,.0f}, {'' if row.scores else 'extrapolated and '}by an earlier ratio"}
    cells["Peak memory, GB"] = f"{max(row.each('gigabytes')):.2f}"
    if not row.answers:
        cells["Training, s"] += ", extrapolated"
        return cells
    latency = 1000 * median(answer["seconds"] for answer in row.answers)
    start_up = median(row.each("start_seconds"))
    size = fmean(row.each("model_megabytes")) + row.saved["encoder_megabytes"]
    return cells | {
        "Latency, ms": f"{latency:.2f}",
        "Start-up, s": f"{start_up:.1f}",
        "Model, MB": f"{size:.{1 if size < 10 else 0}f}",
    }


def losses(results: Results) -> list[str]:
    """A line for each task at which a peer beats dietlite, by a paired test over the sentences at p < 0.05."""
    lines = []
    for work, rows in results.items():
        answered = {name: row for name, row in rows.items() if isinstance(row, Row) and row.answers}
        for own, peer in RIVALS:
            if {own, peer} <= answered.keys():
                lines += [f"{work}: {peer} beats {own} {how}" for how in _leads(answered[peer], answered[own])]
    return lines


def _leads(peer: Row, own: Row) -> Iterator[str]:
    theirs = terms(peer.gold, peer.predictions)
    ours = terms(own.gold, own.predictions)
    for task in sorted(ours.keys() & peer.scores.keys() & TASKS.keys()):
        lead = peer.scores[task] - own.scores[task]
        if lead > 0 and (p := p_value(ours[task], theirs[task])) < 0.05:
            yield f"by {lead:.1f} on {task} (p = {p:.3f})"


def plot(results: Results, path: Path) -> None:
    """Saves scores against training time, with a column for each corpus and a row for each task."""
    figure = Figure(figsize=(max(1 + 2.5 * len(results), 9), 5.6), dpi=110, layout="constrained")
    panels = figure.subplots(len(PLOTTED), len(results), sharex=True, squeeze=False)
    for (work, rows), column in zip(results.items(), panels.T, strict=True):
        column[0].set_title(work, fontsize=11)
        for axes, task in zip(column, PLOTTED, strict=True):
            _draw_panel(axes, rows, task)
    for axes, title in zip(panels[:, 0], PLOTTED.values(), strict=True):
        axes.set_ylabel(f"{title}: F1")
    figure.supxlabel("Time to train, as a whole command", fontsize=10)
    entries = legend_entries(panels.flat)
    figure.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=5, frameon=False, fontsize=9)
    figure.savefig(path)


def _draw_panel(axes: Axes, rows: Mapping[str, Row | EarlierRow], task: str) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(FixedLocator([1, 10, 60, 600, 3600, 36_000]))
    axes.xaxis.set_major_formatter(FixedFormatter(["1 s", "10 s", "1 min", "10 min", "1 h", "10 h"]))
    axes.minorticks_off()
    axes.tick_params(labelbottom=True, labelsize=8)
    axes.margins(x=0.08, y=0.15)
    axes.grid(color="0.92")
    axes.set_visible(any(task in row.scores for row in rows.values()))
    for name, (label, colour, marker) in STYLES.items():
        if not (row := rows.get(name)):
            continue
        is_earlier = isinstance(row, EarlierRow)
        if task in row.scores:
            label += ", by an earlier ratio" if is_earlier else ""
            fill = "none" if is_earlier else "full"
            axes.plot(row.seconds, row.scores[task], marker, color=colour, fillstyle=fill, label=label)
        elif not row.scores:
            axes.axvline(row.seconds, color=colour, linestyle=":", label=f"{label}, time extrapolated")
    low, high = axes.get_ylim()
    missing = max(_LEAST_SPAN - (high - low), 0)
    axes.set_ylim(low - missing / 2, high + missing / 2)
