"""Rasa's Markdown: examples as list items under `## intent:name`."""

import re
from pathlib import Path

from dietlite.data.readers.inline import parse_inline
from dietlite.data.readers.source import Collector, read_lines
from dietlite.errors import DataError
from dietlite.schema import Example

_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_SECTION = re.compile(r"##\s*(?P<kind>intent|synonym|regex|lookup)\s*:\s*(?P<name>\S.*)", re.IGNORECASE)


def read_markdown(path: Path) -> list[Example]:
    """Synonym, regex and lookup sections hold no examples, and are passed over."""
    text = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), "\n".join(read_lines(path)))
    section = None
    collected = Collector(path)
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        with collected.line(number):
            if line.startswith("##"):
                section = _SECTION.fullmatch(line)
                if not section:
                    raise DataError(f"expected '## intent:NAME' (or synonym, regex, lookup), found {line!r}")
            elif not line or line.startswith("# ") or (section and section["kind"].lower() != "intent"):
                continue
            elif section and line[0] in "-*+":
                collected.add(parse_inline(line[1:].strip(), section["name"]))
            else:
                raise DataError(f"expected '- an example' under '## intent:NAME', found {line!r}")
    return collected.examples()
