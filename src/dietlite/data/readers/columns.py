"""Which column of a table, or key of a row, holds the text, the intent and the entities."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

from dietlite.errors import ConfigError, DataError, some_of

# As a user gives them: `{"text": "body", "intent": 2}`, or the same as `text=body,intent=2`.
Columns = Mapping[str, str | int] | str

_USUAL_NAMES = {  # the earlier name wins
    "text": "text utterance sentence example phrase trainingphrase query question message input utt usersays "
    "userinput usermessage userutterance exampletext texte enonce exemple texto frase satz",
    "intent": "intent intentname intentlabel labeltext label category class intention categorie intencion",
    "tags": "slotlabel slottag slot biotag iobtag",
    "entities": "entities",
}


def parse_columns(columns: Columns | None) -> dict[str, str]:
    """Checks the user's choice of columns, and returns a name or a number for each role."""
    if not columns:
        return {}
    if isinstance(columns, str):
        pairs = [pair.partition("=") for pair in re.split(r",(?=\s*\w+\s*=)", columns)]
        columns = {role.strip(): name for role, _, name in pairs}
    chosen = {role: str(name).strip() for role, name in columns.items()}
    for role, name in chosen.items():
        if role not in _USUAL_NAMES or not name:
            raise ConfigError(
                f"Cannot use {role!r} among the columns. Write them as text=NAME,intent=NAME, "
                f"with any of: {', '.join(_USUAL_NAMES)}."
            )
    return chosen


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    """Returns a name without its case, accents, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name[:60]).lower())


def find_columns(names: Sequence[str], chosen: Mapping[str, str]) -> dict[str, int]:
    """Returns the index among `names` of each role that is there. `chosen` goes before the usual names."""
    plain = [plain_name(name) for name in names]
    columns = {role: plain.index(plain_name(name)) for role, name in chosen.items() if plain_name(name) in plain}
    for role, usual in _USUAL_NAMES.items():
        if role in chosen:
            continue
        for name in usual.split():
            found = [index for index, one in enumerate(plain) if one in (name, f"{name}s")]
            if found and found[0] not in columns.values():
                columns[role] = found[0]
                break
    return columns


def require_chosen(names: Sequence[str], columns: Mapping[str, int], chosen: Mapping[str, str]) -> None:
    """Raises `DataError` if a column that the user named is missing."""
    for role, name in chosen.items():
        if role not in columns:
            raise DataError(f"there is no column {name!r} for the {role}, only {some_of(list(map(repr, names)), 20)}")
