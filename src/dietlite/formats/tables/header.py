"""Finds a table's header, or names the columns of a table that has none."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dietlite.errors import DataError
from dietlite.formats.collector import Collector, LineError
from dietlite.formats.columns import Roles, find_roles
from dietlite.formats.examples import shown
from dietlite.formats.rows.label_studio import FLAT_KEYS

HEADER_WITHIN = 50  # rows
_MAIN_ROLES = ("text", "intent", "tags", "entities", "tokens", "description")

Cell = str | DataError  # an error stands for a cell that is no text


class Row(NamedTuple):
    """A table's row, and the line on which it begins."""

    line: int
    cells: Sequence[Cell]

    @property
    def texts(self) -> list[str]:
        """The cells without the spaces around them."""
        return [str(cell).strip() for cell in self.cells]


class Header(NamedTuple):
    """A table's column names. Its line is 0 if the file has none."""

    line: int
    names: list[str]
    roles: Roles

    @property
    def strength(self) -> int:
        """How many of text, intent and the like it names."""
        columns = {self.roles[role][0] for role in _MAIN_ROLES if role in self.roles}
        return len(columns) + 2 * FLAT_KEYS.issubset(self.names)  # Label Studio's users name all others

    def column(self, role: str) -> int | None:
        """Returns the position of a role's column."""
        return self.names.index(self.roles[role][0]) if role in self.roles else None


def find_header(rows: Sequence[Row], chosen: Mapping[str, str]) -> Header | None:
    """Returns the first of the top rows that names the most columns, so that a title above it is not taken for it."""
    headers = []
    for row in rows[:HEADER_WITHIN]:
        roles = find_roles(row.texts, chosen)
        has_pair = {"tokens", "tags"} <= set(roles) or {"intent", "description"} <= set(roles)
        if "text" in roles or has_pair or FLAT_KEYS.issubset(row.texts):
            headers.append(Header(row.line, row.texts, roles))
    return max(headers, key=lambda header: header.strength, default=None)


def choose_header(rows: Sequence[Row], collector: Collector) -> Header | None:
    """Returns the file's own header, or one made from the user's column numbers, or from the look of the rows."""
    header = find_header(rows, collector.columns.chosen)
    if header and header.strength > 1 and not collector.columns.chosen:
        return header
    filled = [row for row in rows if any(row.texts)]
    if not filled:
        return None
    width = Counter(len(row.cells) for row in filled).most_common(1)[0][0]
    if numbers := collector.columns.take_numbers(width):
        return _numbered(numbers, width, find_header(filled[:1], {}))
    if not collector.columns.chosen and (guess := _guess_numbers(filled)):
        with collector.line(filled[0].line):
            collector.warn(
                f"there is no header, so column {guess['text'] + 1} is read as text, and the other as intents. "
                "If that is wrong, add a header, or number the columns as in --columns text=1,intent=2"
            )
        return _numbered(guess, 2, None)
    if header and header.strength == 1 and not collector.columns.chosen:
        above = [sum(map(bool, row.texts)) for row in filled if row.line < header.line]
        if max(above, default=0) >= max(sum(map(bool, header.names)), 2):  # so it is an example such as "question"
            return None
    return header


def no_header(rows: Sequence[Row]) -> DataError:
    """Returns the error for a table whose columns cannot be told."""
    first = next((row for row in rows if any(row.texts)), Row(1, []))
    return LineError(
        first.line,
        f"expected a header with the columns text and intent, found {shown(first.texts)}. If they have other names, "
        "give --columns text=NAME,intent=NAME. If there is no header, number them: --columns text=1,intent=2",
    )


def _numbered(numbers: Mapping[str, int], width: int, own_header: Header | None) -> Header:
    names = [f"column {number}" for number in range(1, width + 1)]
    for role, index in numbers.items():
        names[index] = role
    is_header = own_header is not None and own_header.strength >= min(width, 2)
    line = own_header.line if own_header and is_header else 0
    return Header(line, names, find_roles(names, {}))


def _guess_numbers(rows: Sequence[Row]) -> dict[str, int] | None:
    """Guesses which of two columns has the intents: that whose values recur. No header may stand above them."""
    pairs = [row.texts for row in rows if len(row.cells) >= 2 and not any(row.texts[2:])]
    if len(pairs) <= len(rows) / 2:
        return None
    for intent, text in ((1, 0), (0, 1)):
        intents = Counter(pair[intent] for pair in pairs)
        is_first_an_example = intents[pairs[0][intent]] > 1 or len(pairs[0][text].split()) > 2
        is_labels = is_first_an_example and "" not in intents
        texts = {pair[text] for pair in pairs}
        if is_labels and len(texts) > len(intents) and not all(one.isdigit() for one in texts):
            return {"text": text, "intent": intent}
    return None
