"""The rows of doccano, Prodigy and spaCy. Each function returns a plain row, or the row as it is if it is another's."""

from pathlib import PurePath

from dietlite.formats.collector import Collector
from dietlite.formats.json_nodes import Object, list_at, objects_at, string_at

TASK = "_task_id"  # in a plain row: the tool's id of the text, under which several annotators may have a row
_BOOKKEEPING = {"answer", "accept", "options", "tokens", "meta", "config", "score", "priority", "versions", "sessions"}


def from_doccano(row: Object, collector: Collector) -> Object | None:
    """Reads a row whose spans are `[start, end, type]`, in UTF-16 units. Returns None if nobody has annotated it."""
    if "id" not in row:
        return row
    has_text_as_data = isinstance(row.get("data"), str) and "text" not in collector.columns.roles(row)  # until 1.6
    has_own_keys = "Comments" in row or "annotation_approver" in row or has_text_as_data
    spans = [key for key in ("label", "labels", "entities") if _is_list_of_triples(row.get(key))]
    if not has_own_keys and not {"label", "labels"}.intersection(spans):
        return row
    flat = {key: value for key, value in row.items() if key not in ("id", "Comments")} | {TASK: row["id"]}
    if has_text_as_data:
        flat["text"] = flat.pop("data")
    if isinstance(flat.get("label"), str):  # CSV joins several labels
        flat["label"] = flat["label"].split("#")
    for key in spans:
        flat[key] = [{"start_offset": start, "end_offset": end, "label": name} for start, end, name in row[key]]
    if collector.wants_labels and PurePath(collector.place.file).stem == "unknown" and row.get("label") in ([], ""):
        collector.tell("a text is left out, since doccano lists it as annotated by nobody")
        return None
    return flat


def _is_list_of_triples(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, list) and len(item) == 3 for item in value)


def from_prodigy(row: Object, collector: Collector) -> Object:
    """Reads a row of `prodigy db-out`. Those that were rejected or ignored do not get this far."""
    is_prodigy = row.get("answer") == "accept" or isinstance(row.get("accept"), list)
    if not (is_prodigy and collector.wants_labels):
        return row
    flat = {key: value for key, value in row.items() if key not in _BOOKKEEPING and not key.startswith("_")}
    if "accept" in row:  # the options that were ticked. Here a label is only the question above them
        flat.pop("label", None)
        flat["intent"] = [_option_name(row, choice) for choice in list_at(row, "accept")]
    if row.get("_view_id") == "ner":
        collector.tell("a row answers yes to a single span, so any other entity in its text is learnt as none")
    return flat


def _option_name(row: Object, choice: object) -> object:
    """Returns a choice's label: the option's id, unless that is a number."""
    for option in objects_at(row, "options"):
        if isinstance(choice, int) and option.get("id") == choice:
            return string_at(option, "text", str(choice))
    return choice


def from_spacy(row: Object, collector: Collector) -> Object:
    """Returns a plain row for `{"text": ..., "annotations": {"entities": ..., "cats": ...}}` and for `Doc.to_json`."""
    for key in ("annotations", "annotation", "label", "labels"):
        inner = row.get(key)
        if isinstance(inner, dict) and any(isinstance(inner.get(name), list | dict) for name in ("entities", "cats")):
            return inner | {name: value for name, value in row.items() if name != key}
    groups = row.get("spans")
    if isinstance(groups, dict) and "sc" in groups:  # the span categorizer's group
        if len(groups) > 1:
            collector.tell("of spaCy's groups of spans, only 'sc' is used")
        return row | {"spans": groups["sc"]}
    return row
