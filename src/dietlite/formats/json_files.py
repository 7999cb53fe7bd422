"""JSON and JSON lines. What a file holds is told by its content."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.columns import find_roles, suggests_labels
from dietlite.formats.decoding import decode, preview, read_bytes
from dietlite.formats.examples import PART_NAMES, shown
from dietlite.formats.json_nodes import SeveralDocuments, explain, line_of, parse_json
from dietlite.formats.rasa.legacy import read_rasa_json
from dietlite.formats.rows import by_intent
from dietlite.formats.rows.label_studio import FLAT_KEYS
from dietlite.formats.rows.row import read_row
from dietlite.formats.services import alexa, dialogflow, dialogflow_cx, lex, luis, snips, watson, wit

Reader = Callable[[Any, Collector], None]

_OPENING = re.compile(r'"rasa_nlu_data"\s*:|\A\s*\[?\s*\{[^\[\]{}]*"(text|utt|intent|entities)"\s*:')
_EXPORTS: list[tuple[Callable[[Any], bool], Reader]] = [
    (luis.is_app, luis.read_app),
    (luis.is_clu_project, luis.read_clu_project),
    (luis.is_list_with_none, luis.read_list_with_none),
    (alexa.is_model, alexa.read_model),
    (watson.is_skill, watson.read_skill),
    (lex.is_v1_export, lex.read_v1_export),
    (dialogflow.is_intent, dialogflow.read_intent),
    (dialogflow_cx.is_api_reply, dialogflow_cx.read_api_reply),
    (snips.is_json_dataset, snips.read_json_dataset),
    (wit.holds_utterances, wit.read_utterances),
    (by_intent.is_list_of_intents, by_intent.read_list_of_intents),
]


def peek_json(path: Path, collector: Collector) -> Any:
    """Returns a file's first JSON value to tell its format by, or None if it has none."""
    try:
        return json.JSONDecoder().raw_decode(decode(read_bytes(path), collector.encoding)[0].lstrip())[0]
    except (DataError, ValueError, RecursionError):
        return None


def holds_json_examples(path: Path, collector: Collector) -> bool:
    """Tells whether a file in a folder has examples. Projects have much other JSON."""
    if _OPENING.search(preview(path)):
        return True
    document = peek_json(path, collector)
    if any(recognises(document) for recognises, _ in _EXPORTS):
        return True
    return _is_labelled(document) or any(_is_labelled(rows[0]) for rows in _lists_of_rows(document, {}).values())


def read_json(path: Path, collector: Collector) -> None:
    """Reads a JSON file, or JSON lines under that ending."""
    if dialogflow.is_file_of_phrases(path):
        dialogflow.read_file_of_phrases(path, collector)
        return
    _read_document(collector.text(path), path, collector)


def read_json_lines(path: Path, collector: Collector) -> None:
    """Reads a row from each line, or one JSON list under that ending."""
    text = collector.text(path)
    if re.match(r'\s*\[(?!\s*")', text):
        _read_document(text, path, collector)
    else:
        _read_lines(text, collector)


def _read_document(text: str, path: Path, collector: Collector) -> None:
    try:
        document = parse_json(text)
    except SeveralDocuments:
        _read_lines(text, collector)
        return
    if isinstance(document, dict) and isinstance(document.get("rasa_nlu_data"), dict):
        read_rasa_json(document["rasa_nlu_data"], path, collector)
        return
    read = next((read for recognises, read in _EXPORTS if recognises(document)), _read_plain)
    read(document, collector)


def _read_lines(text: str, collector: Collector) -> None:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            with collector.row(number):
                read_row(_parse_line(line), collector)


def _parse_line(line: str) -> Any:
    try:
        return json.loads(line)
    except RecursionError:
        raise DataError("the JSON is nested too deeply") from None
    except ValueError as error:
        cause = explain(error) if isinstance(error, json.JSONDecodeError) else error
        raise DataError(f"expected one JSON object on each line: {cause}") from error


def _read_plain(document: Any, collector: Collector) -> None:
    """Reads the layouts in which people and libraries save rows."""
    chosen = collector.columns.chosen
    if isinstance(document, list):
        _read_rows(document, None, collector)
    elif not isinstance(document, dict) or _is_row(document, chosen):
        _read_rows([document], None, collector)
    elif lists := _lists_of_rows(document, chosen):
        _read_lists(document, lists, collector)
    elif rows := _rows_from_columns(document, chosen):
        _read_rows(rows, None, collector)
    elif by_intent.is_texts_by_intent(document):
        by_intent.read_texts_by_intent(document, collector)
    elif document and all(_is_row(row, chosen) for row in document.values()):  # by their ids
        _read_rows(list(document.values()), None, collector)
    else:
        raise DataError(
            f"expected a list of examples or a known export, found the keys {shown(list(document))}. "
            "If the rows have other names than text and intent, give --columns text=NAME,intent=NAME"
        )


def _read_rows(rows: list[Any], part: str | None, collector: Collector) -> None:
    is_one_line = len(rows) > 1 and line_of(rows[0], rows) == line_of(rows[-1], rows)
    with collector.file(collector.place.file, unit="row" if is_one_line else "line"):
        for number, row in enumerate(rows, 1):
            with collector.row(number if is_one_line else line_of(row, rows)):
                read_row(row, collector, part=part)


def _read_lists(document: dict[str, Any], lists: dict[str, list[Any]], collector: Collector) -> None:
    """Reads lists of rows by key. A key may name its split, as `train` and CLINC150's `oos_test` do."""
    for key, value in document.items():
        if key in lists:
            words = re.split(r"[\W_]+", key.lower())
            _read_rows(value, next((PART_NAMES[word] for word in words if word in PART_NAMES), None), collector)
        elif value and isinstance(value, list | dict) and suggests_labels(key):
            with collector.line(line_of(value)):
                collector.tell(f"{key!r} looks like labels, but is not used")
        else:
            collector.pass_over(repr(key))


def _is_row(node: Any, chosen: Mapping[str, str]) -> bool:
    if isinstance(node, list):
        return len(node) == 2 and isinstance(node[0], str)
    if not isinstance(node, dict):
        return False
    if isinstance(node.get("data"), dict) and "annotations" in node:
        return True
    if isinstance(node.get("data"), str) and {"id", "label"} <= set(node):
        return True
    if node.keys() >= FLAT_KEYS or (isinstance(node.get("task"), dict) and "result" in node):
        return True
    roles = find_roles(list(node), chosen)
    if "description" in roles and any("intent" in key.lower() for key in roles.get("intent", ())):
        return isinstance(node[roles["description"][0]], str) or "text" in roles
    text = node[roles["text"][0]] if "text" in roles else None
    words = node[roles["tokens"][0]] if "tokens" in roles else None
    has_words = isinstance(words, list) and all(isinstance(word, str) for word in words)
    return has_words or isinstance(text.get("text") if isinstance(text, dict) else text, str)


def _is_labelled(row: Any) -> bool:
    if isinstance(row, list):
        return _is_row(row, {}) and isinstance(row[1], dict)
    return _is_row(row, {}) and any(key in ("result", "annotator") or suggests_labels(key) for key in row)


def _lists_of_rows(document: Any, chosen: Mapping[str, str]) -> dict[str, list[Any]]:
    if isinstance(document, list):
        document = {"": document}
    if not isinstance(document, dict) or {"columns", "data"} <= set(document):
        return {}
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    is_in_columns = not find_roles(list(lists), chosen).keys().isdisjoint({"tokens", "tags"})
    return {} if is_in_columns else {key: rows for key, rows in lists.items() if _is_row(rows[0], chosen)}


def _rows_from_columns(document: dict[str, Any], chosen: Mapping[str, str]) -> list[dict[str, Any]]:
    """Reads `{"text": [...], "label": [...]}`, and pandas's `{"text": {"0": ...}}` and `{"columns", "data"}`."""
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        names = [str(name) for name in document["columns"]]
        if all(isinstance(cells, list) and len(cells) == len(names) for cells in document["data"]):
            return [dict(zip(names, cells, strict=True)) for cells in document["data"]]
    roles = find_roles(list(document), chosen)
    if roles.keys().isdisjoint({"text", "tokens"}) or (len(roles) < 2 and len(document) > 1 and not chosen):
        return []
    columns = {}
    for name, column in document.items():
        if not isinstance(column, list | dict):
            return []
        columns[name] = column if isinstance(column, dict) else dict(enumerate(column))
    ids = next(iter(columns.values())).keys()
    if any(column.keys() != ids for column in columns.values()):
        raise DataError(f"the columns {shown(list(columns))} have different lengths")
    return [_row_at(columns, row_id) for row_id in ids]


def _row_at(columns: dict[str, dict[Any, Any]], row_id: Any) -> dict[str, Any]:
    return {name: column[row_id] for name, column in columns.items()}
