"""An exported app of Microsoft's LUIS, or a project of its successor CLU, in JSON."""

import re
from typing import Any

from dietlite.formats.collector import Collector
from dietlite.formats.examples import PART_NAMES, check_length, make_example
from dietlite.formats.json_nodes import Object, line_of, object_at, objects_at, string_at, strings_at
from dietlite.formats.rows.mentions import parse_mentions
from dietlite.formats.rows.offsets import place_mentions
from dietlite.formats.rows.row import read_row
from dietlite.formats.services.vocabulary import Slot, Vocabulary, out_of_scope, split_at
from dietlite.schema import Example

# In a pattern: `[optional words]` and `(these|those)`. A backslash makes a bracket text.
_GROUP = re.compile(r"(?<!\\)[\[(]([^\[\]()]*)(?<!\\)[\])]")
_ESCAPE = re.compile(r"\\(?![{}])")  # those of braces are for later
_ENTITY = re.compile(r"\{(?P<name>[^{}:]+)(?::+(?P<role>[^{}:]+))?\}")
_NONE = "None"  # the intent that every app has for what is out of scope


def is_app(document: Any) -> bool:
    """Tells whether a JSON document is a LUIS app."""
    return isinstance(document, dict) and "luis_schema_version" in document


def read_app(app: Object, collector: Collector) -> None:
    """Reads the utterances, the patterns, and the lists and regexes of any schema from 2 to 7."""
    vocabulary = Vocabulary(collector, string_at(app, "culture", "en"))
    _read_lists(app, vocabulary, collector)
    for utterance in objects_at(app, "utterances"):
        with collector.row(line_of(utterance)):
            example = _example(utterance, True, collector)
            for span in example.entities:
                vocabulary.note_slot(Slot(span.entity, span.entity, span.value))
            collector.add(example)
    for pattern in objects_at(app, "patterns"):
        with collector.row(line_of(pattern)):
            intent = intent_of(string_at(pattern, "intent"), collector)
            for template in variants(string_at(pattern, "pattern")):
                vocabulary.add_sentence(split_at(_ENTITY, template, _to_slot), intent)
    vocabulary.finish()


def is_list_with_none(document: Any) -> bool:
    """Tells whether a JSON document is a list of utterances of LUIS or CLU in which some have the intent None."""
    rows = document if isinstance(document, list) else []
    return any(_is_none(row) and not row.keys().isdisjoint({"entities", "entityLabels", "language"}) for row in rows)


def read_list_with_none(rows: list[Any], collector: Collector) -> None:
    """Reads the utterances, which are plain rows but for that intent."""
    for row in rows:
        with collector.row(line_of(row, rows)):
            if _is_none(row):
                row["intent" if "intent" in row else "intentName"] = intent_of(_NONE, collector)
            read_row(row, collector)


def _is_none(row: Any) -> bool:
    return isinstance(row, dict) and row.get("intent", row.get("intentName")) == _NONE


def intent_of(name: str, collector: Collector) -> str:
    """Returns dietlite's name for an intent."""
    return out_of_scope(name, collector) if name == _NONE else name


def _example(utterance: Object, in_utf16: bool, collector: Collector) -> Example:
    text = string_at(utterance, "text")
    mentions = parse_mentions(objects_at(utterance, "entities"), collector)
    spans = place_mentions(text, [mention._replace(in_utf16=in_utf16) for mention in mentions], collector)
    return make_example(text, intent_of(string_at(utterance, "intent", ""), collector), spans)


def _to_slot(match: re.Match[str]) -> Slot:
    return Slot(match["name"].strip(), match["name"].strip(), role=match["role"])


def _read_lists(app: Object, vocabulary: Vocabulary, collector: Collector) -> None:
    for entity in objects_at(app, "closedLists"):
        for entry in objects_at(entity, "subLists"):
            value = string_at(entry, "canonicalForm")
            vocabulary.add_value(string_at(entity, "name"), value, strings_at(entry, "list"))
    for entity in objects_at(app, "regex_entities"):
        with collector.row(line_of(entity)):
            vocabulary.add_regex(string_at(entity, "name"), string_at(entity, "regexPattern"))
    for feature in _active(objects_at(app, "regex_features")):
        with collector.row(line_of(feature)):
            vocabulary.add_regex(string_at(feature, "name"), string_at(feature, "pattern"))
    for feature in _active(objects_at(app, "phraselists") + objects_at(app, "model_features")):
        for phrase in filter(None, map(str.strip, string_at(feature, "words").split(","))):
            collector.add_to_list("lookup", string_at(feature, "name"), phrase)

    prebuilt = [string_at(entity, "name") for entity in objects_at(app, "prebuiltEntities")]
    if prebuilt := prebuilt + strings_at(app, "bing_entities"):
        collector.tell("LUIS's prebuilt entities are learnt only where examples mark them", ", ".join(prebuilt))


def _active(features: list[Object]) -> list[Object]:
    return [feature for feature in features if feature.get("activated", True)]


def variants(pattern: str) -> list[str]:
    """Returns a pattern with its optional parts and first choices, and without them and with its last choices."""
    check_length(pattern)
    variants = []
    for choose in (_longest_form, _shortest_form):
        template = pattern
        for _ in range(3):  # LUIS nests groups this deep
            template = _GROUP.sub(choose, template)
        variants.append(" ".join(_ESCAPE.sub("", template).strip().strip("^").split()))
    return list(filter(None, dict.fromkeys(variants)))


def _longest_form(group: re.Match[str]) -> str:
    return group[1].split("|")[0]


def _shortest_form(group: re.Match[str]) -> str:
    return "" if group[0].startswith("[") else group[1].split("|")[-1]


def is_clu_project(document: Any) -> bool:
    """Tells whether a JSON document is a CLU project."""
    return (
        isinstance(document, dict) and isinstance(document.get("assets"), dict) and "utterances" in document["assets"]
    )


def read_clu_project(project: Object, collector: Collector) -> None:
    """Reads the utterances, each for the split that it names, and the entities' lists and regexes."""
    assets = object_at(project, "assets")
    in_utf16 = project.get("stringIndexType", "Utf16CodeUnit") == "Utf16CodeUnit"
    vocabulary = Vocabulary(collector)
    for entity in objects_at(assets, "entities"):
        with collector.line(line_of(entity)):
            _read_entity(entity, vocabulary, collector)
    for utterance in objects_at(assets, "utterances"):
        with collector.row(line_of(utterance)):
            example = _example(utterance, in_utf16, collector)
            collector.add(example, PART_NAMES.get(string_at(utterance, "dataset", "").lower()))
    vocabulary.finish()


def _read_entity(entity: Object, vocabulary: Vocabulary, collector: Collector) -> None:
    name = string_at(entity, "category")
    for entry in objects_at(object_at(entity, "list"), "sublists"):
        value = string_at(entry, "listKey")
        vocabulary.add_value(name, value)
        for language in objects_at(entry, "synonyms"):
            vocabulary.add_value(name, value, strings_at(language, "values"))
    for expression in objects_at(object_at(entity, "regex"), "expressions"):
        vocabulary.add_regex(name, string_at(expression, "regexPattern"))
    if entity.get("prebuilts"):
        collector.tell("CLU's prebuilt components are learnt only where examples mark them", name)
