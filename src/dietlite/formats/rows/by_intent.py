"""JSON that groups its texts by intent: `{"intents": [{"tag": ..., "patterns": [...]}]}` or `{"greet": [...]}`."""

from typing import Any

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.columns import plain_name, suggests_labels
from dietlite.formats.inline import parse_inline
from dietlite.formats.json_nodes import Object, line_of, list_at, string_at
from dietlite.formats.rows.row import read_row

_NAME_KEYS = ("tag", "intent", "intentname", "label", "name", "category", "title", "id")
_TEXT_KEYS = ("patterns", "examples", "utterances", "samples", "phrases", "trainingphrases", "sentences", "questions")
_MORE_TEXT_KEYS = ("text", "texts", "pattern", "queries", "inputs")  # elsewhere these may be a row's words
_RESPONSE_KEYS = ("responses", "answers", "response", "answer")


def is_list_of_intents(document: Any) -> bool:
    """Tells whether a document has an object for each intent, with its texts in a list."""
    groups = _groups(document)
    keys = _TEXT_KEYS if groups is document else _TEXT_KEYS + _MORE_TEXT_KEYS
    if not isinstance(groups, list) or not all(isinstance(group, dict) for group in groups):
        return False
    is_described = groups is not document and any("description" in group and "text" not in group for group in groups)
    return is_described or any(isinstance(group.get(_key_among(group, keys)), list) for group in groups[:100])


def read_list_of_intents(document: Any, collector: Collector) -> None:
    """Reads the texts. An intent's responses are kept under Rasa's name for them, `utter_INTENT`."""
    if isinstance(document, dict):
        _report_rest(document, ["intents"], collector)
    for group in _groups(document):
        with collector.line(line_of(group)):
            name_key = _key_among(group, _NAME_KEYS)
            texts_key = _key_among(group, _TEXT_KEYS + _MORE_TEXT_KEYS)
            responses_key = _key_among(group, _RESPONSE_KEYS)
            description_key = _key_among(group, ("description", "intentdescription"))
            if not (name_key and (texts_key or description_key)):
                raise DataError(f'expected an intent with "tag" and "patterns", found the keys {", ".join(group)}')
            name = string_at(group, name_key).strip()
            collector.describe(name, string_at(group, description_key, ""))
            _read_texts(name, list_at(group, texts_key), collector)
            _read_responses(name, group.get(responses_key), collector)
            _report_rest(group, [name_key, texts_key, responses_key, description_key], collector)


def is_texts_by_intent(document: Any) -> bool:
    """Tells whether a document is an object with a list of texts under each key."""
    lists = document.get("intents", document) if isinstance(document, dict) else None
    if not isinstance(lists, dict) or not any(lists.values()):
        return False
    return all(isinstance(texts, list) and all(isinstance(text, str) for text in texts) for texts in lists.values())


def read_texts_by_intent(document: Object, collector: Collector) -> None:
    """Reads each key as an intent."""
    for name, texts in document.get("intents", document).items():
        with collector.line(line_of(texts)):
            _read_texts(name, texts, collector)


def _groups(document: Any) -> Any:
    if not isinstance(document, dict):
        return document
    groups = document.get("intents")
    if isinstance(groups, dict) and all(isinstance(group, dict) for group in groups.values()):
        return [{"tag": name, **group} for name, group in groups.items()]
    return groups


def _key_among(group: Object, wanted: tuple[str, ...]) -> str:
    keys = {plain_name(key): key for key in group}
    return next((keys[name] for name in wanted if name in keys), "")


def _read_texts(intent: str, texts: list[Any], collector: Collector) -> None:
    filled = [text for text in texts if not isinstance(text, str) or text.strip()]
    if not filled and intent not in collector.corpus.resources.descriptions:
        collector.warn(f"the intent {intent} has no examples")
    for text in filled:
        with collector.row(line_of(text, texts)):
            if isinstance(text, dict):
                read_row({"intent": intent, **text}, collector)
            else:
                collector.add(parse_inline(string_at({"text": text}, "text"), intent, collector))


def _read_responses(intent: str, responses: Any, collector: Collector) -> None:
    for response in responses if isinstance(responses, list) else [responses]:
        if response:
            variant = dict(response) if isinstance(response, dict) else {"text": str(response)}
            collector.corpus.resources.responses.setdefault(f"utter_{intent}", []).append(variant)


def _report_rest(node: Object, used: list[str], collector: Collector) -> None:
    for key, value in node.items():
        if key not in used and value and suggests_labels(key):
            collector.tell(f"{key!r} looks like labels, but is not used")
        elif key not in used:
            collector.pass_over(repr(key))
