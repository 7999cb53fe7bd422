"""Prodigy: the rows of `prodigy db-out`, each with the annotator's answer."""

from dietlite.data.readers.collector import Collector
from dietlite.data.readers.json_nodes import Object, list_at, objects_at, string_at

_REFUSALS = ("reject", "ignore")
_BOOKKEEPING = {"answer", "accept", "options", "tokens", "meta", "config", "score", "priority", "versions", "sessions"}


def flatten(row: Object, collector: Collector) -> Object | None:
    """Returns a plain row, or None if the annotator did not accept it."""
    answer = row.get("answer")
    if answer not in ("accept", *_REFUSALS) or not collector.wants_labels:
        return row
    if answer in _REFUSALS:
        collector.tell(f"a row is left out, since its answer is {answer!r}")
        return None

    flat = {key: value for key, value in row.items() if key not in _BOOKKEEPING and not key.startswith("_")}
    if "accept" in row:  # the options that were ticked. Here a label is only the question above them
        flat.pop("label", None)
        flat["intent"] = [_option_name(row, choice) for choice in list_at(row, "accept")]
    spans = list_at(row, "spans")
    if spans:
        flat["spans"] = [span for span in spans if not _is_refused(span)]
        if len(flat["spans"]) < len(spans):
            collector.tell("a span is left out, since its answer is 'reject' or 'ignore'")
    if row.get("_view_id") == "ner":
        collector.tell("a row answers yes to a single span, so any other entity in its text is learnt as none")
    return flat


def _is_refused(span: object) -> bool:
    return isinstance(span, dict) and span.get("answer") in _REFUSALS


def _option_name(row: Object, choice: object) -> object:
    """An option's id is its label, unless it is a number."""
    for option in objects_at(row, "options"):
        if isinstance(choice, int) and option.get("id") == choice:
            return string_at(option, "text", str(choice))
    return choice
