"""An exported project of Microsoft's conversational language understanding (CLU)."""

from typing import Any

from dietlite.formats.collector import Collector
from dietlite.formats.examples import PART_NAMES, make_example
from dietlite.formats.json_nodes import Object, line_of, object_at, objects_at, string_at, strings_at
from dietlite.formats.rows.mentions import parse_mentions
from dietlite.formats.rows.offsets import place_mentions
from dietlite.formats.services.luis import innermost
from dietlite.formats.services.vocabulary import Vocabulary


def is_project(document: Any) -> bool:
    """Tells whether a JSON document is a CLU project."""
    return (
        isinstance(document, dict) and isinstance(document.get("assets"), dict) and "utterances" in document["assets"]
    )


def read_project(project: Object, collector: Collector) -> None:
    """Reads the utterances, each for the split that it names, and the entities' lists and regexes."""
    assets = object_at(project, "assets")
    in_utf16 = project.get("stringIndexType", "Utf16CodeUnit") == "Utf16CodeUnit"
    vocabulary = Vocabulary(collector)
    for entity in objects_at(assets, "entities"):
        with collector.line(line_of(entity)):
            _read_entity(entity, vocabulary, collector)
    for utterance in objects_at(assets, "utterances"):
        with collector.row(line_of(utterance)):
            text = string_at(utterance, "text")
            mentions = parse_mentions(objects_at(utterance, "entities"), collector)
            spans = place_mentions(text, [mention._replace(in_utf16=in_utf16) for mention in mentions], collector)
            example = make_example(text, string_at(utterance, "intent", ""), innermost(spans, collector))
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
