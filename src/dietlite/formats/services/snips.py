"""The data sets of Snips NLU, in JSON and in YAML."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from yaml import Node, SequenceNode

from dietlite.errors import DataError
from dietlite.formats import yaml_nodes
from dietlite.formats.collector import Collector
from dietlite.formats.examples import check_length
from dietlite.formats.json_nodes import Object, object_at, objects_at, string_at, strings_at
from dietlite.formats.services.vocabulary import Piece, Slot, Vocabulary, split_at
from dietlite.formats.yaml_nodes import fields_of, items_of, text_of

_TYPE_LINE = re.compile(r"""^(- )?["']?type["']? *: *["']?(?i:intent|entity)\b""", re.MULTILINE)
_LIST_LINE = re.compile(r"""^ {0,2}["']?(utterances|values)["']? *:""", re.MULTILINE)
_SLOT = re.compile(r"\[(?P<name>[^\[\]:]+)(?::(?P<type>[^\[\]]+))?\](?:\((?P<text>[^()]*)\))?")


class _Utterance(NamedTuple):
    path: Path
    line: int
    intent: str
    pieces: list[Piece]


def is_json_dataset(document: Any) -> bool:
    """Tells whether a JSON document is a data set, or a file of Snips's benchmark, whose keys are the intents."""
    if not isinstance(document, dict) or not document:
        return False
    if isinstance(document.get("intents"), dict):
        return any(isinstance(one, dict) and _has_chunks(one.get("utterances")) for one in document["intents"].values())
    return all(map(_has_chunks, document.values()))


def _has_chunks(utterances: Any) -> bool:
    first = utterances[0] if isinstance(utterances, list) and utterances else None
    return isinstance(first, dict) and isinstance(first.get("data"), list)


def read_json_dataset(dataset: Object, collector: Collector) -> None:
    """Reads the utterances and the entities' values."""
    vocabulary = Vocabulary(collector)
    if isinstance(dataset.get("intents"), dict):
        _read_json_entities(object_at(dataset, "entities"), vocabulary)
        intents = {name: objects_at(object_at(dataset["intents"], name), "utterances") for name in dataset["intents"]}
    else:
        intents = {name: objects_at(dataset, name) for name in dataset}
    for name, utterances in intents.items():
        vocabulary.add_intent(name, utterances, lambda one: list(map(_json_piece, objects_at(one, "data"))))
    vocabulary.finish()


def _read_json_entities(entities: Object, vocabulary: Vocabulary) -> None:
    for name in entities:
        entity = object_at(entities, name)
        for entry in objects_at(entity, "data"):
            synonyms = strings_at(entry, "synonyms") if entity.get("use_synonyms", True) else []
            vocabulary.add_value(name, string_at(entry, "value"), synonyms)


def _json_piece(chunk: Object) -> Piece:
    text = string_at(chunk, "text")
    entity_type = string_at(chunk, "entity", "")
    name = string_at(chunk, "slot_name", entity_type)
    return Slot(name, entity_type or name, text) if name else text


def looks_like_yaml_dataset(text: str) -> bool:
    """Tells whether YAML has Snips's documents."""
    return bool(_TYPE_LINE.search(text) and _LIST_LINE.search(text))


def read_yaml_dataset(paths: Sequence[Path], collector: Collector) -> None:
    """Reads files together, since the entities of one fill the utterances of another."""
    vocabulary = Vocabulary(collector)
    utterances: list[_Utterance] = []
    for path in paths:
        with collector.file(path):
            text = collector.text(path)
            lines = text.split("\n")
            for document in yaml_nodes.parse_documents(text):
                for item in document.value if isinstance(document, SequenceNode) else [document]:
                    with collector.line(yaml_nodes.line_of(item)):
                        utterances += _read_document(fields_of(item), path, lines, vocabulary, collector)
    for utterance in utterances:
        with collector.file(utterance.path), collector.row(utterance.line):
            vocabulary.add_sentence(utterance.pieces, utterance.intent)
    vocabulary.finish()


def _read_document(
    fields: dict[str, Node], path: Path, lines: list[str], vocabulary: Vocabulary, collector: Collector
) -> list[_Utterance]:
    kind = text_of(fields["type"]).lower() if "type" in fields else None
    if "name" not in fields or not (kind == "entity" or (kind == "intent" and "utterances" in fields)):
        expected = "'type: entity' with a name, or 'type: intent' with a name and utterances"
        raise DataError(f"expected {expected}; found the type {kind!r} with {', '.join(fields)}")
    name = text_of(fields["name"])
    if kind == "entity":
        _read_yaml_entity(name, fields, vocabulary)
        return []

    texts = {}
    for node in items_of(fields["utterances"]):
        with collector.row(yaml_nodes.line_of(node)):
            text = yaml_nodes.sentence_of(node, lines, collector, "an utterance (quote one that begins with '[')")
            check_length(text)
            texts[node] = text
    types = _slot_types(fields, list(texts.values()))
    return [
        _Utterance(path, yaml_nodes.line_of(node), name, _yaml_pieces(text, types, vocabulary))
        for node, text in texts.items()
    ]


def _read_yaml_entity(name: str, fields: dict[str, Node], vocabulary: Vocabulary) -> None:
    uses_synonyms = "use_synonyms" not in fields or text_of(fields["use_synonyms"]).lower() not in ("false", "no")
    for entry in items_of(fields["values"]) if "values" in fields else []:
        forms = [text_of(form) for form in entry.value] if isinstance(entry, SequenceNode) else [text_of(entry)]
        if forms:
            vocabulary.add_value(name, forms[0], forms[1:] if uses_synonyms else [])


def _slot_types(fields: dict[str, Node], texts: list[str]) -> dict[str, str]:
    """Returns each slot's type, from `slots` or from any utterance of the intent, as in `[origin:city]`."""
    types = {}
    for text in texts:
        types.update({match["name"]: match["type"] for match in _SLOT.finditer(text) if match["type"]})
    for slot in map(fields_of, items_of(fields["slots"]) if "slots" in fields else []):
        if "name" in slot and "entity" in slot:
            types[text_of(slot["name"])] = text_of(slot["entity"])
    return types


def _yaml_pieces(text: str, types: dict[str, str], vocabulary: Vocabulary) -> list[Piece]:
    def to_slot(match: re.Match[str]) -> Slot:
        slot = Slot(match["name"], types.get(match["name"], match["name"]), match["text"])
        vocabulary.note_slot(slot)
        return slot

    return split_at(_SLOT, text, to_slot)
