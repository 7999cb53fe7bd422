"""A folder of parallel files, as ATIS and SNIPS come: words in `seq.in`, tags in `seq.out`, intents in `label`."""

import re
from pathlib import Path

from dietlite.data.readers.source import Collector, make_example, read_lines
from dietlite.errors import DataError
from dietlite.schema import Example, Span
from dietlite.text.tags import to_chunks, to_span
from dietlite.text.tokenizer import Token

_TAG = re.compile(r"O|[BILU]-.+")


def read_seq(folder: Path) -> list[Example]:
    return read_parallel(folder / "seq.in", folder / "seq.out", folder / "label")


def read_parallel(text_file: Path, tag_file: Path, intent_file: Path) -> list[Example]:
    """The tags or the intents may be absent."""
    texts = [line.strip() for line in read_lines(text_file)]
    rows = zip(texts, _read_beside(tag_file, len(texts)), _read_beside(intent_file, len(texts)), strict=True)
    collected = Collector(text_file)
    for number, (text, tags, intent) in enumerate(rows, 1):
        if text or tags or intent:
            with collected.line(number):
                collected.add(make_example(text, intent, [] if tags is None else _spans(text, tags)))
    return collected.examples()


def _read_beside(path: Path, count: int) -> list[str] | list[None]:
    if not path.exists():
        return [None] * count
    lines = [line.strip() for line in read_lines(path)]
    if len(lines) != count:
        raise DataError(f"{path} has {len(lines)} lines, but its seq.in has {count}. They must match.")
    return lines


def _spans(text: str, tag_line: str) -> list[Span]:
    """The spans follow the corpus's own words, whatever the tokenizer later makes of the text."""
    words = [Token(match[0], *match.span()) for match in re.finditer(r"[^ \t]+", text)]
    tags = tag_line.split()
    if len(words) != len(tags):
        raise DataError(f"{len(words)} words, but {len(tags)} tags in seq.out")
    for tag in tags:
        if not _TAG.fullmatch(tag):
            raise DataError(f"expected BIO or BILOU tags in seq.out, found {tag!r}")
    return [to_span(chunk, words, text) for chunk in to_chunks(tags)]
