"""`/order@0.8{"drink": "tea"}`: a text that names its own intent and entities, as a button's payload does."""

import json
import re
from typing import Any

from dietlite.files import to_json

_SHORTCUT = re.compile(r"\s*/(?P<name>[^{@]+)(?:@(?P<confidence>[0-9.]+))?(?P<entities>\{.+\})?", re.DOTALL)
_DEEPEST = 50  # a reply must stay shallow enough to be written


def read_shortcut(text: str) -> dict[str, Any] | None:
    """The reply to a shortcut, or None for any other text.

    Any name is taken, since an intent that only buttons send has no examples.
    """
    match = _SHORTCUT.match(text)
    if not match or not match["name"].strip():
        return None
    intent = {"name": match["name"].strip(), "confidence": _confidence(match["confidence"])}
    start, end = match.span("entities")
    place = {"start": start, "end": end}
    entities = []
    for entity, values in _payload(match["entities"] or "{}").items():
        for value in values if isinstance(values, list) else [values]:
            entities.append({"entity": entity, **place, "value": value, "extractor": "RegexMessageHandler"})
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
    return {} if _is_deeper(payload, _DEEPEST) else payload


def _is_deeper(value: Any, depth: int) -> bool:
    """Whether lists and objects are nested more than `depth` deep."""
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list):
        return False
    return depth == 0 or any(_is_deeper(item, depth - 1) for item in value)
