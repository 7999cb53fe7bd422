"""An agent of Dialogflow CX that is exported as a JSON package, and intents as the API of CX or ES gives them."""

from pathlib import Path
from typing import Any

from dietlite.formats.collector import Collector
from dietlite.formats.json_nodes import Object, as_objects, line_of, load_object, objects_at, string_at
from dietlite.formats.services.dialogflow import is_ignored, read_entry, to_pieces, vocabulary_for
from dietlite.formats.services.vocabulary import Piece, Vocabulary

_PHRASES = "intents/*/trainingPhrases/[!.]*.json"  # a file for each language


def is_agent(folder: Path) -> bool:
    """Tells whether a folder is an agent."""
    return any(folder.glob(_PHRASES))


def read_agent(folder: Path, collector: Collector) -> None:
    """Reads the phrases of all the agent's languages, and its entity types."""
    vocabulary = vocabulary_for({path.stem for path in folder.glob(_PHRASES)}, collector)
    for path in sorted(folder.glob("entityTypes/*/entities/[!.]*.json")):
        with collector.file(path):
            settings = _settings(path.parents[1], collector)
            name, is_regex = string_at(settings, "displayName"), settings.get("kind") == "KIND_REGEXP"
            for entry in objects_at(load_object(path, collector), "entities"):
                read_entry(name, entry, is_regex, vocabulary, collector)
    for own in sorted(folder.glob("intents/[!.]*/")):
        intent = _settings(own, collector)
        for path in sorted(own.glob("trainingPhrases/[!.]*.json")) or [own]:
            with collector.file(path):
                _read_intent(intent | (load_object(path, collector) if path != own else {}), vocabulary, collector)
    vocabulary.finish()


def is_api_reply(document: Any) -> bool:
    """Tells whether a JSON document has one intent or several, as the API gives them."""
    return any(isinstance(one, dict) and {"displayName", "trainingPhrases"} <= set(one) for one in _listed(document))


def read_api_reply(document: Any, collector: Collector) -> None:
    """Reads the intents' phrases."""
    vocabulary = Vocabulary(collector)
    for intent in as_objects(_listed(document)):
        with collector.line(line_of(intent)):
            _read_intent(intent, vocabulary, collector)
    vocabulary.finish()


def _listed(document: Any) -> list[Any]:
    intents = document.get("intents", document) if isinstance(document, dict) else document
    return intents if isinstance(intents, list) else [intents]


def _settings(folder: Path, collector: Collector) -> Object:
    """Returns the object in an intent's or entity type's own file. Its folder's name has some characters escaped."""
    settings = {"displayName": folder.name}
    for path in sorted(folder.glob("[!.]*.json")):
        with collector.file(path):
            settings |= load_object(path, collector)
    return settings


def _read_intent(intent: Object, vocabulary: Vocabulary, collector: Collector) -> None:
    """Reads one intent. A phrase's part names a parameter in CX, and has its own type and alias in ES."""
    types = {string_at(one, "id", ""): one.get("entityType") for one in objects_at(intent, "parameters")}

    def pieces(phrase: Object) -> list[Piece]:
        parts = []
        for part in objects_at(phrase, "parts"):
            parameter = string_at(part, "parameterId", "")
            entity_type = types.get(parameter) if parameter else part.get("entityType")
            parts.append((part, entity_type, parameter or part.get("alias")))
        return to_pieces(parts, phrase.get("type") == "TEMPLATE")

    name = string_at(intent, "displayName")
    if not is_ignored(intent, name, collector):
        phrases, description = objects_at(intent, "trainingPhrases"), string_at(intent, "description", "")
        vocabulary.add_intent(name, phrases, pieces, description, is_fallback=bool(intent.get("isFallback")))
