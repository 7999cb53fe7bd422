"""An exported bot of Amazon Lex: one JSON document in V1, and a tree of files in V2."""

from pathlib import Path
from typing import Any

from dietlite.formats.collector import Collector
from dietlite.formats.json_nodes import Object, line_of, load_object, object_at, objects_at, string_at, strings_at
from dietlite.formats.services.vocabulary import Slot, Vocabulary, split_braces

_DIALOG = "Lex's prompts, and the sample answers to them, have no counterpart"


def is_v1_export(document: Any) -> bool:
    """Tells whether a JSON document is a bot, intent or slot type of V1, exported or as its API gives it."""
    resource = document.get("resource") if isinstance(document, dict) else None
    if isinstance(resource, dict):
        return not {"intents", "sampleUtterances", "enumerationValues"}.isdisjoint(resource)
    return isinstance(document, dict) and "sampleUtterances" in document


def read_v1_export(document: Object, collector: Collector) -> None:
    """Reads the sample utterances, filled from the slot types."""
    resource = object_at(document, "resource") or document
    vocabulary = Vocabulary(collector, string_at(resource, "locale", "en"))
    for slot_type in [resource, *objects_at(resource, "slotTypes")]:
        with collector.line(line_of(slot_type)):
            _read_v1_slot_type(slot_type, vocabulary)
    for intent in [resource] if "sampleUtterances" in resource else objects_at(resource, "intents"):
        with collector.line(line_of(intent)):
            slots = objects_at(intent, "slots")
            types = {string_at(slot, "name"): string_at(slot, "slotType") for slot in slots}
            if any(slot.get("valueElicitationPrompt") or slot.get("sampleUtterances") for slot in slots):
                collector.tell(_DIALOG)
            utterances = [(line_of(intent), text) for text in strings_at(intent, "sampleUtterances")]
            _read_intent(intent, utterances, types, vocabulary, collector)
    vocabulary.finish()


def _read_v1_slot_type(slot_type: Object, vocabulary: Vocabulary) -> None:
    for entry in objects_at(slot_type, "enumerationValues"):
        vocabulary.add_value(string_at(slot_type, "name"), string_at(entry, "value"), strings_at(entry, "synonyms"))
    for setting in objects_at(slot_type, "slotTypeConfigurations"):
        pattern = string_at(object_at(setting, "regexConfiguration"), "pattern", "")
        vocabulary.add_regex(string_at(slot_type, "name"), pattern)


def is_v2_locale(folder: Path) -> bool:
    """Tells whether a folder is one language of a V2 bot, such as `BotLocales/en_US`."""
    return any(folder.glob("Intents/*/Intent.json"))


def read_v2_locale(folder: Path, collector: Collector) -> None:
    """Reads the sample utterances of one language, filled from its slot types."""
    vocabulary = Vocabulary(collector, folder.resolve().name)
    for path in sorted(folder.glob("SlotTypes/*/SlotType.json")):
        with collector.file(path):
            _read_v2_slot_type(load_object(path, collector), vocabulary, collector)
    for path in sorted(folder.glob("Intents/*/Intent.json")):
        types = _v2_slot_types(path.parent, collector)
        with collector.file(path):
            intent = load_object(path, collector)
            samples = objects_at(intent, "sampleUtterances")
            utterances = [(line_of(sample), string_at(sample, "utterance")) for sample in samples]
            _read_intent(intent, utterances, types, vocabulary, collector)
    vocabulary.finish()


def _read_v2_slot_type(slot_type: Object, vocabulary: Vocabulary, collector: Collector) -> None:
    name = string_at(slot_type, "name")
    for entry in objects_at(slot_type, "slotTypeValues"):
        synonyms = [string_at(synonym, "value") for synonym in objects_at(entry, "synonyms")]
        vocabulary.add_value(name, string_at(object_at(entry, "sampleValue"), "value"), synonyms)
    regex = object_at(object_at(slot_type, "valueSelectionSetting"), "regexFilter")
    vocabulary.add_regex(name, string_at(regex, "pattern", ""))
    if slot_type.get("compositeSlotTypeSetting") or slot_type.get("externalSourceSetting"):
        collector.tell("composite slot types and grammars have no counterpart", name)


def _v2_slot_types(intent_folder: Path, collector: Collector) -> dict[str, str]:
    types = {}
    for path in sorted(intent_folder.glob("Slots/*/Slot.json")):
        with collector.file(path):
            slot = load_object(path, collector)
            name = string_at(slot, "name")
            types[name] = string_at(slot, "slotTypeName", name)
            if slot.get("valueElicitationSetting"):
                collector.tell(_DIALOG)
    return types


def _read_intent(
    intent: Object,
    utterances: list[tuple[int | None, str]],
    types: dict[str, str],
    vocabulary: Vocabulary,
    collector: Collector,
) -> None:
    name = string_at(intent, "name")
    for slot, slot_type in types.items():
        vocabulary.note_slot(Slot(slot, slot_type))
    if not utterances:
        collector.tell("an intent has no sample utterances", name)
    else:
        collector.describe(name, string_at(intent, "description", ""))
    for line, template in utterances:
        with collector.row(line):
            vocabulary.add_sentence(split_braces(template, types), name)
