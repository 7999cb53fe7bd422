"""The formats of Rasa 1: Markdown with headings such as `## intent:name`, and JSON under `rasa_nlu_data`."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.examples import shown
from dietlite.formats.inline import parse_inline
from dietlite.formats.json_nodes import Object, line_of, list_at
from dietlite.formats.rows.row import read_row

_COMMENT = re.compile(r"<!--.*?(?:(?P<closed>-->)|\Z)", re.DOTALL)
_SECTION = re.compile(r"##\s*(?P<kind>intent|synonym|regex|lookup)\s*:\s*(?P<name>\S.*)", re.IGNORECASE)
_BULLETS = ("-", "*", "+")


def looks_like_markdown(text: str) -> bool:
    """Tells whether Markdown has one of Rasa's headings."""
    return any(_SECTION.match(line.strip()) for line in text.split("\n"))


def read_markdown(path: Path, collector: Collector) -> None:
    """Reads the list items under `## intent:name`, `## synonym:value`, `## regex:name` and `## lookup:name`."""
    text = _COMMENT.sub(_without_comment, collector.text(path))
    section = None
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("##"):
            section = _SECTION.fullmatch(line)
            if section is None:
                with collector.line(number):
                    raise DataError(f"expected '## intent:NAME' (or synonym, regex, lookup), found {shown(line)}")
        elif line and not line.startswith("# "):
            with collector.row(number):
                _read_line(line, section, path, collector)


def _without_comment(comment: re.Match[str]) -> str:
    """Replaces a comment by its line ends, so that the lines keep their numbers."""
    if not comment["closed"]:
        return comment[0]
    return "\n" * comment[0].count("\n")


def _read_line(line: str, section: re.Match[str] | None, path: Path, collector: Collector) -> None:
    if section is None:
        raise DataError(f"expected '- an example' under '## intent:NAME', found {shown(line)}")
    kind = section["kind"].lower()
    if kind != "intent":
        _read_entry(kind, section["name"], line, path, collector)
    elif line.startswith(_BULLETS):
        collector.add(parse_inline(line[1:].strip(), section["name"], collector))
    else:
        collector.warn(f"{shown(line)} is skipped, since it does not begin with a dash, '- '")


def _read_entry(kind: str, name: str, line: str, path: Path, collector: Collector) -> None:
    """Reads a synonym, regex or lookup entry. A fault is only a warning, so that the examples can still be used."""
    try:
        if line.startswith(_BULLETS):
            collector.add_to_list(kind, name, line[1:].strip())
        elif kind == "lookup":
            read_lookup_file(name, line, path, collector)
        else:
            raise DataError(f"expected '- an entry', found {shown(line)}")
    except DataError as error:
        collector.warn(f"not used: {error}")


class _List(NamedTuple):
    kind: str
    name_key: str
    entries_key: str


_LISTS = {
    "entity_synonyms": _List("synonym", "value", "synonyms"),
    "regex_features": _List("regex", "name", "pattern"),
    "lookup_tables": _List("lookup", "name", "elements"),
}


def read_rasa_json(data: Object, path: Path, collector: Collector) -> None:
    """Reads what stands under `rasa_nlu_data` in the file at `path`."""
    for key in data:
        if key in _LISTS:
            for row in list_at(data, key):
                with collector.row(line_of(row, data)):
                    _read_list(row, _LISTS[key], path, collector)
        elif key.endswith("_examples"):  # the oldest files have intent_examples
            _read_examples(list_at(data, key), collector)
        elif data[key]:
            with collector.line(line_of(data)):
                raise DataError(f"expected common_examples, {', '.join(_LISTS)}; found {key!r}")


def _read_examples(rows: list[Any], collector: Collector) -> None:
    first = len(collector.corpus.records)
    for row in rows:
        with collector.row(line_of(row, rows)):
            read_row(row, collector)
    for record in collector.corpus.records[first:]:
        collector.add_retrieval_intent(record.example.intent or "")


def _read_list(row: Any, keys: _List, path: Path, collector: Collector) -> None:
    fields = row if isinstance(row, dict) else {}
    name = fields.get(keys.name_key)
    given = fields.get(keys.entries_key)
    entries = given if isinstance(given, list) else [given]
    if not all(type(text) in (str, int, float) for text in (name, *entries)):
        raise DataError(f'expected a {keys.kind} with "{keys.name_key}" and "{keys.entries_key}", found {shown(row)}')
    if keys.kind == "lookup" and isinstance(given, str):
        read_lookup_file(str(name), given, path, collector)
        return
    for entry in entries:
        collector.add_to_list(keys.kind, str(name), str(entry))


def read_lookup_file(name: str, written: str, beside: Path, collector: Collector) -> None:
    """Reads a phrase from each line. Rasa counts the path from the project's root, so folders above are tried too."""
    relative = written.replace("\\", "/").replace("\0", "")
    candidates = (Path(os.path.realpath(folder / relative)) for folder in beside.absolute().parents)
    # The phrases go into the model, so a file from someone else must not pull in whatever it likes.
    root = collector.root.resolve()
    inside = (path for path in candidates if path.is_relative_to(root) and "/." not in f"/{path.relative_to(root)}")
    path = next(filter(os.path.isfile, inside), None)
    if path is None:
        advice = "If it is in a folder above, name that folder"
        collector.warn(f"the lookup {name} is not used: there is no file {written[:80]!r} in the project. {advice}")
        return
    with collector.file(path):
        for phrase in filter(None, map(str.strip, collector.lines(path))):
            collector.add_to_list("lookup", name, phrase)
