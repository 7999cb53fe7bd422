"""An assessment as one HTML page that needs nothing else, and its mistakes as CSV."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from secrets import token_hex
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dietlite.evaluation.scores import ALL_TASK_NAMES
from dietlite.reports.tables import printable, to_csv

_MOST_IN_MATRIX = 30  # intents; more get a second matrix of their own
_MOST_SHOWN = 5000  # mistakes; the CSV has all
_SPAN_COLUMNS = ("entities", "predicted_entities")
_COLUMNS = ("file", "line", "wrong", "text", "intent", "predicted_intent", "confidence", *_SPAN_COLUMNS)


def to_html(assessment: Mapping[str, Any]) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters["percent"] = lambda share: "–" if share is None else f"{100 * share:.1f}"
    environment.filters["file_name"] = lambda path: Path(path).name
    return environment.get_template("report.html").render(
        **assessment,
        task_names=ALL_TASK_NAMES,
        matrices=_matrices(assessment["confusion"]),
        pieces=_pieces,
        most_shown=_MOST_SHOWN,
        nonce=token_hex(16),
    )


def mistakes_to_csv(assessment: Mapping[str, Any]) -> str:
    def listed(text: str, spans: Sequence[Mapping[str, Any]]) -> str:
        return "; ".join(f"{_label(span)}: {text[span['start'] : span['end']]}" for span in spans)

    rows = [
        {key: case[key] for key in _COLUMNS}
        | {key: listed(case["text"], case[key]) for key in _SPAN_COLUMNS}
        | {"wrong": " and ".join(case["wrong"])}
        for case in assessment["mistakes"]
    ]
    return "\ufeff" + (to_csv(rows) if rows else ",".join(_COLUMNS) + "\n")  # the mark tells Excel that it is UTF-8


def _label(span: Mapping[str, Any]) -> str:
    return ".".join(span[key] for key in ("entity", "role", "group") if span.get(key))


def _pieces(text: str, spans: Sequence[Any], others: Sequence[Any]) -> Iterator[tuple[str, str | None, bool]]:
    """The text in pieces, each with its entity's label, if any, and whether `others` agree."""
    agreed, position = {(span["start"], span["end"], _label(span)) for span in others}, 0
    for (start, end), group in groupby(spans, key=lambda span: (span["start"], span["end"])):
        labels = [_label(span) for span in group]
        yield text[position:start], None, True
        yield text[start:end], " + ".join(labels), all((start, end, label) in agreed for label in labels)
        position = end
    yield text[position:], None, True


def _matrices(confusion: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The whole matrix, and before it, if that is large, the part with the commonest mistakes."""
    totals: Counter[str] = Counter()
    for cell in confusion:
        totals[cell["intent"]] += cell["count"]
    pairs = [(cell["intent"], cell["predicted"]) for cell in confusion]
    everything = sorted({name for pair in pairs for name in pair})
    mistaken = dict.fromkeys(name for pair in pairs if pair[0] != pair[1] for name in pair)
    worst = sorted(list(mistaken)[:_MOST_IN_MATRIX])
    choices = [worst, everything] if len(everything) > _MOST_IN_MATRIX and worst else [everything]
    return [_matrix(names, confusion, totals) for names in choices if names]


def _matrix(names: Sequence[str], confusion: Sequence[Mapping[str, Any]], totals: Counter[str]) -> dict[str, Any]:
    index = {name: at for at, name in enumerate(names)}
    cells = [
        {**cell, "row": index[cell["intent"]], "column": index[cell["predicted"]]}
        for cell in confusion
        if cell["intent"] in index and cell["predicted"] in index
    ]
    return {"names": names, "cells": cells, "totals": totals}
