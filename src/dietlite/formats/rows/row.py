"""One row to an example."""

import ast
import json
import re
import warnings
from dataclasses import replace
from typing import Any

from dietlite.corpus import Context
from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.columns import Roles, find_rejection, plain_name
from dietlite.formats.corpora.published import read_massive_row
from dietlite.formats.decoding import plain_line_ends
from dietlite.formats.examples import PART_NAMES, make_example, read_names, shown
from dietlite.formats.inline import has_markup, parse_inline, without_markup
from dietlite.formats.rows import label_studio, tools
from dietlite.formats.rows.labels import Labels, find_labels, is_empty
from dietlite.formats.rows.mentions import Mention, parse_mentions
from dietlite.formats.rows.offsets import as_counted, is_whole, place_mentions
from dietlite.formats.tagged import join_tagged, split_words, tagged_spans
from dietlite.limits import TEXT_CHARACTERS
from dietlite.schema import Example
from dietlite.values.options import read_now

# Each returns the row as it is if it is not its tool's, and None if it must not train.
_TOOLS = (label_studio.flatten, tools.from_prodigy, tools.from_doccano, tools.from_spacy)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_NUMPY_LIST = re.compile(rf"\[(?:\s*+(?:{_QUOTED}|\d++))*+\s*\]")  # ['a' 'b'], which Python would take for ['ab']


def read_row(row: Any, collector: Collector, is_table: bool = False, part: str | None = None) -> None:
    """Adds a row's example to the collector. In a table, a text without other entities may have Rasa's markup."""
    row = _with_names(row, collector)
    if collector.wants_labels and (rejection := find_rejection(row, collector.columns.chosen.values())):
        collector.tell(f"a row is left out, since {rejection}")
        return
    for flatten in _TOOLS:
        row = flatten(row, collector)
        if row is None:
            return

    roles = collector.columns.roles(row)
    taken = {tools.TASK} | {roles[role][0] for role in ("text", "expect") if role in roles}
    expect = read_names(row[roles["expect"][0]], "expect") if "expect" in roles else ()
    if not collector.wants_labels:
        collector.add_message(Example(_message(row, roles, is_table), expect=expect), _context(row))
        return
    if roles.get("text", [""])[0] == "utt" and "annot_utt" in row:
        read_massive_row(row, collector)
        return

    for key in roles.get("split", ()):
        if str(row[key]).strip().lower() in PART_NAMES:
            part = PART_NAMES[row[key].strip().lower()]
            taken.add(key)
    has_text = any(not is_empty(row[key]) for key in roles.get("text", [])[:1] + roles.get("tokens", []))
    description = _description(row, roles, has_text, taken, collector)
    labels = find_labels(row, roles, taken, collector)
    if description and not labels.intent:
        raise DataError(f"expected the name of an intent beside the description {shown(description)}")
    collector.describe(labels.intent or "", description)
    if "description" in roles and labels.intent and not has_text:
        if not description:
            collector.tell("a row has neither a text nor a description, and is left out", labels.intent)
        return
    example = _example(_text(row, roles, labels.words), labels, is_table, collector)
    example = replace(example, expect=expect) if expect else example
    if row.get(tools.TASK) in (None, ""):
        collector.add(example, part)
    else:
        collector.add_annotation(str(row[tools.TASK]), example, part)


def _with_names(row: Any, collector: Collector) -> dict[str, Any]:
    """Turns a list into a row with names: `[text, intent]`, spaCy's `[text, {...}]`, or numbered columns."""
    if isinstance(row, dict):
        return row
    if isinstance(row, str):
        return {"text": row}
    if isinstance(row, list):
        if numbers := collector.columns.take_numbers(len(row)):
            return {role: row[index] for role, index in numbers.items()}
        if len(row) == 2 and isinstance(row[1], dict):
            return {**row[1], "text": row[0]}
        if len(row) == 2:
            return {"text": row[0], "label": row[1]}
    raise DataError(f'expected an object with a string under "text", found {shown(row)}')


def _context(row: dict[str, Any]) -> Context:
    given = {plain_name(key): value for key, value in row.items() if not is_empty(value)}
    if row.get("allow") == []:  # which allows no intent, while an empty cell allows all
        given["allow"] = []
    return Context(
        now=read_now(given["referencetime"], "reference_time") if "referencetime" in given else None,
        locale=str(given["locale"]).strip() if "locale" in given else None,
        timezone=str(given["timezone"]).strip() if "timezone" in given else None,
        allow=read_names(given["allow"], "allow") if "allow" in given else None,
    )


def _description(row: dict[str, Any], roles: Roles, has_text: bool, taken: set[str], collector: Collector) -> str:
    """Returns the description of the row's intent. Beside a text, a bare `description` may be about that text."""
    key = next((key for key in roles.get("description", ()) if isinstance(row[key], str) and row[key].strip()), None)
    if key is None:
        return ""
    taken.add(key)
    if has_text and not plain_name(key).startswith("intent") and "description" not in collector.columns.chosen:
        collector.tell(f"{key!r} beside a text is not used. If it describes the intent, name it intent_description")
        return ""
    return row[key]


def _text(row: dict[str, Any], roles: Roles, words: list[str] | None) -> str:
    text = row[roles["text"][0]] if "text" in roles else None
    if isinstance(text, dict):
        text = text.get("text")
    if isinstance(text, str):
        return text
    if words:
        return " ".join(word for word in words if word.strip())
    advice = "" if "text" in roles else ". If it has another name, give --columns text=NAME"
    raise DataError(f'expected an object with a string under "text", found {shown(row)}{advice}')


def _message(row: dict[str, Any], roles: Roles, is_table: bool) -> str:
    """Returns the text to predict on, which may be blank."""
    words = row[roles["tokens"][0]] if "tokens" in roles else None
    text = _text(row, roles, [str(word) for word in words] if isinstance(words, list) else None)
    return without_markup(plain_line_ends(text).strip()) if is_table else text


def _example(text: str, labels: Labels, is_table: bool, collector: Collector) -> Example:
    if not is_table and has_markup(text):
        collector.tell('markup such as [Bern](city) is plain text in this format. Give offsets under "entities"')
    if labels.entities is not None:
        mentions = parse_mentions(labels.entities, collector)
        is_joined = labels.words is not None and text == " ".join(labels.words)
        if is_joined and any(_counts_words(text, mention) for mention in mentions):
            raise DataError("the entities' offsets seem to count words. Count characters, or give a tag for each word")
        if is_table:
            text = as_counted(text, mentions)
        return make_example(text, labels.intent, place_mentions(text, mentions, collector))

    if is_table:
        text = plain_line_ends(text).strip()
    if labels.tags and labels.words:
        text, spans = join_tagged(labels.words, labels.tags, text, collector)
        return make_example(text, labels.intent, spans)
    if labels.tags:
        return make_example(text, labels.intent, tagged_spans(text, split_words(text), labels.tags))
    if is_table:
        return parse_inline(text, labels.intent, collector)
    return make_example(text, labels.intent, [])


def _counts_words(text: str, mention: Mention) -> bool:
    could_count_words = mention.has_offsets and mention.span.end <= len(text.split())
    return could_count_words and not is_whole(text, mention.span)


def parse_cells(cells: dict[str, Any], collector: Collector) -> dict[str, Any]:
    """Parses each of a table's cells that has a list or an object, as JSON or as Python prints it. The text stays."""
    roles = collector.columns.roles(cells)
    row = dict(cells)
    for name, cell in cells.items():
        if not isinstance(cell, str) or name in roles.get("text", [])[:1]:
            continue
        if cell.lstrip().startswith(("[", "{")):
            row[name] = parse_cell(cell.strip())
        if name in roles.get("entities", ()) and isinstance(row[name], str) and cell.strip():
            example = '[{"start": 7, "end": 11, "entity": "city"}]'
            raise DataError(f"expected JSON such as {example} in the column {name}, found {shown(cell)}")
    return row


def parse_cell(cell: str) -> Any:
    """Returns the cell itself if it is no list or object after all."""
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        if len(cell) > TEXT_CHARACTERS:
            return cell
    source = cell
    if _NUMPY_LIST.fullmatch(cell):
        source = "[" + ",".join(re.findall(rf"{_QUOTED}|\d+", cell)) + "]"
    try:
        with warnings.catch_warnings(action="ignore"):  # of unknown escapes
            return json.loads(json.dumps(ast.literal_eval(source)))  # tuples become lists
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return cell
