"""What OpenAPI says of the bodies. The routes read theirs by hand, to keep to Rasa's errors and to a size."""

from typing import Any, get_args

from dietlite.schema import FallbackReason
from dietlite.serving.settings import BATCH_TEXTS, EXPLAINED_CHARACTERS, TEXT_CHARACTERS


def _object(required: list[str], **properties: Any) -> dict[str, Any]:
    return {"type": "object", "required": required, "properties": properties}


def _list(items: Any, **more: Any) -> dict[str, Any]:
    return {"type": "array", "items": items, **more}


def _json(schema: Any) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}


_STRING = {"type": "string"}
_NUMBER = {"type": "number"}
_INTEGER = {"type": "integer"}
_NULLABLE = {"type": ["string", "null"]}
_TEXT = _STRING | {"maxLength": TEXT_CHARACTERS}
_EXPECT = _list(_STRING, description="The entity types that the bot has just asked for")
_NOW = {"type": ["string", "number", "null"], "description": "The present, as ISO 8601 or milliseconds since 1970"}
_RECORD = {"type": "boolean", "description": "false keeps the texts out of the metrics and the message log"}
_INTENT = _object(["name", "confidence"], name=_NULLABLE, confidence=_NUMBER, full_retrieval_intent_name=_STRING)
_ENTITY = _object(
    ["entity", "start", "end", "value"],
    **dict.fromkeys(["entity", "role", "group", "extractor", "text"], _STRING),
    **dict.fromkeys(["start", "end"], _INTEGER),
    **dict.fromkeys(["confidence", "confidence_entity", "confidence_role", "confidence_group"], _NUMBER),
    value={},
    resolved={},
    additional_info={"type": "object"},
)
_PART = _object(
    ["start", "end", "intent", "entities"], start=_INTEGER, end=_INTEGER, intent=_INTENT, entities=_list(_ENTITY)
)
_REPLY = _object(
    ["text", "intent", "intent_ranking", "entities"],
    text=_STRING,
    intent=_INTENT,
    intent_ranking=_list(_INTENT),
    entities=_list(_ENTITY),
    parts=_list(_PART),
    response_selector={"type": "object"},
    fallback_reason={"enum": list(get_args(FallbackReason))},
)
_EXPLANATION = _object(
    ["text", "reply", "top_intents", "unknown_words", "fallback", "nearest_examples"],
    text=_STRING,
    reply=_REPLY,
    top_intents=_list({"type": "object"}),
    unknown_words=_list({"type": "object"}),
    fallback={"type": "object"},
    nearest_examples={"type": ["array", "null"], "items": {"type": "object"}},
)
_ERROR = _object(
    ["status", "message", "reason", "code"], status=_STRING, message=_STRING, reason=_STRING, code=_INTEGER
)


def _operation(body: dict[str, Any] | None, reply: Any = None) -> dict[str, Any]:
    responses = {status: {"description": "Refused", **_json(_ERROR)} for status in ("4XX", "503")}
    if reply:
        responses["200"] = _json(reply)
    operation: dict[str, Any] = {"parameters": [{"name": "token", "in": "query", "schema": _STRING}]}
    if body:
        operation["requestBody"] = {"required": bool(body["required"]), **_json(body)}
    return operation | {"responses": responses}


PARSE = _operation(
    _object(["text"], text=_TEXT, expect=_EXPECT, reference_time=_NOW, record=_RECORD, token=_NULLABLE), _REPLY
)
_TEXTS = _list(_TEXT, maxItems=BATCH_TEXTS)
_BATCH_EXPECT = {"anyOf": [_EXPECT, _list(_EXPECT)]}  # for all texts, or for each
PARSE_BATCH = _operation(
    _object(["texts"], texts=_TEXTS, expect=_BATCH_EXPECT, reference_time=_NOW, record=_RECORD, token=_NULLABLE),
    _list(_REPLY),
)
_SHORT_TEXT = _STRING | {"maxLength": EXPLAINED_CHARACTERS}
EXPLAIN = _operation(_object(["text"], text=_SHORT_TEXT, expect=_EXPECT, token=_NULLABLE), _EXPLANATION)
SWAP = _operation(_object(["model_file"], model_file=_STRING, token=_NULLABLE))
GUARDED = _operation(None)
UNLOAD = _operation(_object([], token=_NULLABLE))
