"""Writes an evaluation as report.html, and its mistakes as mistakes.csv."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from dietlite.evaluation.matching import Outcome, Rule, match_spans
from dietlite.evaluation.reports.page import BYTE_ORDER_MARK, FilterKey, Filters, Record, render, shortener, span_label
from dietlite.evaluation.reports.tables import to_csv
from dietlite.evaluation.scores import ALL_TASK_NAMES
from dietlite.evaluation.served import Scope
from dietlite.schema import FALLBACK, Span, join_intents, split_intents

_MOST_IN_MATRIX = 30  # with more intents, a second matrix shows the most confused ones
_SPAN_COLUMNS = ("entities", "predicted_entities")
_COLUMNS = ("file", "line", "wrong", "text", "intent", "predicted_intent", "confidence", *_SPAN_COLUMNS)
_RULES: tuple[Rule, ...] = ("exact", "role", "group")


def to_html(evaluation: Record) -> str:
    """Returns report.html."""
    scope = Scope(**evaluation["out_of_scope"])
    multi_intent = "intent_set" in evaluation["scores"]
    files = [mistake["file"] for mistake in evaluation["mistakes"]]
    return render(
        "report.html",
        **evaluation,
        task_names=ALL_TASK_NAMES,
        matrices=_matrices(evaluation["confusion"]),
        filters=Filters("mistakes"),
        filter_keys=lambda mistake: _filter_keys(mistake, scope, multi_intent),
        short_path=shortener(evaluation["data"], files),
    )


def mistakes_to_csv(evaluation: Record) -> str:
    """Returns mistakes.csv, which has a row for each example with a wrong intent or entity."""
    rows = [_mistake_row(mistake) for mistake in evaluation["mistakes"]]
    if not rows:
        return BYTE_ORDER_MARK + ",".join(_COLUMNS) + "\n"
    return BYTE_ORDER_MARK + to_csv(rows)


def _mistake_row(mistake: Record) -> dict[str, Any]:
    row = {column: mistake[column] for column in _COLUMNS}
    row["wrong"] = " and ".join(mistake["wrong"])
    text = mistake["text"]
    for column in _SPAN_COLUMNS:
        row[column] = "; ".join(f"{span_label(span)}: {text[span['start'] : span['end']]}" for span in mistake[column])
    return row


def _matrices(confusion: Sequence[Record]) -> list[dict[str, Any]]:
    """Returns the whole confusion matrix. If that is large, the part with the commonest mistakes comes before it."""
    totals: Counter[str] = Counter()
    intents: set[str] = set()
    confused: dict[str, None] = {}  # in the order of `confusion`, which has the largest counts first
    for cell in confusion:
        totals[cell["intent"]] += cell["count"]
        pair = (cell["intent"], cell["predicted"])
        intents.update(pair)
        if cell["intent"] != cell["predicted"]:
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


def _filter_keys(mistake: Record, scope: Scope, multi_intent: bool) -> Iterator[FilterKey]:
    """The labels of each task, and the cells of the confusion matrix, that a mistake counts against."""
    if "entities" in mistake["wrong"]:
        yield from _entity_keys(mistake)
    if not {"intent", "fallback"} & set(mistake["wrong"]):
        return
    gold = scope.class_of(mistake["intent"])
    predicted = scope.class_of(mistake["predicted_intent"])
    if multi_intent:
        yield from _intent_set_keys(split_intents(gold), split_intents(predicted))
    else:
        yield from [("intent", gold), ("intent", predicted), ("cell", gold, predicted)]


def _intent_set_keys(gold: frozenset[str], predicted: frozenset[str]) -> Iterator[FilterKey]:
    """As in the matrix, each missed intent is paired with a spurious one, or else with the fallback."""
    for pair in zip_longest(sorted(gold - predicted), sorted(predicted - gold), fillvalue=FALLBACK):
        yield "cell", *pair
    for name in gold ^ predicted or gold:  # if the two are equal, the fallback held all of them back
        yield "intent", name
    for names in (gold, predicted):
        yield "intent_set", join_intents(names) or FALLBACK


def _entity_keys(mistake: Record) -> Iterator[FilterKey]:
    gold = _spans(mistake["entities"])
    predicted = _spans(mistake["predicted_entities"])
    for rule in _RULES:
        for label, outcome in match_spans(gold, predicted, rule):
            if outcome is not Outcome.FOUND:
                yield f"entity_{rule}", label


def _spans(entities: Sequence[Record]) -> list[Span]:
    return [Span(one["start"], one["end"], one["entity"], None, one.get("role"), one.get("group")) for one in entities]
