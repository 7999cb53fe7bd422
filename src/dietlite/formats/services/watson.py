"""An exported dialog skill, workspace or action skill of IBM's Watson Assistant, and its CSV of entities."""

import re
from functools import partial
from typing import Any

from dietlite.formats.collector import Collector
from dietlite.formats.examples import make_example
from dietlite.formats.json_nodes import Object, line_of, object_at, objects_at, string_at, strings_at
from dietlite.formats.rows.mentions import parse_mentions
from dietlite.formats.rows.offsets import place_mentions
from dietlite.formats.services.vocabulary import Piece, Slot, Vocabulary, split_at

_OWN_KEYS = {"dialog_nodes", "counterexamples", "learning_opt_out", "workspace_id", "skill_id", "actions"}
# An example may name an entity in place of its words: `@size`, `@size:large` or `@size:(extra large)`.
_REFERENCE = re.compile(r"(?<!\w)@(?P<name>[\w-]+)(?::(?:\((?P<phrase>[^()]+)\)|(?P<word>[\w-]+)))?")
_PATTERN = re.compile("/(.+)/")


def is_skill(document: Any) -> bool:
    """Tells whether a JSON document is one of Watson's."""
    skill = document.get("workspace", document) if isinstance(document, dict) else None
    if not isinstance(skill, dict) or not isinstance(skill.get("intents"), list):
        return False
    has_own_keys = "entities" in skill or not _OWN_KEYS.isdisjoint(skill)
    intents = skill["intents"]
    are_named = all(isinstance(intent, dict) and "intent" in intent for intent in intents)
    return has_own_keys and are_named and (not intents or any("examples" in intent for intent in intents))


def read_skill(document: Object, collector: Collector) -> None:
    """Reads the intents' examples with their mentions, the counterexamples, and the entities."""
    skill = object_at(document, "workspace") or document
    vocabulary = Vocabulary(collector, string_at(document, "language", "en"))
    names = set()
    for entity in objects_at(skill, "entities"):
        with collector.line(line_of(entity)):
            names.add(string_at(entity, "entity"))
            _read_entity(entity, vocabulary, collector)

    pieces = partial(_pieces, entity_types=names, collector=collector)
    titles = _action_titles(skill)
    for intent in objects_at(skill, "intents"):
        name = string_at(intent, "intent")
        with collector.line(line_of(intent)):
            description = string_at(intent, "description", "")
            vocabulary.add_intent(titles.get(name, name), objects_at(intent, "examples"), pieces, description)
    vocabulary.add_intent("counterexamples", objects_at(skill, "counterexamples"), pieces, is_fallback=True)
    if skill.get("dialog_nodes") or skill.get("actions"):
        collector.tell("Watson's dialog nodes and the steps of its actions have no counterpart")
    vocabulary.finish()


def _read_entity(entity: Object, vocabulary: Vocabulary, collector: Collector) -> None:
    name = string_at(entity, "entity")
    if name.startswith("sys-"):
        collector.tell("Watson's system entities are learnt only where examples mark them", name)
    for entry in objects_at(entity, "values"):
        synonyms, patterns = strings_at(entry, "synonyms"), strings_at(entry, "patterns")
        _add_entry(name, string_at(entry, "value"), synonyms, patterns, vocabulary)


def _action_titles(skill: Object) -> dict[str, str]:
    """Maps names such as `action_1234_intent_5678` to their actions' titles, which say more."""
    titles = {}
    for action in objects_at(skill, "actions"):
        intent = string_at(object_at(action, "condition"), "intent", "")
        if intent.startswith("action_"):
            titles[intent] = string_at(action, "title", "") or intent
    return titles


def _pieces(example: Object, entity_types: set[str], collector: Collector) -> list[Piece]:
    def to_piece(match: re.Match[str]) -> Piece:
        name = match["name"]
        return Slot(name, name, match["phrase"] or match["word"]) if name in entity_types else match[0]

    text = string_at(example, "text")
    mentions = parse_mentions(objects_at(example, "mentions"), collector)
    if not mentions:
        return split_at(_REFERENCE, text, to_piece)
    pieces: list[Piece] = []
    position = 0
    for span in make_example(text, None, place_mentions(text, mentions, collector)).entities:
        if span.start >= position:
            pieces += [text[position : span.start], Slot(span.entity, span.entity, text[span.start : span.end])]
            position = span.end
    return [*pieces, text[position:]]


def is_entity_table(rows: list[list[str]], name: str) -> bool:
    """Tells whether rows are `entity,value,synonym,...`. With two cells each, only the file's `name` can tell."""
    if not rows or not all(len(row) > 1 and re.fullmatch(r"@?[\w.-]+", row[0]) for row in rows):
        return False
    cells = [cell for row in rows for cell in row[1:]]
    if "entit" in name.lower() or any(map(_PATTERN.fullmatch, cells)):
        return True
    is_ragged = len(set(map(len, rows))) > 1 and sum(len(row) > 2 for row in rows) >= len(rows) / 3
    are_short = sum(len(cell.split()) for cell in cells) <= 2 * len(cells)
    return is_ragged and are_short and len({row[0] for row in rows}) < len(rows)


def read_entity_table(rows: dict[int, list[str]], collector: Collector) -> None:
    """Reads the entities' CSV, whose rows are given by line. A synonym between slashes is a pattern."""
    collector.tell("this is read as Watson's entities: a type, a value and its synonyms in each row")
    vocabulary = Vocabulary(collector)
    for line, (name, value, *synonyms) in rows.items():
        patterns = [match[1] for match in map(_PATTERN.fullmatch, synonyms) if match]
        with collector.row(line):
            if (name.lower(), value.lower()) != ("entity", "value"):  # people add a header
                _add_entry(name.removeprefix("@"), value, synonyms, patterns, vocabulary)
    vocabulary.finish()


def _add_entry(name: str, value: str, synonyms: list[str], patterns: list[str], vocabulary: Vocabulary) -> None:
    """Adds an entity's value with its synonyms, or its patterns. Beside patterns, the value is only a name."""
    for pattern in patterns:
        vocabulary.add_regex(name, pattern)
    if not patterns:
        vocabulary.add_value(name, value, synonyms)
