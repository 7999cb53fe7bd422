"""Label Studio: the tasks of its JSON export, and the flat rows of JSON-MIN, CSV and TSV."""

from typing import Any

from dietlite.corpus import Place
from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.columns import find_rejection, suggests_labels
from dietlite.formats.examples import shown
from dietlite.formats.json_nodes import Object, list_at, object_at, objects_at, string_at, strings_at
from dietlite.formats.rows.mentions import to_offset
from dietlite.formats.rows.tools import TASK

FLAT_KEYS = {"annotator", "annotation_id"}  # every flat row has these
_BOOKKEEPING = {*FLAT_KEYS, "id", "created_at", "updated_at", "lead_time", "agreement", "history"}
_RESULT_KEYS = {"labels", "paragraphlabels", "choices", "taxonomy"}
_UNANNOTATED = "a task is left out, since Label Studio has no annotation for it, or only a cancelled or rejected one"


def flatten(row: Object, collector: Collector) -> Object | None:
    """Returns a plain row, or None for a task that nobody has annotated."""
    if row.keys() >= FLAT_KEYS:
        return _from_flat_row(row, collector)
    if "result" in row and isinstance(row.get("task"), dict):  # a storage has a file for each annotation
        return _from_task(row["task"] | {"annotations": [row]}, collector)
    if isinstance(row.get("data"), dict) and not row.keys().isdisjoint({"annotations", "completions", "predictions"}):
        return _from_task(row, collector)
    return row


def _from_task(task: Object, collector: Collector) -> Object | None:
    if type(task.get("id")) is int:  # the export is one line, and the id is what the tool shows
        collector.place = Place(collector.place.file, task["id"], "task")
    data = object_at(task, "data")
    annotations = objects_at(task, "annotations") or objects_at(task, "completions")
    annotations = [one for one in annotations if not _is_rejected(one)]
    if not collector.wants_labels:
        return _plain_row(data, [], collector)
    if not annotations:
        collector.tell(f"{_UNANNOTATED}. A model's predictions do not count")
        return None

    chosen = max(annotations, key=lambda one: (bool(one.get("ground_truth")), bool(one.get("result"))))
    if any(_values(one) != _values(chosen) for one in annotations):
        collector.tell("a task has annotations that disagree. The ground truth is used, or else the first")
    row = _plain_row(data, objects_at(chosen, "result"), collector)
    imported = {key: value for key, value in data.items() if suggests_labels(key)}
    return row if "intent" in row else imported | row


def _is_rejected(annotation: Object) -> bool:
    """Tells whether the annotator skipped the task, or a reviewer rejected the annotation."""
    reviews = objects_at(annotation, "reviews")
    if reviews and all(review.get("accepted") is False for review in reviews) and not annotation.get("last_action"):
        return True
    return bool(annotation.get("was_cancelled") or find_rejection(annotation))


def _values(annotation: Object) -> list[str]:
    return sorted(repr(sorted(object_at(result, "value").items())) for result in objects_at(annotation, "result"))


def _from_flat_row(row: Object, collector: Collector) -> Object | None:
    """Reads a row with a column for each control. A single choice is a bare string, as the task's data is."""
    if collector.wants_labels and row["annotation_id"] in (None, ""):
        collector.tell(_UNANNOTATED)
        return None
    if type(row.get("id")) is int:
        collector.place = Place(collector.place.file, row["id"], "task")
    collector.columns.roles(row)  # so that --columns may name any of them
    data: Object = {}
    results = []
    for key, cell in row.items():
        values = cell if isinstance(cell, list) and cell else [cell]
        if all(isinstance(value, dict) and not _RESULT_KEYS.isdisjoint(value) for value in values):
            results += [{"from_name": key, "type": key, "value": value} for value in values]
        elif key not in _BOOKKEEPING:
            data[key] = cell
    text_key = _text_key(data, [], collector)
    plain = _plain_row({text_key: data.pop(text_key)}, results, collector) | {TASK: row.get("id")}
    if not collector.wants_labels:
        return plain

    data = {key: cell for key, cell in data.items() if cell not in (None, "", [])}
    roles = collector.columns.roles(data)
    others = [key for key in data if not any(key in keys for keys in roles.values())]
    if len(others) == 1 and "intent" not in roles and "intent" not in plain:
        is_only_column = len(row.keys() - _BOOKKEEPING) == 2  # besides the text
        if is_only_column and not suggests_labels(others[0]):
            collector.tell(f"{others[0]!r} is taken for the intent, since it is the only column that could be")
        if is_only_column or suggests_labels(others[0]):
            plain["intent"] = data.pop(others.pop())
    for key in others:
        del data[key]
        collector.tell(f"{key!r} is not used. If it has the intents, say so with --columns intent={key}")
    return data | plain


def _plain_row(data: Object, results: list[Object], collector: Collector) -> Object:
    """Returns the text, the spans of all groups of labels, and the intent if one was chosen."""
    content = data[_text_key(data, results, collector)]
    paragraphs = [one["text"] for one in content] if _is_dialogue(content) else [content]
    if len(paragraphs) > 1:
        collector.tell("a dialogue of several turns is read as one text, since it is labelled as a whole")
    row: Object = {"text": "\n".join(paragraphs) if _is_dialogue(content) else content, "entities": []}
    choices: dict[str, list[str]] = {}  # by the name of the control
    for result in results:
        value = object_at(result, "value")
        if value.get("labels") and "start" in value:
            row["entities"].append(value)
        elif value.get("paragraphlabels") and _is_dialogue(content):
            row["entities"].append(_from_paragraphs(value, paragraphs))
        elif ("choices" in value or "taxonomy" in value) and "start" not in value:
            choices.setdefault(string_at(result, "from_name", "choices"), []).extend(_chosen(value))
        elif value.get("labels") == []:
            collector.tell("a span without a label is left out", shown(value.get("text")))
        else:
            collector.tell(f"Label Studio's results of the type {shown(result.get('type'))} have no counterpart")
    if choices:
        name = collector.columns.roles(choices).get("intent", list(choices))[0]
        row["intent"] = choices.pop(name)
    for other in choices:
        collector.tell(f"the choices of {other!r} are not used. To make them the intents, name it with --columns")
    return row


def _text_key(data: Object, results: list[Object], collector: Collector) -> str:
    """Returns the key of the task's text, which the project's own template names."""
    strings = [key for key, value in data.items() if isinstance(value, str)]
    labelled = [key for key in strings if any(result.get("to_name") == key for result in results)]
    dialogues = [key for key, value in data.items() if _is_dialogue(value)]
    usual = collector.columns.roles(data).get("text", [])
    keys = usual + labelled if "text" in collector.columns.chosen else labelled + dialogues + usual
    others = [key for key in strings if data[key] and not suggests_labels(key)]
    if not keys and len(others) != 1:
        raise DataError(f"which of {shown(strings)} is the text? Say so with --columns text=NAME")
    return (keys or others)[0]


def _is_dialogue(value: Any) -> bool:
    turns = value if isinstance(value, list) else []
    return bool(turns) and all(isinstance(turn, dict) and isinstance(turn.get("text"), str) for turn in turns)


def _from_paragraphs(value: Object, paragraphs: list[str]) -> Object:
    """Reads a span of a dialogue. `start` and `end` number the paragraphs, and offsets count UTF-16 units in each."""
    entity = {"labels": value["paragraphlabels"], "text": value.get("text")}
    for side in ("start", "end"):
        before = "".join(f"{paragraph}\n" for paragraph in paragraphs[: to_offset(value.get(side))])
        entity[side] = len(before.encode("utf-16-le", "surrogatepass")) // 2 + to_offset(value.get(f"{side}Offset"))
    return entity


def _chosen(value: Object) -> list[str]:
    """Returns the chosen labels. A taxonomy has a path for each choice."""
    paths = [path for path in list_at(value, "taxonomy") if isinstance(path, list)]
    return strings_at(value, "choices") + [".".join(map(str, path)) for path in paths]
