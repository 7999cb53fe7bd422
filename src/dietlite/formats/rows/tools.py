"""The rows of doccano, Prodigy and spaCy. Each function returns a plain row, or the row as it is if it is another's."""

from dietlite.formats.collector import Collector
from dietlite.formats.json_nodes import Object, list_at, objects_at, string_at

_BOOKKEEPING = {"answer", "accept", "options", "tokens", "meta", "config", "score", "priority", "versions", "sessions"}


def from_doccano(row: Object, collector: Collector) -> Object:
    """Returns a plain row."""
    has_text_as_data = isinstance(row.get("data"), str) and "text" not in collector.columns.roles(row)  # until 1.6
    if "id" not in row or not ("Comments" in row or has_text_as_data):
        return row
    flat = {key: value for key, value in row.items() if key not in ("id", "Comments")}
    if has_text_as_data:
        flat["text"] = flat.pop("data")
    if isinstance(flat.get("label"), str):  # CSV joins several labels
        flat["label"] = flat["label"].split("#")
    return flat


def from_prodigy(row: Object, collector: Collector) -> Object:
    """Returns a plain row."""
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
    """An option's id is its label, unless it is a number."""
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
