"""A row of MASSIVE, whose `annot_utt` is its `utt` with marks such as `[date : tomorrow]`."""

import re
from typing import Any

from dietlite.errors import DataError
from dietlite.formats.collector import Collector
from dietlite.formats.examples import PART_NAMES, check_length, make_example, shown
from dietlite.schema import Span

_SLOT = re.compile(r"\[([^\[\]:]+):([^\[\]]+)\]")


def read_massive_row(row: dict[str, Any], collector: Collector) -> None:
    """Adds a row's example, for the split that its `partition` names."""
    text = row["utt"]
    intent = row.get("intent")
    marked = row.get("annot_utt", text)
    if not (isinstance(text, str) and isinstance(marked, str)) or type(intent) not in (str, int):
        raise DataError('expected strings under "utt", "annot_utt" and "intent"')
    check_length(text)
    collector.add(make_example(text, str(intent), _spans(text, marked)), PART_NAMES.get(str(row.get("partition"))))


def _spans(text: str, marked: str) -> list[Span]:
    """Counts characters other than spaces: in Chinese, the marks have spaces around them that the text lacks."""
    offsets = [offset for offset, character in enumerate(text) if not character.isspace()]
    pieces = ["".join(piece.split()) for piece in _SLOT.split(marked)]  # text, type, value, text, ...
    unmarked = "".join(piece for index, piece in enumerate(pieces) if index % 3 != 1)
    if len(unmarked) != len(offsets) or unmarked.lower() != "".join(text.split()).lower() or not all(pieces[2::3]):
        raise DataError(f"annot_utt {shown(marked)} does not spell utt {shown(text)}")
    spans = []
    count = 0
    for before, entity, value in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False):
        first = count + len(before)
        count = first + len(value)
        spans.append(Span(offsets[first], offsets[count - 1] + 1, entity))
    return spans
