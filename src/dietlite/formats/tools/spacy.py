"""spaCy's annotations, where a row keeps them in an object of their own."""

from dietlite.formats.collector import Collector
from dietlite.formats.json_nodes import Object


def flatten(row: Object, collector: Collector) -> Object:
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
