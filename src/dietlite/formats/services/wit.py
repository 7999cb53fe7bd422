"""An exported app of Wit.ai: `utterances/utterances-N.json` and `entities/`, or before 2020 `expressions.json`."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from dietlite.formats.collector import Collector
from dietlite.formats.examples import make_example
from dietlite.formats.json_nodes import Object, line_of, load_object, object_at, objects_at, string_at, strings_at
from dietlite.formats.rows.mentions import parse_mentions
from dietlite.formats.rows.offsets import place_mentions
from dietlite.formats.services.vocabulary import Vocabulary

_TRAITS = "Wit's traits, which label a whole utterance, have no counterpart"


def is_app(folder: Path) -> bool:
    """Tells whether a folder is an app."""
    return (folder / "app.json").is_file() and bool(_utterance_files(folder))


def read_app(folder: Path, collector: Collector) -> None:
    """Reads the utterances, and the entities' keywords."""
    vocabulary = Vocabulary(collector)
    for path in sorted(folder.glob("entities/[!.]*.json")):
        with collector.file(path):
            _read_keywords(load_object(path, collector), vocabulary)
    for path in _utterance_files(folder):
        with collector.labelled_file(path):
            read_utterances(load_object(path, collector), collector)
    vocabulary.finish()


def holds_utterances(document: Any) -> bool:
    """Tells whether a JSON document has Wit's utterances, from an export or from its API."""
    rows = document.get("utterances", document.get("data")) if isinstance(document, dict) else document
    return isinstance(rows, list) and any(_is_utterance(row, is_export=rows is not document) for row in rows)


def read_utterances(document: Any, collector: Collector) -> None:
    """Reads a list of utterances, or an object that has one."""
    if isinstance(document, list):
        document = {"utterances": document}
    for utterance in objects_at(document, "utterances") or objects_at(document, "data"):
        with collector.row(line_of(utterance)):
            _read_utterance(utterance, collector)


def _utterance_files(folder: Path) -> list[Path]:
    paths = [*folder.glob("utterances/[!.]*.json"), *folder.glob("expressions*.json")]
    return sorted(paths, key=lambda path: (len(path.name), path.name))  # 2 before 10


def _is_utterance(row: Any, is_export: bool) -> bool:
    if not isinstance(row, dict) or "text" not in row or not isinstance(row.get("entities"), list):
        return False
    entities = [entity for entity in row["entities"] if isinstance(entity, dict)]
    if isinstance(row.get("traits"), list) or any("body" in entity for entity in entities):
        return True
    # Before 2020, the intent was an entity without offsets, and an export had each value as JSON in a string.
    if any(entity.get("entity") == "intent" and "start" not in entity for entity in entities):
        return True
    return is_export and any(str(entity.get("value")).startswith('"') for entity in entities)


def _read_keywords(entity: Object, vocabulary: Vocabulary) -> None:
    entity = object_at(entity, "data") or entity
    name = string_at(entity, "name")
    for entry in objects_at(entity, "keywords"):
        vocabulary.add_value(name, string_at(entry, "keyword"), strings_at(entry, "synonyms"))
    if name != "intent" and "trait" not in strings_at(entity, "lookups"):
        for entry in objects_at(entity, "values"):
            vocabulary.add_value(name, string_at(entry, "value"), strings_at(entry, "expressions"))


def _read_utterance(utterance: Object, collector: Collector) -> None:
    text = string_at(utterance, "text")
    if isinstance(utterance.get("intent"), dict):
        intent = string_at(utterance["intent"], "name")
    else:
        intent = string_at(utterance, "intent", "")
    if utterance.get("traits"):
        collector.tell(_TRAITS)

    entities = []
    for entity in objects_at(utterance, "entities"):
        if entity.get("entity") == "intent":
            intent = _unquoted(string_at(entity, "value"))
        elif "start" in entity:
            entities.append(_plain_entity(entity, collector))
        else:
            collector.tell(_TRAITS)
    mentions = [mention._replace(in_utf16=bool(mention.surface)) for mention in parse_mentions(entities, collector)]
    collector.add(make_example(text, intent, place_mentions(text, mentions, collector)))


def _plain_entity(entity: Object, collector: Collector) -> Object:
    """Reads an entity's `name:role`. Wit's default role repeats the name, and is left out."""
    name, _, role = (string_at(entity, "entity", "") or string_at(entity, "name")).partition(":")
    role = role or string_at(entity, "role", "")
    plain = {"entity": name, "start": entity["start"], "end": entity.get("end"), "text": entity.get("body")}
    if role and role != name.removeprefix("wit$"):
        plain["role"] = role
    if isinstance(entity.get("value"), str):
        plain["value"] = _unquoted(entity["value"])
    if entity.get("entities") or entity.get("subentities"):
        collector.tell("the entities that are nested in another are left out", name)
    return plain


def _unquoted(value: str) -> str:
    if value.startswith('"'):
        with suppress(ValueError):
            return json.loads(value)
    return value
