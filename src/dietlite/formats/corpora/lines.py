"""Formats with an example on each line: ATIS's and SNIPS's parallel files, and fastText's."""

import re
from pathlib import Path

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.examples import make_example
from dietlite.formats.tagged import split_words, tagged_spans

SEQ_FILES = ("seq.in", "seq.out", "label")
_LABEL = re.compile(r"(?<!\S)__label__(\S+)[ \t]*")


def read_seq(path: Path, collector: Collector) -> None:
    """Reads `seq.in`, `seq.out` and `label` in the folder of `path`. The tags or the intents may be absent."""
    texts, tags, intents = (path.with_name(name) for name in SEQ_FILES)
    with collector.file(texts):
        read_parallel(texts, tags if tags.exists() else None, intents if intents.exists() else None, collector)


def read_parallel(text_file: Path, tag_file: Path | None, intent_file: Path | None, collector: Collector) -> None:
    """Reads files that have one example on each line: its words, its tags and its intent."""
    texts = [line.strip() for line in collector.lines(text_file)]
    tag_lines = _read_beside(tag_file, len(texts), collector)
    intents = _read_beside(intent_file, len(texts), collector)
    for number, (text, tags, intent) in enumerate(zip(texts, tag_lines, intents, strict=False), 1):
        if text or tags or intent:
            with collector.row(number):
                spans = [] if tags is None else tagged_spans(text, split_words(text), tags.split())
                collector.add(make_example(text, intent, spans))


def _read_beside(path: Path | None, count: int, collector: Collector) -> list[str] | list[None]:
    if path is None:
        return [None] * count
    with collector.file(path):
        lines = [line.strip() for line in collector.lines(path)]
        if len(lines) != count:
            raise DataError(f"it has {len(lines)} lines, but its seq.in has {count}. They must match")
        return lines
    return []


def looks_like_fasttext(text: str) -> bool:
    """Tells whether one of the first lines begins with a label."""
    return re.search(r"^__label__\S", text[:20_000], re.MULTILINE) is not None


def read_fasttext(path: Path, collector: Collector) -> None:
    """Reads lines such as `__label__greet hello there`. Several labels become one intent, joined by `+`."""
    for number, line in enumerate(collector.lines(path), 1):
        if line.strip():
            with collector.row(number):
                labelled = line.partition(" __comment__")[0]  # doccano puts its comments after the text
                collector.add(make_example(_LABEL.sub("", labelled).strip(), "+".join(_LABEL.findall(labelled)), []))
