"""Writes the result of a triage for labelling: as a page that needs no server, and as a table."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

from dietlite.evaluation.reports.page import BYTE_ORDER_MARK, render
from dietlite.evaluation.review.messages import fingerprint
from dietlite.evaluation.review.project import Project
from dietlite.files import to_json
from dietlite.formats.audit import count_labels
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
    columns = (*_COLUMNS, "decided_by") if "llm_labels" in result else _COLUMNS
    writer.writerow(columns)
    for message in result["messages"]:
        row = {
            **message,
            "intent": "",
            "entities": to_json(message["entities"]),  # even `[]`, which keeps brackets in the text from being markup
            "expect": to_json(message["expect"]) if message["expect"] else "",
        }
        cells = (row.get(column) for column in columns)
        writer.writerow(not_a_formula(cell) if isinstance(cell, str) else cell for cell in cells)
    return BYTE_ORDER_MARK + output.getvalue()


def review_html(result: Mapping[str, Any], intents: Sequence[str], labels: Labels, project: Project | None) -> str:
    """Returns review.html, for a model that has these intents and labels. The project may have further ones."""
    in_project = count_labels(project.corpus.examples if project else [])
    data = {
        "messages": _with_tokens(result["messages"]),
        "groups": [_with_tokens(group["messages"]) for group in result["groups"]],
        "intents": sorted({*intents, *in_project["intent"]}) if intents else [],
        "entity_types": sorted({*labels.tags.entities, *in_project["entity"]}),
        "roles": sorted({role for _, role in labels.details.get("role", ()) if role}),
        "fallback": FALLBACK,
        "model": _identify(result["model"], intents, labels.tags.entities, project),
    }
    return render("review.html", **result, data=data, project=str(project.folder) if project else None)


def _identify(
    path: str, intents: Sequence[str], entity_types: Sequence[str], project: Project | None
) -> dict[str, Any]:
    """What labels.js needs to tell this assistant's labels from another's in the same browser."""
    folder = [str(project.folder.resolve())] if project else []
    return {
        "id": fingerprint(to_json([intents, entity_types, *folder])),
        "path": path,
        "project": folder[0] if folder else None,
        "names": [*intents, *entity_types],
    }


def _with_tokens(messages: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Adds each message's tokens, so that the page marks entities by whole tokens, as the model reads them."""
    return [{**one, "tokens": [[token.start, token.end] for token in tokenize(one["text"])]} for one in messages]
