"""doccano. Its `label`, `cats` and `entities` have the usual shapes, so little is left to do."""

from dietlite.formats.collector import Collector
from dietlite.formats.json_nodes import Object


def flatten(row: Object, collector: Collector) -> Object:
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
