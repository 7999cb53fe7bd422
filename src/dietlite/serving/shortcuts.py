"""`/order@0.8{"drink": "tea"}`: a text that names its own intent and entities, as a button's payload does."""

import json
from collections.abc import Collection
from typing import Any

import regex

from dietlite.files import to_json
from dietlite.model import Model
from dietlite.pipeline.doc import Doc
from dietlite.schema import FALLBACK

_SHORTCUT = regex.compile(r"\s*+/(?P<name>[^{@]++)(?:@(?P<confidence>[0-9.]++))?\s*+(?P<entities>\{.*\})?\s*+", regex.S)
_PLAIN_NAME = regex.compile(r"\w++(?:[.:+-]\w++)*+")
_RASAS_OWN = {"back", "nlu_fallback", "out_of_scope", "restart", "session_start"}  # in every domain, unlisted
_DEEPEST = 50  # a reply must stay shallow enough to be written


def read_shortcut(text: str, learnt: Collection[str] = (), domain: Collection[str] = ()) -> dict[str, Any] | None:
    """The reply to a text that is a shortcut and nothing more, or None for any other text.

    `domain` has the intents that the project's domain lists, and only those and Rasa's own are shortcuts. Without a
    domain, an intent that only buttons send is known nowhere. So any plain name is taken, and the `learnt` intents.
    """
    match = _SHORTCUT.fullmatch(text)
    if not match:
        return None
    name = match["name"].strip()
    known = (*domain, *_RASAS_OWN) if domain else learnt
    if name not in known and (domain or not _PLAIN_NAME.fullmatch(name)):
        return None
    intent = {"name": name, "confidence": _confidence(match["confidence"])}
    start, end = match.span("entities")
    place = {"start": start, "end": end}
    entities = []
    for entity, values in _payload(match["entities"] or "{}").items():
        for value in values if isinstance(values, list) else [values]:
            entities.append({"entity": entity, **place, "value": value, "extractor": "RegexMessageHandler"})
    return {"text": text, "intent": intent, "intent_ranking": [intent], "entities": entities}


def if_allowed(shortcut: dict[str, Any], doc: Doc, model: Model) -> dict[str, Any]:
    """The shortcut's reply, or the fallback if `doc.allow` rules it out. Anyone can type a button's payload."""
    if doc.allow is None or model.labels.intents_in(shortcut["intent"]["name"]) <= {*doc.allow, FALLBACK}:
        return shortcut
    intent = {"name": FALLBACK, "confidence": model.threshold}
    return shortcut | {"intent": intent, "intent_ranking": [intent], "fallback_reason": "not_allowed"}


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
