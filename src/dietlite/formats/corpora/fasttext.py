"""fastText's lines, which doccano exports too: `__label__greet hello there`."""

import re
from pathlib import Path

from dietlite.formats.collector import Collector
from dietlite.formats.examples import make_example

_LABEL = re.compile(r"(?<!\S)__label__(\S+)[ \t]*")


def looks_like_fasttext(text: str) -> bool:
    """Tells whether one of the first lines begins with a label."""
    return re.search(r"^__label__\S", text[:20_000], re.MULTILINE) is not None


def read_fasttext(path: Path, collector: Collector) -> None:
    """Reads a file. Several labels become one intent, joined by `+`."""
    for number, line in enumerate(collector.lines(path), 1):
        if line.strip():
            with collector.row(number):
                collector.add(make_example(_LABEL.sub("", line).strip(), "+".join(_LABEL.findall(line)), []))
