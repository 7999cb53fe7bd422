"""Rasa's YAML: a file's `nlu`, and a domain's `responses` and `intents`. Stories, rules and the rest are not read."""

import re
from pathlib import Path

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from dietlite.errors import DataError
from dietlite.formats.collector import Collector, LineError
from dietlite.formats.examples import shown
from dietlite.formats.inline import parse_inline
from dietlite.formats.yaml_nodes import (
    fields_of,
    is_null,
    items_of,
    line_of,
    pairs_of,
    parse_documents,
    sentence_of,
    text_of,
    value_of,
)

_KINDS = ("intent", "synonym", "regex", "lookup")
_OPENING = re.compile(r"""^[ {]*["']?(nlu|responses)["']? *:|^ *examples *: *\|""", re.MULTILINE)
# A domain lists bare names, some with settings below them. Other tools have `- tag: greet` under the same key.
_DOMAIN_INTENTS = re.compile(r"^intents *:(?:\s|#.*+)*+(?:\[|-[^:\n]++:? *+(?:[{#]|$))", re.MULTILINE)
ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")


def looks_like_yaml(text: str) -> bool:
    """Tells whether YAML has Rasa's examples, responses or list of intents."""
    return bool(_OPENING.search(text) or _DOMAIN_INTENTS.search(text))


def read_yaml(path: Path, collector: Collector) -> None:
    """Reads a file. What Rasa only warns of is only a warning here too."""
    text = collector.text(path)
    reader = _Reader(text, collector)
    for document in parse_documents(text):
        for key, node in pairs_of(document, "the key 'nlu:' at the top"):
            with collector.line(line_of(key)):
                reader.read_section(text_of(key), node)


class _Reader:
    def __init__(self, text: str, collector: Collector) -> None:
        self._lines = text.split("\n")
        self._has_escapes = text.isascii()  # Rasa decodes \u00e9 in a file of pure ASCII, and only there
        self._collector = collector

    def read_section(self, key: str, node: Node) -> None:
        """Reads what stands under one of the keys at the top."""
        if key == "responses":
            self._read_responses(node)
        elif key == "nlu" and "url" not in _keys(node):  # endpoints.yml has an `nlu` too
            for item in items_of(node, "a list of items such as '- intent: greet'"):
                with self._collector.line(line_of(item)):
                    self._read_item(item)
        elif any({"intent", "examples"} <= _keys(item) for item in node.value):
            raise DataError(f"expected examples under 'nlu:', found them under {key!r}")
        elif key == "intents" and isinstance(node, SequenceNode):
            self._read_domain_intents(node)
        elif key != "version":
            self._collector.pass_over(key)

    def _read_responses(self, node: Node) -> None:
        responses = self._collector.corpus.resources.responses
        for name, variants in fields_of(node, "responses by name").items():
            with self._collector.line(line_of(variants)):
                values = [value_of(variant) for variant in items_of(variants, f"a list of '- text: ...' under {name}")]
                found = [value if isinstance(value, dict) else {"text": str(value)} for value in values]
                responses.setdefault(name, []).extend(found)
                self._collector.add_retrieval_intent(name.removeprefix("utter_"))

    def _read_domain_intents(self, node: Node) -> None:
        """Reads a domain's intents. Each is a name, or a name with settings such as `use_entities`."""
        for item in node.value:
            name = item.value[0][0] if _keys(item) else item
            self._collector.corpus.resources.domain_intents.append(text_of(name, "an intent's name").strip())

    def _read_item(self, item: Node) -> None:
        collector = self._collector
        fields = fields_of(item, "an item such as '- intent: greet'")
        kinds = [key for key in fields if key in _KINDS]
        if len(kinds) != 1 or set(fields) - {*kinds, "examples", "metadata"}:
            found = ", ".join(fields) or "nothing"
            if "description" in fields:
                raise DataError("Rasa has no key 'description'. Write 'metadata: {description: ...}'")
            raise DataError(f"expected one of {', '.join(_KINDS)}, and examples; found {found}")
        kind = kinds[0]
        name = text_of(fields[kind], "a name").strip()
        if not name:
            raise DataError(f"this {kind} has no name")
        metadata = fields_of(fields["metadata"]) if _keys(fields.get("metadata")) else {}
        if kind == "intent" and "description" in metadata and not is_null(metadata["description"]):
            collector.describe(name, self._unescaped(text_of(metadata.pop("description"), "a description")))
        if metadata:
            collector.pass_over("metadata")
        if kind == "intent":
            collector.add_retrieval_intent(name)

        entries = self._entries(fields["examples"]) if "examples" in fields else []
        if not entries and name not in collector.corpus.resources.descriptions:
            collector.warn(f"the {kind} {name} has no examples")
        for line, entry in entries:
            with collector.row(line):
                self._read_entry(kind, name, entry)

    def _read_entry(self, kind: str, name: str, entry: str) -> None:
        if kind != "regex":
            entry = self._unescaped(entry)
        if not entry:
            self._collector.warn(f"an empty example of {name} is left out")
        elif kind == "intent":
            self._collector.add(parse_inline(entry, name, self._collector))
        else:
            self._collector.add_to_list(kind, name, entry)

    def _unescaped(self, text: str) -> str:
        return ESCAPE.sub(_unescape, text) if self._has_escapes else text

    def _entries(self, examples: Node) -> list[tuple[int, str]]:
        """Returns each entry with its line, from a block of lines or from a list."""
        if isinstance(examples, ScalarNode) and not is_null(examples):
            return self._block_entries(examples)
        entries = []
        for item in items_of(examples, "'examples: |' and lines that begin with '- '"):
            with self._collector.row(line_of(item)):
                if "text" in _keys(item):
                    fields = fields_of(item)
                    item = fields.pop("text")
                    self._pass_over_fields(fields)
                text = sentence_of(item, self._lines, self._collector, "text (give 'examples: |' its bar)")
                entries.append((line_of(item), text))
        return entries

    def _pass_over_fields(self, fields: dict[str, Node]) -> None:
        for key in fields:
            if key in ("intent", "entities"):
                self._collector.tell(f"an example's {key!r} is not used. Mark entities in its text: [Oslo](city)")
            else:
                self._collector.pass_over(key)

    def _block_entries(self, block: ScalarNode) -> list[tuple[int, str]]:
        lines = text_of(block).split("\n")
        has_bar = block.style == "|"
        if not has_bar and any(" - " in line for line in lines):
            raise LineError(line_of(block), "these examples run together in one line. Write 'examples: |', with a bar")
        entries = []
        for number, line in enumerate(map(str.strip, lines), line_of(block) + has_bar):
            if line.startswith("-"):
                entries.append((number, line[1:].strip()))
            elif line.startswith("#"):
                self._collector.pass_over("comments among examples")
            elif line:
                with self._collector.line(number):
                    self._collector.warn(f"{shown(line)} is skipped, since it does not begin with a dash, '- '")
        return entries


def _keys(node: object) -> set[str]:
    if not isinstance(node, MappingNode):
        return set()
    return {key.value for key, _ in node.value if isinstance(key, ScalarNode)}


def _unescape(escapes: re.Match[str]) -> str:
    return bytes.fromhex(escapes[0].replace("\\u", "")).decode("utf-16-be", "surrogatepass")
