"""YAML as a tree that knows its lines. Scalars stay text, so `intent: no` and `intent: 007` are names."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from dietlite.formats.collector import Collector, LineError
from dietlite.limits import ALIASED_CHARACTERS, NESTING

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# The library reads YAML 1.1, where these end a line. In 1.2 they are text, so they pass it as noncharacters.
_BREAKS = "\x85\u2028\u2029"
_STAND_INS = "\ufdd0\ufdd1\ufdd2"
_NULLS = ("", "~", "null", "Null", "NULL")
_LITERAL = re.compile(r"true|false|-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")


def parse_documents(text: str) -> list[Node]:
    """Returns the tree of each document that is not empty. Raises `LineError` if the text is not YAML."""
    text = text.translate(str.maketrans(_BREAKS, _STAND_INS))
    try:
        _check_limits(text)
        return [node for node in yaml.compose_all(text, _LOADER) if not is_null(node)]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if "nesting" in str(error.problem):  # the library looks ahead, and has a limit of its own
            raise _too_deep(line) from error
        advice = "Indent with spaces, not tabs, and give 'examples: |' its bar"
        if ":\xa0" in text or "\n\xa0" in text:
            advice = "The file has no-break spaces, as a web page does. Replace them with plain ones"
        raise LineError(line, f"this is not YAML: {error.problem}. {advice}") from error
    except yaml.YAMLError as error:
        control = yaml.reader.Reader.NON_PRINTABLE.search(text)
        line = text.count("\n", 0, control.start() if control else 0) + 1
        raise LineError(line, "YAML cannot hold the control character in this line. Delete it") from error


def _check_limits(text: str) -> None:
    """Checks nesting and size before the tree is built, which recurses. An alias counts as all that it stands for."""
    sizes: dict[str, int] = {}
    opened: list[tuple[str | None, int]] = []  # each open collection's anchor, and the total when it began
    total = 0
    aliased = 0
    for event in yaml.parse(text, _LOADER):
        line = event.start_mark.line + 1 if event.start_mark else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor or ""] = total - start
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor or ""] = len(event.value) + 1
            total += len(event.value) + 1
        elif isinstance(event, yaml.AliasEvent):
            if not event.anchor or event.anchor not in sizes:
                raise LineError(line, f"the alias *{event.anchor} has no finished anchor before it")
            total += sizes[event.anchor]
            aliased += sizes[event.anchor]
        if len(opened) > NESTING:
            raise _too_deep(line)
        if aliased > ALIASED_CHARACTERS:
            raise LineError(line, f"the aliases stand for more than the limit of {ALIASED_CHARACTERS:,} characters")


def line_of(node: Node) -> int:
    """Returns the line on which a node begins, counted from 1."""
    return node.start_mark.line + 1


def is_null(node: Node) -> bool:
    """Tells whether a node is empty, or an unquoted null."""
    return isinstance(node, ScalarNode) and not node.style and node.value in _NULLS


def text_of(node: Node, expected: str = "text") -> str:
    """Returns a scalar's text. Any other node is an error that says what was `expected`."""
    if not isinstance(node, ScalarNode):
        raise _unexpected(node, expected)
    return node.value.translate(str.maketrans(_STAND_INS, _BREAKS))


def sentence_of(node: Node, lines: Sequence[str], collector: Collector, expected: str) -> str:
    """Returns a scalar that is an example. YAML ends it at ` #`, which in `order #5` nobody meant as a comment."""
    text = text_of(node, expected)
    end = node.end_mark
    rest = lines[end.line][end.column :] if end.line < len(lines) and not getattr(node, "style", None) else ""
    if re.match(r"\s*#\w", rest):
        collector.tell("a # is kept as text, though YAML would begin a comment there. Quote the example to be sure")
        return (text + rest).strip()
    if rest.lstrip().startswith("#"):
        collector.tell("what follows # is a comment. If it belongs to the example, quote that", repr(rest.strip()[:60]))
    return text.strip()


def items_of(node: Node, expected: str = "a list") -> list[Node]:
    """Returns a list's items. A null is an empty list."""
    if not (isinstance(node, SequenceNode) or is_null(node)):
        raise _unexpected(node, expected)
    return node.value or []


def fields_of(node: Node, expected: str = "keys with values") -> dict[str, Node]:
    """Returns a mapping's values by key, with those that `<<` merges in. A key that is there twice is an error."""
    own: dict[str, Node] = {}
    merged: dict[str, Node] = {}
    for key, value in pairs_of(node, expected):
        if key.value == "<<" and isinstance(value, MappingNode):
            merged = fields_of(value) | merged
        elif own.setdefault(text_of(key), value) is not value:
            raise LineError(line_of(key), f"{key.value!r} is here twice. Is the '- ' before a new item missing?")
    return merged | own


def pairs_of(node: Node, expected: str) -> Iterator[tuple[Node, Node]]:
    """Yields a mapping's keys and values, also where a key recurs."""
    if not (isinstance(node, MappingNode) or is_null(node)):
        raise _unexpected(node, expected)
    yield from node.value or []


def value_of(node: Node, depth: int = 0) -> Any:
    """Returns a node as JSON would have it. What stands under the key `text` stays text."""
    if depth > NESTING:  # through aliases
        raise _too_deep(line_of(node))
    if isinstance(node, SequenceNode):
        return [value_of(item, depth + 1) for item in node.value]
    if isinstance(node, MappingNode):
        values = {}
        for key, value in fields_of(node).items():
            is_text = key == "text" and isinstance(value, ScalarNode)
            values[key] = text_of(value) if is_text else value_of(value, depth + 1)
        return values
    if is_null(node):
        return None
    text = text_of(node)
    if not getattr(node, "style", None) and _LITERAL.fullmatch(text.lower()):
        return json.loads(text.lower())
    return text


def _too_deep(line: int) -> LineError:
    return LineError(line, f"the YAML is nested deeper than the limit of {NESTING} levels")


def _unexpected(node: Node, expected: str) -> LineError:
    collection = "keys with values" if isinstance(node, MappingNode) else "a list"
    found = repr(node.value[:60]) if isinstance(node, ScalarNode) else collection
    return LineError(line_of(node), f"expected {expected}, found {found}")
