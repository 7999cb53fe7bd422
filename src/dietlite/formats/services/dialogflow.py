"""An exported agent of Dialogflow ES: `intents/NAME.json`, `intents/NAME_usersays_LANGUAGE.json` and `entities/`."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from dietlite.formats.collector import Collector
from dietlite.formats.json_nodes import (
    Object,
    as_objects,
    line_of,
    load_object,
    objects_at,
    parse_json,
    string_at,
    strings_at,
)
from dietlite.formats.services.vocabulary import Piece, Slot, Vocabulary

_COMPANION = re.compile(r"(?P<name>.+)_(?:usersays|entries)(?:_(?P<language>[a-z]{2,3}(?:-\w+)?))?")
_REFERENCE = re.compile(r"@(\w[\w.-]*\w|\w)(?::([\w-]+))?")  # `@type:name`


def is_agent(folder: Path) -> bool:
    """Tells whether a folder is an agent. The oldest exports keep the phrases in each intent's own file."""
    if any(folder.glob("intents/*_usersays*.json")) or any(folder.glob("*_usersays*.json")):
        return True
    return (folder / "agent.json").is_file() and any(folder.glob("intents/*.json"))


def read_agent(folder: Path, collector: Collector) -> None:
    """Reads the phrases of all the agent's languages, and its entities."""
    intents = _by_name(folder / "intents" if (folder / "intents").is_dir() else folder)
    languages: set[str] = set()
    for paths in intents.values():
        languages.update(filter(None, map(_language_of, paths)))
    if len(languages) > 1:
        collector.tell(f"the phrases of all the agent's languages are read: {', '.join(sorted(languages))}")

    vocabulary = Vocabulary(collector, "".join(languages) if len(languages) == 1 else "")
    for name, paths in _by_name(folder / "entities").items():
        _read_entity(folder / "entities" / f"{name}.json", paths, vocabulary, collector)
    for name, paths in intents.items():
        _read_intent(paths[0].with_name(f"{name}.json"), paths, vocabulary, collector)
    vocabulary.finish()


def is_intent(document: Any) -> bool:
    """Tells whether a JSON document is one intent, as the console downloads it."""
    return isinstance(document, dict) and "userSays" in document


def read_intent(intent: Object, collector: Collector) -> None:
    """Reads one intent's phrases."""
    _read_phrases(objects_at(intent, "userSays"), string_at(intent, "name"), Vocabulary(collector), collector)


def is_api_reply(document: Any) -> bool:
    """Tells whether a JSON document has one intent or several, as the API gives them."""
    return any(
        isinstance(intent, dict) and {"displayName", "trainingPhrases"} <= set(intent) for intent in _listed(document)
    )


def read_api_reply(document: Any, collector: Collector) -> None:
    """Reads the intents' phrases. The API has other keys than an export for the same things."""
    vocabulary = Vocabulary(collector)
    for intent in as_objects(_listed(document)):
        if intent.get("trainingPhrases"):
            collector.describe(string_at(intent, "displayName"), string_at(intent, "description", ""))
        for phrase in objects_at(intent, "trainingPhrases"):
            with collector.row(line_of(phrase)):
                chunks = [_as_exported(part) for part in objects_at(phrase, "parts")]
                pieces = _pieces({"data": chunks, "isTemplate": phrase.get("type") == "TEMPLATE"})
                vocabulary.add_sentence(pieces, string_at(intent, "displayName"))


def _listed(document: Any) -> list[Any]:
    intents = document.get("intents", document) if isinstance(document, dict) else document
    return intents if isinstance(intents, list) else [intents]


def _as_exported(part: Object) -> Object:
    alias = part.get("alias") or part.get("parameterId")  # the latter in Dialogflow CX
    return {"text": part.get("text"), "meta": part.get("entityType"), "alias": alias}


def is_file_of_phrases(path: Path) -> bool:
    """Tells whether a file is named as an intent's phrases are."""
    return "_usersays" in path.stem and _COMPANION.fullmatch(path.stem) is not None


def read_file_of_phrases(path: Path, collector: Collector) -> None:
    """Reads one intent's phrases, without the rest of its agent."""
    own = path.with_name(f"{path.stem.rpartition('_usersays')[0]}.json")
    _read_intent(own, [path], Vocabulary(collector, _language_of(path) or ""), collector)


def _by_name(folder: Path) -> dict[str, list[Path]]:
    """Groups each intent's or entity's own file with its companions, which hold the phrases or entries."""
    groups = defaultdict(list)
    for path in sorted(folder.glob("[!.]*.json")):
        companion = _COMPANION.fullmatch(path.stem)
        groups[companion["name"] if companion else path.stem].append(path)
    return groups


def _language_of(path: Path) -> str | None:
    companion = _COMPANION.fullmatch(path.stem)
    return companion["language"] if companion else None


def _settings(path: Path, collector: Collector) -> Object:
    settings = load_object(path, collector) if path.is_file() else {}
    settings["name"] = string_at(settings, "name", path.stem)  # a file's name cannot have every character
    return settings


def _read_entity(own: Path, paths: list[Path], vocabulary: Vocabulary, collector: Collector) -> None:
    with collector.file(own):
        entity = _settings(own, collector)
        for path in paths:
            with collector.file(path):
                entries = objects_at(entity, "entries") if path == own else _load_list(path, collector)
                for entry in entries:
                    with collector.row(line_of(entry)):
                        _read_entry(entity, entry, vocabulary, collector)


def _read_entry(entity: Object, entry: Object, vocabulary: Vocabulary, collector: Collector) -> None:
    value = string_at(entry, "value")
    if entity.get("isRegexp"):
        vocabulary.add_regex(entity["name"], value)
    elif re.search(r"(^|\s)@\w", value):
        collector.tell("a composite entity's entries have no counterpart", entity["name"])
    else:
        vocabulary.add_value(entity["name"], value, strings_at(entry, "synonyms"))


def _read_intent(own: Path, paths: list[Path], vocabulary: Vocabulary, collector: Collector) -> None:
    with collector.file(own):
        intent = _settings(own, collector)
        if string_at(intent, "priority", "").startswith("-"):
            collector.warn(f"the intent {intent['name']} is left out, since its priority is Ignore")
            return
        if any(intent.get(key) for key in ("contexts", "events", "responses")):
            collector.tell("Dialogflow's responses, contexts and events have no counterpart")
        if paths == [own] and not intent.get("userSays"):
            collector.tell("an intent has no training phrases", intent["name"])
        for path in paths:
            with collector.file(path):
                phrases = objects_at(intent, "userSays") if path == own else _load_list(path, collector)
                _read_phrases(phrases, intent["name"], vocabulary, collector)


def _read_phrases(phrases: list[Object], intent: str, vocabulary: Vocabulary, collector: Collector) -> None:
    for phrase in phrases:
        with collector.row(line_of(phrase)):
            vocabulary.add_sentence(_pieces(phrase), intent)


def _load_list(path: Path, collector: Collector) -> list[Object]:
    return as_objects(parse_json(collector.text(path)))


def _pieces(phrase: Object) -> list[Piece]:
    chunks = objects_at(phrase, "data")
    if phrase.get("isTemplate"):
        return _template_pieces("".join(string_at(chunk, "text", "") for chunk in chunks))
    pieces: list[Piece] = []
    for chunk in chunks:
        text = string_at(chunk, "text", "")
        entity_type = string_at(chunk, "meta", "").removeprefix("@")
        name = string_at(chunk, "alias", "") or entity_type
        if name and entity_type != "sys.ignore":
            pieces.append(Slot(name, entity_type or name, text))
        else:
            pieces.append(text)
    return pieces


def _template_pieces(template: str) -> list[Piece]:
    pieces: list[Piece] = []
    position = 0
    for match in _REFERENCE.finditer(template):
        pieces += [template[position : match.start()], Slot(match[2] or match[1], match[1])]
        position = match.end()
    return [*pieces, template[position:]]
