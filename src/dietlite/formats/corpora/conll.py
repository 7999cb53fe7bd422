"""CoNLL's columns: a word and its tag on each line, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from dietlite.formats.collector import Collector, LineError
from dietlite.formats.examples import make_example, shown
from dietlite.formats.tagged import join_tagged, to_bilou
from dietlite.schema import Example
from dietlite.text.tags import OUTSIDE

_COMMENT = re.compile(r"#[ \xa0]*(?P<key>intent|text)[ \xa0]*[=:](?P<value>.*)", re.IGNORECASE)
_PLACEHOLDERS = {"-", "_", "-X-", OUTSIDE}


class _Line(NamedTuple):
    number: int
    text: str
    columns: list[str]


class _Sentence(NamedTuple):
    comments: dict[str, str]  # its intent and its text, if they are given
    lines: list[_Line]


class _Layout(NamedTuple):
    """How many columns there are, and which is which."""

    width: int
    word: int
    tag: int
    intent: int | None


def looks_like_conll(text: str) -> bool:
    """Tells whether most lines have a tag after their word."""
    rows = [_columns(line) for line in text[:20_000].split("\n") if line.strip() and not line.startswith("#")]
    return sum(any(map(to_bilou, row[1:])) and len(row) < 12 for row in rows) > len(rows) / 2


def read_conll(path: Path, collector: Collector) -> None:
    """Reads a file. The word is the first column, or the second after a counter. The tag is the last that has tags."""
    sentences = list(_sentences(collector.lines(path), collector))
    layout = _find_layout(sentences, collector)
    _report_other_columns(sentences, layout, collector)
    for sentence in sentences:
        with collector.row(sentence.lines[0].number):
            collector.add(_example(sentence, layout, collector))


def _columns(line: str) -> list[str]:
    line = line.strip(" \t")
    if " -X- _ " in line:  # Label Studio writes a label's spaces as they are
        return re.split(" +", line, maxsplit=3)
    return [column.strip(" ") for column in re.split(r"\t+" if "\t" in line else " +", line)]


def _sentences(texts: Sequence[str], collector: Collector) -> Iterator[_Sentence]:
    sentence = _Sentence({}, [])
    for number, text in enumerate([*texts, ""], 1):
        comment = _COMMENT.fullmatch(text)
        begins_next = comment and comment["key"].lower() in sentence.comments
        if sentence.lines and (begins_next or not text.strip()):
            yield sentence
            sentence = _Sentence({}, [])
        columns = _columns(text)
        if comment:
            sentence.comments[comment["key"].lower()] = comment["value"].strip()
        elif _is_other_comment(text, columns, is_inside=bool(sentence.lines)):
            _pass_over_comment(number, text, collector)
        elif text.strip() and columns[0] != "-DOCSTART-":
            sentence.lines.append(_Line(number, text, columns))


def _is_other_comment(text: str, columns: list[str], is_inside: bool) -> bool:
    """Tells whether a line is a comment. A word may begin with # too, but then it has a tag."""
    has_tag = to_bilou(columns[-1]) or ("\t" in text and any(map(to_bilou, columns[1:])))
    return text.startswith("#") and not has_tag and (columns[0] == "#" or not is_inside)


def _pass_over_comment(number: int, text: str, collector: Collector) -> None:
    if re.match(r"#\s*(intents|labels?|class|category)\s*[=:]", text, re.IGNORECASE):
        with collector.line(number):
            collector.tell("a comment looks like a label, but is not used. Write '# intent = NAME'", shown(text))
    else:
        collector.pass_over("comments")


def _find_layout(sentences: Sequence[_Sentence], collector: Collector) -> _Layout:
    rows = []
    for sentence in sentences:
        rows += [line.columns for line in sentence.lines]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width = widths.most_common(1)[0][0] if widths else 2
    has_counter = width > 2 and all(row[0].isdigit() for row in rows)
    chosen = collector.columns.take_numbers(width)
    word = chosen.get("text", chosen.get("tokens", int(has_counter)))

    whole = [row for row in rows if len(row) == width]
    tag = width - 1
    for index in range(width):
        if index != word and sum(to_bilou(row[index]) is not None for row in whole) > len(whole) / 2:
            tag = index
    return _Layout(width, word, chosen.get("tags", tag), chosen.get("intent"))


def _report_other_columns(sentences: Sequence[_Sentence], layout: _Layout, collector: Collector) -> None:
    for index in sorted(set(range(layout.width)) - {layout.word, layout.tag, layout.intent}):
        role = _role_of(index, sentences, layout.width)
        if role is None:
            collector.pass_over(f"column {index + 1}")
            continue
        with collector.line(sentences[0].lines[0].number):
            advice = f"To use it, give --columns {role}={index + 1}"
            collector.tell(f"column {index + 1} looks like labels too, but is not used. {advice}")


def _role_of(index: int, sentences: Sequence[_Sentence], width: int) -> str | None:
    """Returns `tags` for a column of tags, and `intent` for one that has one name throughout each sentence."""
    values = set()
    is_constant = any(len(sentence.lines) > 1 for sentence in sentences)
    for sentence in sentences:
        own = {line.columns[index] for line in sentence.lines if len(line.columns) == width}
        is_constant = is_constant and len(own) <= 1
        values |= own - _PLACEHOLDERS - {sentence.comments.get("intent", "")}
    if values and all(map(to_bilou, values)):
        return "tags"
    if is_constant and not all(value.isdigit() for value in values):
        return "intent"
    return None


def _example(sentence: _Sentence, layout: _Layout, collector: Collector) -> Example:
    rows = [_checked_columns(line, layout) for line in sentence.lines]
    words = [row[layout.word] for row in rows]
    tags = [row[layout.tag] for row in rows]
    text, spans = join_tagged(words, tags, sentence.comments.get("text", ""), collector)
    intent = sentence.comments.get("intent") if layout.intent is None else rows[0][layout.intent]
    return make_example(text, intent, spans)


def _checked_columns(line: _Line, layout: _Layout) -> list[str]:
    columns = line.columns
    if len(columns) == layout.width - 1:  # the word may be empty, or a space
        parts = line.text.split("\t") if "\t" in line.text else re.split(" +", line.text.rstrip())
        if len(parts) == layout.width and not parts[layout.word].strip():
            columns = [part.strip() for part in parts]
    if len(columns) != layout.width or not to_bilou(columns[layout.tag]):
        where = "that end in a tag" if layout.tag == layout.width - 1 else f"with a tag in column {layout.tag + 1},"
        expected = f"{layout.width} columns {where} such as O or B-city"
        raise LineError(line.number, f"expected {expected}, found {shown(' '.join(columns))}")
    return columns
