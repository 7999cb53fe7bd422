"""CoNLL's columns: a word and its tag on each line, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from dietlite.data.readers.collector import Collector, LineError
from dietlite.data.readers.examples import make_example, shown
from dietlite.data.readers.tagged import tagged_spans, to_bilou
from dietlite.schema import Example
from dietlite.text.tokenizer import Token

_SAID = re.compile(r"#[ \xa0]*(?P<key>intent|text)[ \xa0]*[=:](?P<value>.*)", re.IGNORECASE)
_Row = tuple[int, list[str]]  # a line's number and its columns


def looks_like_conll(text: str) -> bool:
    rows = [_columns(line) for line in text[:20_000].split("\n") if line.strip() and not line.startswith("#")]
    return sum(len(row) > 1 and to_bilou(row[-1]) is not None for row in rows) > len(rows) / 2


def read_conll(path: Path, collector: Collector) -> None:
    """The word is the first column, or the second after a counter, and the tag is the last."""
    sentences = list(_sentences(collector.lines(path), collector))
    widths = Counter(len(columns) for _, rows in sentences for _, columns in rows if len(columns) > 1)
    width = widths.most_common(1)[0][0] if widths else 2
    counted = width > 2 and all(columns[0].isdigit() for _, rows in sentences for _, columns in rows)
    if width > 2 + counted:
        collector.pass_over("the columns between word and tag")
    for said, rows in sentences:
        with collector.row(rows[0][0]):
            collector.add(_example(said, rows, width, int(counted), collector))


def _columns(line: str) -> list[str]:
    line = line.strip(" \t")
    return [column.strip(" ") for column in re.split(r"\t+" if "\t" in line else " +", line)]


def _sentences(lines: Sequence[str], collector: Collector) -> Iterator[tuple[dict[str, str], list[_Row]]]:
    """What the comments say of each sentence, and its rows."""
    said: dict[str, str] = {}
    rows: list[_Row] = []
    for number, line in enumerate([*lines, ""], 1):
        comment, columns = _SAID.fullmatch(line), _columns(line)
        if rows and (not line.strip() or (comment and comment["key"].lower() in said)):
            yield said, rows
            said, rows = {}, []
        if comment:
            said[comment["key"].lower()] = comment["value"].strip()
        elif line.startswith("#") and not to_bilou(columns[-1]) and (columns[0] == "#" or not rows):
            collector.pass_over("comments")
        elif line.strip() and columns[0] != "-DOCSTART-":
            rows.append((number, columns))


def _example(said: dict[str, str], rows: Sequence[_Row], width: int, word_column: int, collector: Collector) -> Example:
    for number, columns in rows:
        if len(columns) != width or not to_bilou(columns[-1]):
            expected = f"{width} columns that end in a tag such as O or B-city"
            raise LineError(number, f"expected {expected}, found {shown(' '.join(columns))}")
    words = [columns[word_column] for _, columns in rows]
    text = said.get("text", "")
    if not (located := _locate(words, text)):
        if text:
            collector.warn(f"the words do not spell '# text = {text[:60]}', so they are joined by spaces instead")
        located = _locate(words, text := " ".join(words))
    return make_example(text, said.get("intent"), tagged_spans(text, located, [columns[-1] for _, columns in rows]))


def _locate(words: Sequence[str], text: str) -> list[Token]:
    """Empty unless all are there."""
    tokens, position = [], 0
    for word in words:
        if (start := text.find(word, position)) < 0:
            return []
        tokens.append(Token(word, start, position := start + len(word)))
    return tokens
