"""An exported agent of Dialogflow ES: `intents/NAME.json`, `intents/NAME_usersays_LANGUAGE.json` and `entities/`."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.decoding import preview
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
from dietlite.formats.services.vocabulary import Piece, Slot, Vocabulary, split_at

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
    languages = {_language_of(path) for paths in intents.values() for path in paths}
    vocabulary = vocabulary_for(set(filter(None, languages)), collector)
    for name, paths in _by_name(folder / "entities").items():
        _read_entity(folder / "entities" / f"{name}.json", paths, vocabulary, collector)
    for name, paths in intents.items():
        _read_intent(paths[0].with_name(f"{name}.json"), paths, vocabulary, collector)
    vocabulary.finish()


def vocabulary_for(languages: set[str], collector: Collector) -> Vocabulary:
    """Returns the vocabulary of an agent that has phrases in these languages."""
    if len(languages) > 1:
        collector.tell(f"the phrases of all the agent's languages are read: {', '.join(sorted(languages))}")
    return Vocabulary(collector, "en" if {language[:2] for language in languages} == {"en"} else "")


def is_intent(document: Any) -> bool:
    """Tells whether a JSON document is one intent, as the console downloads it."""
    return isinstance(document, dict) and "userSays" in document


def read_intent(intent: Object, collector: Collector) -> None:
    """Reads one intent's phrases."""
    name = string_at(intent, "name")
    if not is_ignored(intent, name, collector):
        phrases = objects_at(intent, "userSays")
        Vocabulary(collector).add_intent(name, phrases, _pieces, is_fallback=bool(intent.get("fallbackIntent")))


def is_ignored(intent: Object, name: str, collector: Collector) -> bool:
    """Tells whether an intent is switched off, and warns of that."""
    if is_off := string_at(intent, "priority", "").startswith("-"):
        collector.warn(f"the intent {name} is left out, since its priority is Ignore")
    return is_off


def is_file_of_phrases(path: Path) -> bool:
    """Tells whether a file is named as an intent's phrases are."""
    return "_usersays" in path.stem and _COMPANION.fullmatch(path.stem) is not None


def read_file_of_phrases(path: Path, collector: Collector) -> None:
    """Reads one intent's phrases, without the rest of its agent."""
    own = path.with_name(f"{path.stem.rpartition('_usersays')[0]}.json")
    _read_intent(own, [path], Vocabulary(collector, _language_of(path) or ""), collector)


def _by_name(folder: Path) -> dict[str, list[Path]]:
    """Groups each intent's or entity's own file with its companions, which are lists of phrases or entries."""
    groups = defaultdict(list)
    for path in sorted(folder.glob("[!.]*.json")):
        companion = _COMPANION.fullmatch(path.stem)
        is_own = not companion or _is_object(path)  # an intent may be called show_entries
        groups[companion["name"] if companion and not is_own else path.stem].append(path)
    return groups


def _is_object(path: Path) -> bool:
    with suppress(DataError):  # it comes again when the file is read
        return preview(path).lstrip().startswith("{")
    return False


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
                    read_entry(entity["name"], entry, bool(entity.get("isRegexp")), vocabulary, collector)


def read_entry(name: str, entry: Object, is_regex: bool, vocabulary: Vocabulary, collector: Collector) -> None:
    """Reads one value of an entity type, with its synonyms. It serves Dialogflow CX too."""
    with collector.row(line_of(entry)):
        value = string_at(entry, "value")
        if is_regex:
            vocabulary.add_regex(name, value)
        elif re.search(r"(^|\s)@\w", value):
            collector.tell("a composite entity's entries have no counterpart", name)
        else:
            vocabulary.add_value(name, value, strings_at(entry, "synonyms"))


def _read_intent(own: Path, paths: list[Path], vocabulary: Vocabulary, collector: Collector) -> None:
    with collector.file(own):
        intent = _settings(own, collector)
        if is_ignored(intent, intent["name"], collector):
            return
        if any(intent.get(key) for key in ("contexts", "events", "responses")):
            collector.tell("Dialogflow's responses, contexts and events have no counterpart")
        for path in paths:
            with collector.file(path):
                phrases = objects_at(intent, "userSays") if path == own else _load_list(path, collector)
                if phrases or len(paths) == 1:
                    vocabulary.add_intent(
                        intent["name"], phrases, _pieces, is_fallback=bool(intent.get("fallbackIntent"))
                    )


def _load_list(path: Path, collector: Collector) -> list[Object]:
    return as_objects(parse_json(collector.text(path)))


def _pieces(phrase: Object) -> list[Piece]:
    chunks = objects_at(phrase, "data")
    return to_pieces([(chunk, chunk.get("meta"), chunk.get("alias")) for chunk in chunks], phrase.get("isTemplate"))


def to_pieces(parts: list[tuple[Object, Any, Any]], is_template: Any) -> list[Piece]:
    """Takes each part of a phrase with its entity type and its parameter's name, which may be missing."""
    if is_template:
        template = "".join(string_at(part, "text", "") for part, _, _ in parts)
        return split_at(_REFERENCE, template, lambda match: Slot(match[2] or match[1], match[1]))
    pieces: list[Piece] = []
    for part, given_type, alias in parts:
        text = string_at(part, "text", "")
        entity_type = str(given_type or "").rpartition("/")[2].removeprefix("@")  # the API gives a whole path
        name = str(alias or entity_type)
        pieces.append(Slot(name, entity_type or name, text) if name and entity_type != "sys.ignore" else text)
    return pieces
