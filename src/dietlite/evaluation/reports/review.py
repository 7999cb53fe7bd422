"""Writes the result of a triage for labelling: as a page that needs no server, and as a table."""

import csv
import hashlib
import io
from collections.abc import Mapping, Sequence
from typing import Any

from dietlite.evaluation.reports.page import BYTE_ORDER_MARK, render
from dietlite.files import to_json
from dietlite.formats.writers.plain import not_a_formula
from dietlite.labels import Labels
from dietlite.schema import FALLBACK
from dietlite.text.tokenizer import tokenize

_COLUMNS = ("text", "intent", "guess", "confidence", "count", "fallback_reason", "group", "entities", "expect")


def review_csv(result: Mapping[str, Any]) -> str:
    """Returns review.csv. Its `intent` column is left for the user, and dietlite reads each text back as it was."""
    output = io.StringIO()
    # In quotes, a cell stays whole also for a spreadsheet that splits at semicolons.
    writer = csv.writer(output, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_COLUMNS)
    for message in result["messages"]:
        row = {
            **message,
            "intent": "",
            "entities": to_json(message["entities"]),  # even `[]`, which keeps brackets in the text from being markup
            "expect": to_json(message["expect"]) if message["expect"] else "",
        }
        cells = (row[column] for column in _COLUMNS)
        writer.writerow(not_a_formula(cell) if isinstance(cell, str) else cell for cell in cells)
    return BYTE_ORDER_MARK + output.getvalue()


def review_html(result: Mapping[str, Any], intents: Sequence[str], labels: Labels) -> str:
    """Returns review.html, for a model that has these intents and labels."""
    data = {
        "messages": _with_tokens(result["messages"]),
        "groups": [_with_tokens(group["messages"]) for group in result["groups"]],
        "intents": intents,
        "fallback": FALLBACK,
        # The browser keeps the labels under this name, so that those of two assistants do not mix.
        "assistant": hashlib.sha256(to_json([intents, labels.tags.entities]).encode()).hexdigest()[:16],
    }
    roles = sorted({role for _, role in labels.details.get("role", ()) if role})
    return render("review.html", **result, data=data, entity_types=labels.tags.entities, roles=roles)


def _with_tokens(messages: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """An entity is marked by whole tokens, as the model reads them."""
    return [{**one, "tokens": [[token.start, token.end] for token in tokenize(one["text"])]} for one in messages]
