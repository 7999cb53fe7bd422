"""The tables, the plot and the verdicts of `peers.py`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean, median
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter
from measuring import verdict

from dietlite import Entity, Example, Intent, Prediction
from dietlite.evaluation.scores import score
from dietlite.evaluation.significance import p_value, terms
from dietlite.labels import Labels
from dietlite.reports.tables import to_markdown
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
        return [run[key] for run in self.saved["runs"] if key in run]

    @cached_property
    def answers(self) -> list[dict[str, Any]]:
        return [answer for answers in self.each("answers") for answer in answers]

    @cached_property
    def predictions(self) -> list[Prediction]:
        return [
            Prediction(
                gold.text,
                guess=Intent(answer["intent"], 1),
                entities=tuple(Entity(*span, confidence=1) for span in answer["spans"]),
            )
            for gold, answer in zip(self.gold, self.answers, strict=True)
        ]

    @cached_property
    def scores(self) -> dict[str, float]:
        if not self.answers:
            return {}
        intents = {one.guess.name for one in self.predictions}
        entities = {span.entity for one in self.predictions for span in one.entities}
        report = score(self.gold, self.predictions, Labels(tuple(intents), TagSet(tuple(entities), "bio")))
        return {task: 100 * scores["micro"]["f1"] for task, scores in report.items()}

    @property
    def seconds(self) -> float:
        """Of one fold. Epochs that were left out count as the fastest one that was timed."""
        left_out = [(one["usual"] - len(one["seconds"])) * min(one["seconds"]) for one in self.each("epochs")]
        return fmean(self.each("seconds")) + fmean(left_out or [0])


Results = Mapping[str, Mapping[str, Row]]  # by work and contender


def tables(results: Results) -> str:
    columns = [*TASKS.values(), "Training, s", "Peak memory, GB", "Latency, ms", "Start-up, s", "Model, MB"]
    lines, installs = [], {}
    for work, rows in results.items():
        for name, row in rows.items():
            scores = [f"{row.scores[task]:.1f}" if task in row.scores else "" for task in TASKS]
            lines.append({"Work": work, "Contender": name, **dict(zip(columns, [*scores, *_costs(row)], strict=True))})
            to_predict = row.saved.get("inference_megabytes")
            installs[name] = f"{row.saved['install_megabytes']:,.0f} MB"
            installs[name] += f", or {to_predict:,.0f} MB to predict" if to_predict else ""
    return "\n".join([to_markdown(lines), "", *(f"- {name} installs {size}" for name, size in installs.items())]) + "\n"


def _costs(row: Row) -> list[str]:
    memory = f"{max(row.each('gigabytes')):.2f}"
    if not row.answers:
        return [f"{row.seconds:,.0f}, extrapolated", memory, "", "", ""]
    latency = 1000 * median(answer["seconds"] for answer in row.answers)
    size = fmean(row.each("model_megabytes")) + row.saved["encoder_megabytes"]
    return [f"{row.seconds:,.0f}", memory, f"{latency:.1f}", f"{median(row.each('start_seconds')):.1f}", f"{size:.0f}"]


def check(results: Results) -> list[bool]:
    met = []
    for work, rows in results.items():
        if work in TIMES_AS_FAST and {"rasa", "dietlite"} <= rows.keys():
            times, least = rows["rasa"].seconds / rows["dietlite"].seconds, TIMES_AS_FAST[work]
            met.append(verdict(f"{work}, times as fast as Rasa", times, f"{least}", times >= least))
        for peer, own in RIVALS.items():
            if {peer, own} <= rows.keys() and rows[peer].answers:
                met += _compare(f"{work}, {own} against {peer}", rows[own], rows[peer])
    return met


def _compare(title: str, own: Row, peer: Row) -> list[bool]:
    """Noise is what a paired test over the sentences cannot tell from no difference."""
    ours, theirs, met = terms(own.gold, own.predictions), terms(peer.gold, peer.predictions), []
    for task in sorted(ours.keys() & peer.scores.keys()):
        lead, p = own.scores[task] - peer.scores[task], p_value(ours[task], theirs[task])
        met.append(verdict(f"{title}, {task} (p = {p:.3f})", lead, "not behind at p < 0.05", lead >= 0 or p >= 0.05))
    return met


def plot(results: Results, path: Path) -> None:
    figure = Figure(figsize=(1 + 2.8 * len(results), 6), dpi=100, layout="constrained")
    panels = figure.subplots(2, len(results), sharex=True, squeeze=False)
    for (work, rows), column in zip(results.items(), panels.T, strict=True):
        column[0].set_title(work, fontsize=11)
        for axes, task in zip(column, PAPER, strict=True):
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
            if work == "nlu-benchmark":
                axes.axhline(PAPER[task], color="0.5", linestyle="--", linewidth=1, label="the paper, sparse")
    for axes, task in zip(panels[:, 0], PAPER, strict=True):
        axes.set_ylabel(f"{TASKS[task]}: F1 in percent")
    figure.supxlabel("Seconds to train", fontsize=10)
    marks = {label: mark for axes in panels.flat for mark, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(marks.values(), marks.keys(), loc="outside upper center", ncols=7, frameon=False, fontsize=9)
    figure.savefig(path)
