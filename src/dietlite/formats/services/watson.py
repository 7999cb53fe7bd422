"""An exported dialog skill, workspace or action skill of IBM's Watson Assistant."""

import re
from typing import Any

from dietlite.formats.collector import Collector
from dietlite.formats.examples import make_example
from dietlite.formats.json_nodes import Object, line_of, object_at, objects_at, string_at, strings_at
from dietlite.formats.rows.mentions import parse_mentions
from dietlite.formats.rows.offsets import place_mentions
from dietlite.formats.services.vocabulary import Piece, Slot, Vocabulary
from dietlite.schema import FALLBACK

_OWN_KEYS = {"dialog_nodes", "counterexamples", "learning_opt_out", "workspace_id", "skill_id", "actions"}
# An example may name an entity in place of its words: `@size`, `@size:large` or `@size:(extra large)`.
_REFERENCE = re.compile(r"(?<!\w)@(?P<name>[\w-]+)(?::(?:\((?P<phrase>[^()]+)\)|(?P<word>[\w-]+)))?")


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

    titles = _action_titles(skill)
    for intent in objects_at(skill, "intents"):
        name = string_at(intent, "intent")
        if not intent.get("examples"):
            with collector.line(line_of(intent)):
                collector.tell("an intent has no examples", name)
        else:
            collector.describe(titles.get(name, name), string_at(intent, "description", ""))
        for example in objects_at(intent, "examples"):
            with collector.row(line_of(example)):
                _read_example(example, titles.get(name, name), names, vocabulary, collector)
    for example in objects_at(skill, "counterexamples"):
        with collector.row(line_of(example)):
            collector.tell(f"the counterexamples, which were marked as irrelevant, get the intent {FALLBACK}")
            collector.add(make_example(string_at(example, "text"), FALLBACK, []))
    if skill.get("dialog_nodes") or skill.get("actions"):
        collector.tell("Watson's dialog nodes and the steps of its actions have no counterpart")
    vocabulary.finish()


def _read_entity(entity: Object, vocabulary: Vocabulary, collector: Collector) -> None:
    name = string_at(entity, "entity")
    if name.startswith("sys-"):
        collector.tell("Watson's system entities are learnt only where examples mark them", name)
    for entry in objects_at(entity, "values"):
        patterns = strings_at(entry, "patterns")
        for pattern in patterns:
            vocabulary.add_regex(name, pattern)
        if not patterns:
            vocabulary.add_value(name, string_at(entry, "value"), strings_at(entry, "synonyms"))


def _action_titles(skill: Object) -> dict[str, str]:
    """An action's intent has a name such as `action_1234_intent_5678`, and the action's title says more."""
    titles = {}
    for action in objects_at(skill, "actions"):
        intent = string_at(object_at(action, "condition"), "intent", "")
        if intent.startswith("action_"):
            titles[intent] = string_at(action, "title", "") or intent
    return titles


def _read_example(example: Object, intent: str, names: set[str], vocabulary: Vocabulary, collector: Collector) -> None:
    text = string_at(example, "text")
    if mentions := parse_mentions(objects_at(example, "mentions"), collector):
        collector.add(make_example(text, intent, place_mentions(text, mentions, collector)))
        return
    pieces: list[Piece] = []
    position = 0
    for match in _REFERENCE.finditer(text):
        if match["name"] in names:
            slot = Slot(match["name"], match["name"], match["phrase"] or match["word"])
            pieces += [text[position : match.start()], slot]
            position = match.end()
    vocabulary.add_sentence([*pieces, text[position:]], intent)
