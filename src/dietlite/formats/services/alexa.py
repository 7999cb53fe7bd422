"""The interaction model of an Alexa skill: a JSON file for each locale, such as `en-US.json`."""

import re
from typing import Any

from dietlite.formats.collector import Collector
from dietlite.formats.json_nodes import Object, line_of, list_at, object_at, objects_at, string_at, strings_at
from dietlite.formats.services.lex import read_intent
from dietlite.formats.services.vocabulary import Vocabulary

_LOCALE = re.compile(r"(?<![a-zA-Z])([a-z]{2})[-_][A-Z]{2}\.json$")


def is_model(document: Any) -> bool:
    """Tells whether a JSON document is an interaction model."""
    model = _language_model(document)
    intents = model.get("intents") if isinstance(model, dict) else None
    if not isinstance(intents, list):
        return False
    has_samples = any(isinstance(intent, dict) and "samples" in intent for intent in intents)
    has_slots = any(isinstance(intent, dict) and "slots" in intent for intent in intents)
    return model is not document or (has_samples and (has_slots or "types" in model))


def read_model(document: Object, collector: Collector) -> None:
    """Reads the sample utterances, filled from the slot types. Only the file's name tells the language."""
    model = _language_model(document)
    locale = _LOCALE.search(collector.place.file)
    vocabulary = Vocabulary(collector, locale[1] if locale else "en")
    for slot_type in objects_at(model, "types"):
        for entry in list_at(slot_type, "values"):
            name = object_at(entry, "name") if isinstance(entry, dict) else {"value": entry}  # the latter in version 0
            vocabulary.add_value(string_at(slot_type, "name"), string_at(name, "value"), strings_at(name, "synonyms"))
    for intent in objects_at(model, "intents"):
        with collector.line(line_of(intent)):
            slots = objects_at(intent, "slots")
            if any(slot.get("samples") for slot in slots):
                collector.tell("Alexa's prompts, and the sample answers to them, have no counterpart")
            types = {string_at(slot, "name"): string_at(slot, "type", string_at(slot, "name")) for slot in slots}
            read_intent(intent, list_at(intent, "samples"), types, vocabulary)
    vocabulary.finish()


def _language_model(document: Any) -> Any:
    """Returns the language model. Earlier consoles saved it without one or both of the objects around it."""
    for key in ("interactionModel", "languageModel"):
        if isinstance(document, dict):
            document = document.get(key, document)
    return document
