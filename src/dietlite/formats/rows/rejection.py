"""Rows and spans that an annotator has marked as not to be used."""

from collections.abc import Collection, Mapping
from typing import Any

from dietlite.formats.columns import plain_name

_VERDICT_KEYS = {"answer", "status", "reviewstatus", "review", "verdict", "lastaction"}
_REJECTIONS = {"reject", "rejected", "ignore", "ignored", "discard", "discarded", "skip", "skipped"}
_YES = {"true", "yes", "1", "x"}


def find_rejection(fields: Mapping[str, Any], labels: Collection[str] = ()) -> str | None:
    """Describes a mark such as `"answer": "reject"` or `"ignored": true`. The keys in `labels` are not marks."""
    for key, value in fields.items():
        if key in labels or not isinstance(value, str | int):
            continue
        name = plain_name(key)
        if name in _VERDICT_KEYS and str(value).strip().lower() in _REJECTIONS:
            return f"its {key} is {value!r}"
        if name.removeprefix("is") in _REJECTIONS and str(value).strip().lower() in _YES:
            return f"it is marked as {key!r}"
    return None
