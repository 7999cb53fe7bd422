"""Rasa's Markdown: list items under `## intent:name`, `## synonym:value`, `## regex:name` and `## lookup:name`."""

import re
from pathlib import Path

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.examples import shown
from dietlite.formats.inline import parse_inline
from dietlite.formats.rasa.lookups import read_lookup_file

_COMMENT = re.compile(r"<!--.*?(?:(?P<closed>-->)|\Z)", re.DOTALL)
_SECTION = re.compile(r"##\s*(?P<kind>intent|synonym|regex|lookup)\s*:\s*(?P<name>\S.*)", re.IGNORECASE)
_BULLETS = ("-", "*", "+")


def looks_like_markdown(text: str) -> bool:
    """Tells whether Markdown has one of Rasa's headings."""
    return any(_SECTION.match(line.strip()) for line in text.split("\n"))


def read_markdown(path: Path, collector: Collector) -> None:
    """Reads a file."""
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
    """Its line ends stay, so that the lines keep their numbers."""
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
    """A fault here is only a warning, so that the file's examples can be used all the same."""
    try:
        if line.startswith(_BULLETS):
            collector.add_to_list(kind, name, line[1:].strip())
        elif kind == "lookup":
            read_lookup_file(name, line, path, collector)
        else:
            raise DataError(f"expected '- an entry', found {shown(line)}")
    except DataError as error:
        collector.warn(f"not used: {error}")
