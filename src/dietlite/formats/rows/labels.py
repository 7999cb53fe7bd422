"""Finds the labels in a row by their names and shapes, and tells the user of each that is left over."""

import re
from dataclasses import dataclass
from typing import Any

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.columns import Roles, plain_name, suggests_labels
from dietlite.formats.examples import shown
from dietlite.formats.inline import has_markup
from dietlite.formats.rows.mentions import holds_entities
from dietlite.formats.tagged import to_bilou

_TAG_KEYS = ("tag", "label", "slot", "ner")
_WORD_KEYS = ("token", "word", "text")
_SCORE = re.compile(r"-?[0-9]{1,9}(\.[0-9]+)?(e-?[0-9]{1,3})?")
_APPLIES = 0.5  # the least score of a category that applies


@dataclass
class Labels:
    """What a row says of its text. The entities are still as the file has them."""

    intent: str | None = None
    entities: Any = None
    tags: list[str] | None = None
    words: list[str] | None = None


def find_labels(row: dict[str, Any], roles: Roles, taken: set[str], collector: Collector) -> Labels:
    """Returns a row's labels, and adds the keys that they came from to `taken`.

    Tools disagree on names: `label` holds an intent, spans or tags. So a value's shape decides what it is.
    """
    labels = Labels(words=_find_words(row, roles, taken))
    _take_entities(row, roles, taken, labels)
    _take_intent(row, roles, taken, labels)
    text = str(row[roles["text"][0]]) if "text" in roles else " ".join(labels.words or ())
    is_named = labels.intent is not None and not labels.intent.isdigit()
    for key, value in row.items():
        if key in taken or is_empty(value):
            continue
        is_number_of_intent = is_named and key in roles.get("intent", ()) and str(value).isdigit()
        is_copy = value == labels.intent or is_number_of_intent
        could_be_labels = suggests_labels(key) or (key not in roles.get("tokens", ()) and _has_labels(value, text))
        if could_be_labels and not is_copy:
            collector.tell(f"{key!r} looks like labels, but is not used. To use it, name it with --columns")
        elif _is_slot(value, text) and not is_copy:
            collector.tell(f"{key!r} looks like an entity, but is not used. Mark it in the text, as in [words]({key})")
        else:
            collector.pass_over(repr(key))
    return labels


def is_empty(value: Any) -> bool:
    """Tells whether a value says nothing. The number 0 says something."""
    if isinstance(value, str):
        return not value.strip()
    return value is None or value == [] or value == {}


def _has_labels(value: Any, text: str) -> bool:
    """Tells by its shape whether a value has spans, tags or markup, or is an object with labels in it."""
    if isinstance(value, dict):
        return any(_is_label_field(name, field, text) for name, field in value.items())
    if isinstance(value, str) and has_markup(value):
        return True
    tags = value.split() if isinstance(value, str) else value
    if _is_list_of(tags, str) and len(tags) > 1:
        return all(map(to_bilou, tags))
    return _has_offsets(value)


def _is_label_field(name: str, field: Any, text: str) -> bool:
    if is_empty(field):
        return False
    return _is_slot(field, text) or suggests_labels(name) or _has_offsets(field)


def _is_slot(value: Any, text: str) -> bool:
    """Whether it is a part of the text, as in `{"city": "Bern"}`. Codes such as `en` are too short for that."""
    return isinstance(value, str) and 2 < len(value.strip()) < len(text.strip()) - 1 and value.strip() in text


def _find_words(row: dict[str, Any], roles: Roles, taken: set[str]) -> list[str] | None:
    for key in (*roles.get("tokens", ()), *roles.get("text", ())):
        if _is_list_of(row[key], str):
            taken.add(key)
            return row[key]
    return None


def _take_entities(row: dict[str, Any], roles: Roles, taken: set[str], labels: Labels) -> None:
    """Takes the first key that has spans or tags."""
    named = [*roles.get("entities", ()), *roles.get("tags", ())]
    others = [key for key in row if key not in named and suggests_labels(key) and "predict" not in key.lower()]
    for key in (*named, *others, *roles.get("tokens", ())):
        if key in taken or is_empty(row[key]):
            continue
        if _take_tags(row, key, roles, labels):
            taken.add(key)
            return
        if _holds_spans(row[key], key, roles):
            labels.entities = row[key]
            taken.add(key)
            return
    if any(row[key] == [] for key in roles.get("entities", ())):
        labels.entities = []


def _holds_spans(value: Any, key: str, roles: Roles) -> bool:
    if key in roles.get("entities", ()):
        return True
    if key in roles.get("intent", ()):
        return _has_offsets(value)
    return key not in roles.get("tokens", ()) and holds_entities(value)


def _take_tags(row: dict[str, Any], key: str, roles: Roles, labels: Labels) -> bool:
    """Takes `"O B-city"`, `["O", "B-city"]` or `[{"token": "Bern", "tag": "B-city"}]`, if the key has one of them."""
    if plain_name(key).startswith(("pos", "upos", "xpos", "chunk")):  # these tag grammar
        return False
    value = row[key]
    words = labels.words
    tags = value.split() if isinstance(value, str) else value
    if _is_list_of(value, dict):
        words = [_first_of(item, _WORD_KEYS) for item in value]
        tags = [_first_of(item, _TAG_KEYS) for item in value]
        if not _is_list_of(words, str):
            return False
    if words and _is_list_of(tags, int) and (key in roles.get("tags", ()) or len(tags) == len(words) > 1):
        raise DataError(
            f"the tags under {key!r} are numbers, and the file does not say what they stand for. "
            "Write them as names such as B-city, or pass the Hugging Face Dataset itself to dietlite.fit or .read"
        )
    if not _is_list_of(tags, str) or not _are_tags(tags, words, row, key, roles):
        return False
    labels.words = words
    labels.tags = tags
    return True


def _are_tags(tags: list[str], words: list[str] | None, row: dict[str, Any], key: str, roles: Roles) -> bool:
    """Tells whether these are tags. A single name such as `E-commerce` has that form too, but is likelier an intent."""
    known = [to_bilou(tag) is not None for tag in tags]
    is_named = key in roles.get("tags", ())
    if is_named and key not in roles.get("intent", ()):
        return any(known)
    if words is None and is_named and "text" in roles:
        words = str(row[roles["text"][0]]).split()
    return all(known) and (len(tags) > 1 or len(words or ()) == 1)


def _take_intent(row: dict[str, Any], roles: Roles, taken: set[str], labels: Labels) -> None:
    """Takes the intent's column. If that is blank, no other is tried, as it is likely to hold something else."""
    for key in roles.get("intent", ()):
        if key in taken or row[key] == [] or _has_offsets(row[key]):
            continue
        if labels.words and isinstance(row[key], list) and len(row[key]) == len(labels.words) > 1:
            raise DataError(f"expected tags such as O, B-city or I-city under {key!r}, found {shown(row[key])}")
        labels.intent = "+".join(_intent_names(row[key], key)) or None
        taken.add(key)
        return


def _intent_names(value: Any, key: str) -> list[str]:
    """Reads a name, a list of names, `{"name": ...}`, or scores by name as spaCy's `cats` has them."""
    if is_empty(value):
        return []
    if type(value) in (str, int):
        return [str(value).strip()]
    if isinstance(value, list):
        names = []
        for item in value:
            names += _intent_names(item, key)
        is_flags = len(names) > 1 and set(names) <= {"0", "1"}  # these do not say what they stand for
        if not is_flags:
            return list(dict.fromkeys(names))
    if isinstance(value, dict) and "confidence" in value:
        raise DataError(f"{key!r} has a confidence, so it is a model's guess and not a label. Give the name alone")
    if isinstance(value, dict) and isinstance(value.get("name"), str):
        return [value["name"]]
    if isinstance(value, dict) and set(value) == {"label", "value"}:  # one category, in spaCy's version 2
        value = {str(value["label"]): value["value"]}
    if isinstance(value, dict) and all(map(_is_score, value.values())):
        return [name.strip() for name, score in value.items() if float(score or 0) >= _APPLIES]
    raise DataError(f'expected a name under "{key}", found {shown(value)}')


def _is_score(value: Any) -> bool:
    return value is None or isinstance(value, bool) or _SCORE.fullmatch(str(value)) is not None


def _has_offsets(value: Any) -> bool:
    return isinstance(value, list) and holds_entities(value)


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)


def _first_of(item: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if key in item), None)
