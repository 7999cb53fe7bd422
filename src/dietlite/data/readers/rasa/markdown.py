"""Rasa's Markdown: list items under `## intent:name`, `## synonym:value`, `## regex:name` and `## lookup:name`."""

import re
from pathlib import Path

from dietlite.data.readers.collector import Collector
from dietlite.data.readers.examples import shown
from dietlite.data.readers.inline import parse_inline
from dietlite.data.readers.rasa.lookups import read_lookup_file
from dietlite.errors import DataError

_COMMENT = re.compile(r"<!--.*?(?:(?P<closed>-->)|\Z)", re.DOTALL)
_SECTION = re.compile(r"##\s*(?P<kind>intent|synonym|regex|lookup)\s*:\s*(?P<name>\S.*)", re.IGNORECASE)


def looks_like_markdown(text: str) -> bool:
    return any(_SECTION.match(line.strip()) for line in text.split("\n"))


def read_markdown(path: Path, collector: Collector) -> None:
    text = _COMMENT.sub(_without_comment, collector.text(path))
    section = None
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("##"):
            with collector.line(number):
                if not (section := _SECTION.fullmatch(line)):
                    raise DataError(f"expected '## intent:NAME' (or synonym, regex, lookup), found {shown(line)}")
        elif line and not line.startswith("# "):
            with collector.row(number):
                if section and section["kind"].lower() != "intent":
                    _read_entry(section["kind"].lower(), section["name"], line, path, collector)
                elif section and line[0] in "-*+":
                    collector.add(parse_inline(line[1:].strip(), section["name"], collector))
                else:
                    raise DataError(f"expected '- an example' under '## intent:NAME', found {shown(line)}")


def _without_comment(comment: re.Match[str]) -> str:
    """Its line ends stay, so that the lines keep their numbers."""
    return "\n" * comment[0].count("\n") if comment["closed"] else comment[0]


def _read_entry(kind: str, name: str, line: str, path: Path, collector: Collector) -> None:
    """A fault here is only a warning, so that the file's examples can be used all the same."""
    try:
        if line[0] in "-*+":
            collector.add_to_list(kind, name, line[1:].strip())
        elif kind == "lookup":
            read_lookup_file(name, line, path, collector)
        else:
            raise DataError(f"expected '- an entry', found {shown(line)}")
    except DataError as error:
        collector.warn(f"not used: {error}")
