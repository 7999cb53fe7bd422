"""Label Studio: the tasks of its JSON export, and the flat rows of JSON-MIN, CSV and TSV."""

from typing import Any

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.columns import find_rejection, suggests_labels
from dietlite.formats.examples import shown
from dietlite.formats.json_nodes import Object, list_at, object_at, objects_at, string_at, strings_at
from dietlite.formats.rows.mentions import holds_entities

_BOOKKEEPING = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"}
_UNANNOTATED = "a task is left out, since Label Studio has no annotation for it, or only a cancelled or rejected one"


def flatten(row: Object, collector: Collector) -> Object | None:
    """Returns a plain row, or None for a task that nobody has annotated."""
    if "annotation_id" in row and "annotator" in row:
        return _from_flat_row(row, collector)
    if "result" in row and isinstance(row.get("task"), dict):  # a storage has a file for each annotation
        return _from_task({"data": row["task"].get("data"), "annotations": [row]}, collector)
    if isinstance(row.get("data"), dict) and not row.keys().isdisjoint({"annotations", "completions", "predictions"}):
        return _from_task(row, collector)
    return row


def _from_task(task: Object, collector: Collector) -> Object | None:
    data = object_at(task, "data")
    annotations = objects_at(task, "annotations") or objects_at(task, "completions")
    annotations = [one for one in annotations if not _is_rejected(one)]
    if not collector.wants_labels:
        return {"text": _text(data, [], collector)}
    if not annotations:
        collector.tell(f"{_UNANNOTATED}. A model's predictions do not count")
        return None

    chosen = next((one for one in annotations if one.get("ground_truth")), annotations[0])
    if any(_values(one) != _values(chosen) for one in annotations):
        collector.tell("a task has annotations that disagree. The ground truth is used, or else the first")
    results = objects_at(chosen, "result")
    entities = []
    choices: dict[str, list[str]] = {}  # by the name of the control
    for result in results:
        value = object_at(result, "value")
        if "labels" in value and "start" in value:
            entities.append(value)
        elif ("choices" in value or "taxonomy" in value) and "start" not in value:
            choices.setdefault(string_at(result, "from_name", "choices"), []).extend(_chosen(value))
        else:
            collector.tell(f"Label Studio's results of the type {shown(result.get('type'))} have no counterpart")

    row: Object = {"text": _text(data, results, collector), "entities": entities}
    imported = {key: value for key, value in data.items() if suggests_labels(key)}
    return row | _as_intent(choices, collector) if choices else imported | row


def _is_rejected(annotation: Object) -> bool:
    """An annotator may skip a task, and a reviewer may reject the annotation."""
    reviews = objects_at(annotation, "reviews")
    if reviews and all(review.get("accepted") is False for review in reviews) and not annotation.get("last_action"):
        return True
    return bool(annotation.get("was_cancelled") or find_rejection(annotation))


def _values(annotation: Object) -> list[str]:
    return sorted(repr(sorted(object_at(result, "value").items())) for result in objects_at(annotation, "result"))


def _text(data: Object, results: list[Object], collector: Collector) -> Any:
    """The project's own template names the text."""
    strings = [key for key, value in data.items() if isinstance(value, str)]
    labelled = [key for key in strings if any(result.get("to_name") == key for result in results)]
    usual = collector.columns.roles(data).get("text", [])
    keys = usual + labelled if "text" in collector.columns.chosen else labelled + usual
    if not keys and len(strings) != 1:
        raise DataError(f"which of {shown(strings)} is the text? Say so with --columns text=NAME")
    return data[(keys or strings)[0]]


def _chosen(value: Object) -> list[str]:
    """A taxonomy has a path for each choice."""
    paths = [path for path in list_at(value, "taxonomy") if isinstance(path, list)]
    return strings_at(value, "choices") + [".".join(map(str, path)) for path in paths]


def _as_intent(choices: dict[str, Any], collector: Collector) -> Object:
    name = collector.columns.roles(choices).get("intent", list(choices))[0]
    for other in choices:
        if other != name:
            collector.tell(f"the choices of {other!r} are not used. To make them the intents, name it with --columns")
    return {"intent": choices[name]}


def _from_flat_row(row: Object, collector: Collector) -> Object | None:
    """Each control of the project's template is a column, under whatever name it was given there."""
    if collector.wants_labels and row["annotation_id"] in (None, ""):
        collector.tell(_UNANNOTATED)
        return None
    flat: Object = {}
    for key, value in row.items():
        if isinstance(value, dict) and "choices" in value:
            flat[key] = value["choices"]
        elif isinstance(value, list) and holds_entities(value) and "entities" not in flat:
            collector.columns.roles([key])  # so that --columns may name it
            flat["entities"] = value
        elif key not in _BOOKKEEPING:
            flat[key] = value
    roles = collector.columns.roles(flat)
    if "text" not in roles or not collector.wants_labels:
        return flat
    others = [key for key in flat if not any(key in keys for keys in roles.values())]
    could_be_intent = len(others) == 1 and "intent" not in roles
    if could_be_intent and suggests_labels(others[0]):
        flat["intent"] = flat.pop(others[0])
    elif could_be_intent and "entities" not in flat:
        collector.tell(f"{others[0]!r} is taken for the intent, since it is the only column that could be")
        flat["intent"] = flat.pop(others[0])
    else:
        for key in others:
            if flat.pop(key):
                collector.tell(f"{key!r} is not used. If it has the intents, say so with --columns intent={key}")
    return flat
