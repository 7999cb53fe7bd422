"""JSON whose objects and lists know their lines, and checked ways to take things out of it."""

import json
import re
from bisect import bisect_left
from json.decoder import JSONArray, JSONObject  # type: ignore[attr-defined]
from json.scanner import py_make_scanner  # type: ignore[attr-defined]
from pathlib import Path
from typing import Any

from dietlite.errors import DataError
from dietlite.formats.collector import Collector, LineError
from dietlite.formats.examples import shown

Object = dict[str, Any]


class SeveralDocuments(LineError):
    """More follows the first JSON value, as in JSON lines."""


class _Object(dict[str, Any]):
    __slots__ = ("line",)
    line: int


class _List(list[Any]):
    __slots__ = ("line",)
    line: int


def parse_json(text: str) -> Any:
    """Parses a whole file. Raises `DataError` if it is not JSON."""
    try:
        return _decoder(text).decode(text)
    except RecursionError:
        raise DataError("the JSON is nested too deeply") from None
    except json.JSONDecodeError as error:
        kind = SeveralDocuments if error.msg == "Extra data" else LineError
        raise kind(error.lineno, f"this is not JSON: {explain(error)}") from error
    except ValueError as error:
        raise DataError(f"this is not JSON: {error}") from error


def explain(error: json.JSONDecodeError) -> str:
    """Returns the library's message, or the cause if it is one of the slips that people make by hand."""
    before = error.doc[max(error.pos - 200, 0) : error.pos].rstrip()
    after = error.doc[error.pos : error.pos + 2]
    if after.startswith(("//", "/*", "#")):
        return "JSON has no comments. Delete this one"
    if before.endswith(",") and after.startswith(("]", "}")):
        return "JSON has no comma after the last item. Delete it"
    if after.startswith(("'", "“")):
        return 'JSON has its strings in straight double quotes (")'
    return error.msg


def _decoder(text: str) -> json.JSONDecoder:
    """Returns a decoder that records lines. Only the library's Python scanner shows where an object begins."""
    breaks = [match.start() for match in re.finditer("\n", text)]
    known_keys: dict[str, str] = {}  # so that the rows share their keys' strings

    def parse_object(position: tuple[str, int], strict: bool, scan: Any, *_hooks: Any) -> tuple[_Object, int]:
        pairs, end = JSONObject(position, strict, scan, None, list, known_keys)
        found = _Object(pairs)
        found.line = bisect_left(breaks, position[1]) + 1
        if len(found) < len(pairs):
            raise LineError(found.line, "this object has a key twice, so one of the values would be lost")
        return found, end

    def parse_list(position: tuple[str, int], scan: Any) -> tuple[_List, int]:
        items, end = JSONArray(position, scan)
        found = _List(items)
        found.line = bisect_left(breaks, position[1]) + 1
        return found, end

    decoder: Any = json.JSONDecoder()
    decoder.parse_object = parse_object
    decoder.parse_array = parse_list
    decoder.scan_once = py_make_scanner(decoder)
    return decoder


def load_object(path: Path, collector: Collector) -> Object:
    """Parses a file that must hold one object."""
    return as_object(parse_json(collector.text(path)))


def line_of(*nodes: Any) -> int | None:
    """Returns the line of the first of `nodes` that knows its line. A string does not, but the list around it does."""
    return next((node.line for node in nodes if hasattr(node, "line")), None)


def as_object(node: Any) -> Object:
    """Returns `node`, which must be an object."""
    if not isinstance(node, dict):
        raise DataError(f"expected an object, found {shown(node)}")
    return node


def as_objects(node: Any) -> list[Object]:
    """Returns `node`, which must be a list of objects."""
    if not isinstance(node, list) or not all(isinstance(item, dict) for item in node):
        raise DataError(f"expected a list of objects, found {shown(node)}")
    return node


def object_at(node: Object, key: str) -> Object:
    """Returns the object under `key`, or an empty one."""
    found = node.get(key) or {}
    if not isinstance(found, dict):
        raise _unexpected(node, key, "an object")
    return found


def list_at(node: Object, key: str) -> list[Any]:
    """Returns the list under `key`, or an empty one."""
    found = node.get(key) or []
    if not isinstance(found, list):
        raise _unexpected(node, key, "a list")
    return found


def objects_at(node: Object, key: str) -> list[Object]:
    """Returns the list of objects under `key`, or an empty one."""
    found = list_at(node, key)
    if not all(isinstance(item, dict) for item in found):
        raise _unexpected(node, key, "a list of objects")
    return found


def strings_at(node: Object, key: str) -> list[str]:
    """Returns the list of strings under `key`, or an empty one. A number counts as a string."""
    found = list_at(node, key)
    if not all(type(item) in (str, int, float) for item in found):
        raise _unexpected(node, key, "a list of strings")
    return [str(item) for item in found]


def string_at(node: Object, key: str, default: str | None = None) -> str:
    """Returns the string under `key`. Without a default, it must be there."""
    found = node.get(key)
    if found is None and default is not None:
        return default
    if type(found) not in (str, int, float):
        raise _unexpected(node, key, "a string")
    return str(found)


def _unexpected(node: Object, key: str, expected: str) -> DataError:
    message = f'expected {expected} under "{key}", found {shown(node.get(key))}'
    line = line_of(node)
    return LineError(line, message) if line else DataError(message)
