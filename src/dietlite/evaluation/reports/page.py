"""Writes an assessment as one self-contained HTML page, and its mistakes as CSV."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from secrets import token_hex
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dietlite.evaluation.reports.filters import Filters
from dietlite.evaluation.reports.places import shortener
from dietlite.evaluation.reports.tables import printable, to_csv
from dietlite.evaluation.scores import ALL_TASK_NAMES
from dietlite.schema import FALLBACK

Record = Mapping[str, Any]  # a part of an assessment, as evaluation.json has it

_MOST_IN_MATRIX = 30  # with more intents, a second matrix shows the most confused ones
_MOST_SHOWN = 5000  # mistakes on the page; the CSV has all
_SPAN_COLUMNS = ("entities", "predicted_entities")
_COLUMNS = ("file", "line", "wrong", "text", "intent", "predicted_intent", "confidence", *_SPAN_COLUMNS)
BYTE_ORDER_MARK = "\ufeff"  # tells Excel that a CSV file is UTF-8


def to_html(assessment: Record) -> str:
    """Returns report.html."""
    files = [mistake["file"] for mistake in assessment["mistakes"]]
    return render(
        "report.html",
        **assessment,
        task_names=ALL_TASK_NAMES,
        matrices=_matrices(_cells(assessment)),
        filters=Filters(_is_multi_intent(assessment)),
        short_path=shortener(assessment["data"], files),
    )


def render(template: str, **values: Any) -> str:
    """Returns one of the pages in templates/, with all values escaped."""
    page = _environment().get_template(template)
    return page.render(**values, pieces=_pieces, most_shown=_MOST_SHOWN, nonce=token_hex(16))


def mistakes_to_csv(assessment: Record) -> str:
    """Returns mistakes.csv, which has a row for each example with a wrong intent or entity."""
    rows = [_mistake_row(mistake) for mistake in assessment["mistakes"]]
    if not rows:
        return BYTE_ORDER_MARK + ",".join(_COLUMNS) + "\n"
    return BYTE_ORDER_MARK + to_csv(rows)


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable_value,
    )
    environment.filters["percent"] = _percent
    environment.filters["file_name"] = lambda path: Path(path).name
    return environment


def _printable_value(value: Any) -> Any:
    if type(value) is str:  # not its subclass Markup, which is a macro's finished HTML
        return printable(value)
    return value


def _percent(share: float | None) -> str:
    if share is None:
        return "–"
    return f"{100 * share:.1f}"


def _mistake_row(mistake: Record) -> dict[str, Any]:
    row = {column: mistake[column] for column in _COLUMNS}
    row["wrong"] = " and ".join(mistake["wrong"])
    text = mistake["text"]
    for column in _SPAN_COLUMNS:
        row[column] = "; ".join(f"{_label(span)}: {text[span['start'] : span['end']]}" for span in mistake[column])
    return row


def _label(span: Record) -> str:
    """Such as `city`, or `city.to` with a role."""
    return ".".join(span[key] for key in ("entity", "role", "group") if span.get(key))


def _pieces(text: str, spans: Sequence[Record], others: Sequence[Record]) -> Iterator[tuple[str, str | None, bool]]:
    """Cuts the text at its spans. Yields each piece, its label if it is an entity, and whether `others` have it too."""
    in_others = {(span["start"], span["end"], _label(span)) for span in others}
    position = 0
    for (start, end), at_same_place in groupby(spans, key=itemgetter("start", "end")):
        labels = [_label(span) for span in at_same_place]
        is_agreed = all((start, end, label) in in_others for label in labels)
        yield text[position:start], None, True
        yield text[start:end], " + ".join(labels), is_agreed
        position = end
    yield text[position:], None, True


def _is_multi_intent(assessment: Record) -> bool:
    return "intent_set" in assessment["scores"]


def _cells(assessment: Record) -> list[dict[str, Any]]:
    """Returns the cells of the confusion matrix, the largest first.

    An example that is out of scope and got the fallback is no mistake, so it counts in the fallback's column.
    """
    if _is_multi_intent(assessment):  # there a mistake may be in several cells
        return [{**cell, "is_wrong": cell["intent"] != cell["predicted"]} for cell in assessment["confusion"]]
    wrong = Counter(
        (case["intent"], case["predicted_intent"]) for case in assessment["mistakes"] if "intent" in case["wrong"]
    )
    counts: Counter[tuple[str, str]] = Counter()
    for cell in assessment["confusion"]:
        gold = cell["intent"]
        pair = (gold, cell["predicted"])
        if gold == cell["predicted"]:
            counts[pair] += cell["count"]
        else:
            counts[pair] += wrong[pair]
            counts[gold, FALLBACK] += cell["count"] - wrong[pair]
    return [
        {"intent": gold, "predicted": predicted, "count": count, "is_wrong": (gold, predicted) in wrong}
        for (gold, predicted), count in counts.most_common()
        if count
    ]


def _matrices(confusion: Sequence[Record]) -> list[dict[str, Any]]:
    """Returns the whole confusion matrix. If that is large, the part with the commonest mistakes comes before it."""
    totals: Counter[str] = Counter()
    intents: set[str] = set()
    confused: dict[str, None] = {}  # in the order of `confusion`, which has the largest counts first
    for cell in confusion:
        totals[cell["intent"]] += cell["count"]
        pair = (cell["intent"], cell["predicted"])
        intents.update(pair)
        if cell["is_wrong"]:
            confused |= dict.fromkeys(pair)

    matrices = []
    if len(intents) > _MOST_IN_MATRIX and confused:
        most_confused = list(confused)[:_MOST_IN_MATRIX]
        matrices.append(_matrix(sorted(most_confused), confusion, totals))
    if intents:
        matrices.append(_matrix(sorted(intents), confusion, totals))
    return matrices


def _matrix(names: Sequence[str], confusion: Sequence[Record], totals: Counter[str]) -> dict[str, Any]:
    index = {name: position for position, name in enumerate(names)}
    cells = []
    for cell in confusion:
        if cell["intent"] in index and cell["predicted"] in index:
            cells.append({**cell, "row": index[cell["intent"]], "column": index[cell["predicted"]]})
    return {"names": names, "cells": cells, "totals": totals}
