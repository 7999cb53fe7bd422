"""`/order@0.8{"drink": "tea"}`: a text that names its own intent and entities, as a button's payload does."""

import json
import re
from typing import Any

from dietlite.storage import to_json

_SHORTCUT = re.compile(r"\s*/(?P<name>[^{@]+)(?:@(?P<confidence>[0-9.]+))?(?P<entities>\{.+\})?", re.DOTALL)
_DEEPEST = 50  # a reply must stay shallow enough to be written


def read_shortcut(text: str) -> dict[str, Any] | None:
    """Any name is taken, since an intent that only buttons send has no examples."""
    if not (match := _SHORTCUT.match(text)) or not match["name"].strip():
        return None
    intent = {"name": match["name"].strip(), "confidence": _confidence(match["confidence"])}
    start, end = match.span("entities")
    entities = [
        {"entity": entity, "start": start, "end": end, "value": value, "extractor": "RegexMessageHandler"}
        for entity, values in _payload(match["entities"] or "{}").items()
        for value in (values if isinstance(values, list) else [values])
    ]
    return {"text": text, "intent": intent, "intent_ranking": [intent], "entities": entities}


def _confidence(written: str | None) -> float:
    try:
        return min(float(written or 1), 1.0)
    except ValueError:
        return 0.0


def _payload(written: str) -> dict[str, Any]:
    try:
        payload = json.loads(written)
        to_json(payload)  # refuses NaN and infinity
    except (ValueError, RecursionError):
        return {}
    return payload if _depth(payload) <= _DEEPEST else {}


def _depth(value: Any) -> int:
    level, depth = [value], 0
    while level := [one.values() if isinstance(one, dict) else one for one in level if isinstance(one, dict | list)]:
        level, depth = [item for items in level for item in items], depth + 1
    return depth
