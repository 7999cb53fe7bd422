"""Rasa's YAML: the `nlu` and `responses` of a file. Stories, rules and the rest of a domain are passed over."""

import re
from collections.abc import Iterator
from pathlib import Path

from yaml import MappingNode, Node, ScalarNode

from dietlite.data.readers.collector import Collector, LineError
from dietlite.data.readers.examples import shown
from dietlite.data.readers.inline import parse_inline
from dietlite.data.readers.yaml_nodes import (
    fields_of,
    is_null,
    items_of,
    line_of,
    pairs_of,
    parse_documents,
    text_of,
    value_of,
)
from dietlite.errors import DataError

_KINDS = ("intent", "synonym", "regex", "lookup")
_OPENING = re.compile(r"""^[ {]*["']?(nlu|responses)["']? *:|^ *examples *: *\|""", re.MULTILINE)
ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")


def looks_like_yaml(text: str) -> bool:
    return bool(_OPENING.search(text))


def read_yaml(path: Path, collector: Collector) -> None:
    text = collector.text(path)
    for document in parse_documents(text):
        for key, node in pairs_of(document, "the key 'nlu:' at the top"):
            with collector.line(line_of(key)):
                _read_section(text_of(key), node, text.isascii(), collector)


def _read_section(key: str, node: Node, has_escapes: bool, collector: Collector) -> None:
    if key == "responses":
        _read_responses(node, collector)
    elif key == "nlu" and not _is_endpoint(node):
        for item in items_of(node, "a list of items such as '- intent: greet'"):
            with collector.line(line_of(item)):
                _read_item(item, has_escapes, collector)
    elif any(isinstance(item, MappingNode) and {"intent", "examples"} <= _keys(item) for item in node.value):
        raise DataError(f"expected examples under 'nlu:', found them under {key!r}")
    elif key != "version":
        collector.pass_over(key)


def _keys(node: MappingNode) -> set[str]:
    return {key.value for key, _ in node.value if isinstance(key, ScalarNode)}


def _is_endpoint(node: Node) -> bool:
    return isinstance(node, MappingNode) and "url" in _keys(node)


def _read_responses(node: Node, collector: Collector) -> None:
    for name, variants in fields_of(node, "responses by name").items():
        with collector.line(line_of(variants)):
            values = [value_of(variant) for variant in items_of(variants, f"a list of '- text: ...' under {name}")]
            found = [value if isinstance(value, dict) else {"text": str(value)} for value in values]
            collector.corpus.resources.responses.setdefault(name, []).extend(found)
            collector.add_retrieval_intent(name.removeprefix("utter_"))


def _read_item(item: Node, has_escapes: bool, collector: Collector) -> None:
    fields = fields_of(item, "an item such as '- intent: greet'")
    kinds = [key for key in fields if key in _KINDS]
    if len(kinds) != 1 or "examples" not in fields or set(fields) - {*kinds, "examples", "metadata"}:
        raise DataError(f"expected one of {', '.join(_KINDS)}, and examples; found {', '.join(fields) or 'nothing'}")
    kind, name = kinds[0], text_of(fields[kinds[0]], "a name").strip()
    if not name:
        raise DataError(f"this {kind} has no name")
    if "metadata" in fields:
        collector.pass_over("metadata")
    if kind == "intent":
        collector.add_retrieval_intent(name)
    entries = list(_entries(fields["examples"], collector))
    if not entries:
        collector.warn(f"the {kind} {name} has no examples")
    for line, entry in entries:
        with collector.row(line):
            if has_escapes and kind != "regex":  # as Rasa does in a file of pure ASCII
                entry = ESCAPE.sub(_unescape, entry)
            if kind == "intent":
                collector.add(parse_inline(entry, name, collector))
            else:
                collector.add_to_list(kind, name, entry)


def _unescape(escapes: re.Match[str]) -> str:
    return bytes.fromhex(escapes[0].replace("\\u", "")).decode("utf-16-be", "surrogatepass")


def _entries(examples: Node, collector: Collector) -> Iterator[tuple[int, str]]:
    """Each entry with its line, from a block of lines or from a list."""
    if isinstance(examples, ScalarNode) and not is_null(examples):
        yield from _block_entries(examples, collector)
        return
    for item in items_of(examples, "'examples: |' and lines that begin with '- '"):
        with collector.row(line_of(item)):
            if isinstance(item, MappingNode) and "text" in (fields := fields_of(item)):
                collector.pass_over(*(key for key in fields if key != "text"))
                item = fields["text"]
            yield line_of(item), text_of(item, "text (give 'examples: |' its bar)").strip()


def _block_entries(block: ScalarNode, collector: Collector) -> Iterator[tuple[int, str]]:
    lines = text_of(block).split("\n")
    if block.style != "|" and any(" - " in line for line in lines):
        raise LineError(line_of(block), "these examples run together in one line. Write 'examples: |', with a bar")
    for number, line in enumerate(map(str.strip, lines), line_of(block) + (block.style == "|")):
        with collector.row(number):
            if line.startswith("-"):
                yield number, line[1:].strip()
            elif line.startswith("#"):
                collector.pass_over("comments among examples")
            elif line:
                raise DataError(f"expected a line that begins with '- ', found {shown(line)}")
