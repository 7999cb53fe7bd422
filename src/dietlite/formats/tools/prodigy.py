"""Prodigy: the rows of `prodigy db-out`. Those that were rejected or ignored do not get this far."""

from dietlite.formats.collector import Collector
from dietlite.formats.json_nodes import Object, list_at, objects_at, string_at

_BOOKKEEPING = {"answer", "accept", "options", "tokens", "meta", "config", "score", "priority", "versions", "sessions"}


def flatten(row: Object, collector: Collector) -> Object:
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
