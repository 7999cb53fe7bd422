"""An exported bot of Amazon Lex: one JSON document in V1, and a tree of files in V2."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dietlite.formats.collector import Collector
from dietlite.formats.json_nodes import (
    Object,
    line_of,
    list_at,
    load_object,
    object_at,
    objects_at,
    string_at,
    strings_at,
)
from dietlite.formats.services.vocabulary import Piece, Slot, Vocabulary, split_braces

_PART_KEYS = {"sampleUtterances", "enumerationValues", "slotTypeConfigurations"}
_DIALOG = "Lex's prompts, and the sample answers to them, have no counterpart"


def is_v1_export(document: Any) -> bool:
    """Tells whether a JSON document is a bot, intent or slot type of V1, exported or as its API gives it."""
    resource = document.get("resource") if isinstance(document, dict) else None
    return is_v1_part(document) or (isinstance(resource, dict) and "intents" in resource)


def is_v1_part(document: Any) -> bool:
    """Tells whether a JSON document is a single intent or slot type, which needs the files of the others."""
    resource = document.get("resource", document) if isinstance(document, dict) else None
    return isinstance(resource, dict) and not _PART_KEYS.isdisjoint(resource)


def read_v1_export(document: Object, collector: Collector) -> None:
    """Reads the sample utterances, filled from the slot types."""
    _read_v1({collector.place.file: object_at(document, "resource") or document}, collector)


def read_v1_parts(paths: Sequence[Path], collector: Collector) -> None:
    """Reads files together, since the slot types of one fill the utterances of another."""
    resources = {}
    for path in paths:
        with collector.file(path):
            document = load_object(path, collector)
            resources[str(path)] = object_at(document, "resource") or document
    _read_v1(resources, collector)


def _read_v1(resources: dict[str, Object], collector: Collector) -> None:
    locales = [str(resource["locale"]) for resource in resources.values() if "locale" in resource]
    vocabulary = Vocabulary(collector, *locales[:1])
    for file, resource in resources.items():
        with collector.file(file):
            for slot_type in [resource, *objects_at(resource, "slotTypes")]:
                _read_v1_slot_type(slot_type, vocabulary)
    for file, resource in resources.items():
        with collector.file(file):
            for intent in [resource] if "sampleUtterances" in resource else objects_at(resource, "intents"):
                slots = objects_at(intent, "slots")
                types = {string_at(slot, "name"): string_at(slot, "slotType") for slot in slots}
                if any(slot.get("valueElicitationPrompt") or slot.get("sampleUtterances") for slot in slots):
                    collector.tell(_DIALOG)
                with collector.line(line_of(intent)):
                    read_intent(intent, list_at(intent, "sampleUtterances"), types, vocabulary)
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
            read_intent(intent, objects_at(intent, "sampleUtterances"), types, vocabulary)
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


def read_intent(intent: Object, samples: list[Any], types: dict[str, str], vocabulary: Vocabulary) -> None:
    """Reads an intent of Lex or Alexa. `types` has the type of each of its slots."""
    for slot, slot_type in types.items():
        vocabulary.note_slot(Slot(slot, slot_type))

    def pieces(sample: Any) -> list[Piece]:
        return split_braces(sample.get("utterance") if isinstance(sample, dict) else sample, types)

    name = string_at(intent, "name")
    is_fallback = "AMAZON.FallbackIntent" in (name, intent.get("parentIntentSignature"))
    vocabulary.add_intent(name, samples, pieces, string_at(intent, "description", ""), is_fallback)
