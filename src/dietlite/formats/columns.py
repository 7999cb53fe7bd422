"""Which column of a table, or key of a row, holds the text, the intent and the entities."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from dietlite.errors import ConfigError, some_of

# As a user gives them: `{"text": "body", "intent": 2}`, or the same as `text=body,intent=2`.
Columns = Mapping[str, str | int] | str
Roles = dict[str, list[str]]  # for each role that is there, the columns that may have it, the likeliest first

_USUAL_NAMES = {  # the earlier name wins, and a plural counts too
    "text": "text utterance sentence example phrase trainingphrase query question message input utt usersays "
    "userinput usermessage userutterance exampletext utterancetext texte enonce exemple texto frase satz "
    "instruction pattern content",
    "intent": "intent intentname intentlabel labeltext labelname label category class intention categorie intencion "
    "cat tag",
    "entities": "entities",
    "tags": "slotlabel slottag slot biotag iobtag nertag entitytag ner iob tag",
    "tokens": "token word",
    "description": "intentdescription description",
    "expect": "expect",
    "split": "split partition dataset",
}
_LABEL_WORDS = re.compile(
    r"intent|label|entit|annotation|categor|(tag|slot|span|trait|relation|choice|topic|mention)s?$"
    r"|^(class|classes|cats?|ents?|ner|sentiment)$"
)
_BOOKKEEPING = re.compile(r"(id|count|at|by|er|ers|confidence|score)$|^(is|num|total|cancelled)")
_VERDICT_KEYS = {"answer", "status", "reviewstatus", "review", "verdict", "lastaction"}
_REJECTIONS = {"reject", "rejected", "ignore", "ignored", "discard", "discarded", "skip", "skipped"}
_YES = {"true", "yes", "1", "x"}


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
    if len(set(chosen.values())) < len(chosen):
        raise ConfigError("Two of the columns are the same. Name another one for each role.")
    return chosen


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    """Returns a name without its case, accents, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name[:60]).lower())


@lru_cache(maxsize=1024)
def suggests_labels(name: str) -> bool:
    """Tells whether a column of this name is likely to hold labels, and not facts about them such as `label_id`."""
    plain = plain_name(name)
    return plain == "ner" or bool(_LABEL_WORDS.search(plain) and not _BOOKKEEPING.search(plain))


def find_roles(names: Sequence[str], chosen: Mapping[str, str]) -> Roles:
    """Returns the columns of each role. A column that the user chose is the only one of its role."""
    roles: Roles = {}
    for role, wanted in chosen.items():
        if found := _called(names, [plain_name(wanted)]):
            roles[role] = [wanted] if wanted in found else found[:1]
    free = [name for name in names if [name] not in roles.values()]
    for role, usual in _USUAL_NAMES.items():
        if role in roles:
            continue
        spellings = (name + ending for name in usual.split() for ending in ("", "s"))
        if found := _called(free, spellings):
            roles[role] = found
    return roles


def _called(names: Sequence[str], spellings: Iterable[str]) -> list[str]:
    by_spelling: dict[str, list[str]] = {}
    for name in names:
        by_spelling.setdefault(plain_name(name), []).append(name)
    found = []
    for spelling in spellings:
        found += sorted(by_spelling.get(spelling, []), key=lambda name: name != spelling)
    return found


class ColumnFinder:
    """Finds the roles in each row of a source, and remembers which of the user's choices never turned up."""

    def __init__(self, chosen: Mapping[str, str]) -> None:
        self.chosen = chosen
        self._missing = dict(chosen)
        self._known: dict[tuple[str, ...], Roles] = {}

    def roles(self, names: Iterable[str]) -> Roles:
        """Returns the columns of each role among `names`."""
        names = tuple(names)
        if names not in self._known:
            self._known[names] = find_roles(names, self.chosen)
            for role in self.chosen:
                if _called(names, [plain_name(self.chosen[role])]):
                    self._missing.pop(role, None)
        return self._known[names]

    def take_numbers(self, width: int) -> dict[str, int]:
        """Returns the index of each column that the user chose by its number, among `width` columns."""
        numbered = {role: int(name) - 1 for role, name in self.chosen.items() if re.fullmatch("[0-9]{1,6}", name)}
        indices = {role: index for role, index in numbered.items() if 0 <= index < width}
        for role in indices:
            self._missing.pop(role, None)
        return indices

    def has_seen_texts_only(self) -> bool:
        """Tells whether there were rows, and no column that could hold labels. A model's guesses are none."""
        names = {name for names in self._known for name in names if not re.search("predict|guess", name.lower())}
        has_label_role = not find_roles(list(names), self.chosen).keys().isdisjoint({"intent", "entities", "tags"})
        return bool(names) and not has_label_role and not any(map(suggests_labels, names))

    def describe_missing(self) -> dict[str, str]:
        """Returns a message for each role whose chosen column was nowhere."""
        seen = list(dict.fromkeys(repr(name) for names in self._known for name in names))
        others = f", only {some_of(seen, 20)}" if seen else ""
        return {role: f"there is no column {name!r} for the {role}{others}" for role, name in self._missing.items()}


def find_rejection(fields: Mapping[str, Any], labels: Collection[str] = ()) -> str | None:
    """Describes a mark such as `"answer": "reject"` or `"ignored": true`. The keys in `labels` are not marks."""
    for key, value in fields.items():
        if key in labels or not isinstance(value, str | int):
            continue
        name = plain_name(key)
        if name in _VERDICT_KEYS and str(value).strip().lower() in _REJECTIONS:
            return f"its {key} is {value!r}"
        if name.removeprefix("is") in _REJECTIONS and str(value).strip().lower() in _YES:
            return f"it is marked as {key!r}"
    return None
