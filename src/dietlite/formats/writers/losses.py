"""What a conversion leaves out."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from dietlite.corpus import Record, Resources
from dietlite.errors import some_of

UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufdd0-\ufdd2\ufeff\ufffe\uffff]")


def has_several_splits(records: Sequence[Record]) -> bool:
    """Tells whether it matters which split each record belongs to."""
    return len({record.part for record in records}) > 1


class Losses:
    """The kinds of things that were left out, each with where they came from."""

    def __init__(self) -> None:
        self._where: dict[str, dict[str, None]] = defaultdict(dict)

    def note(self, what: str, *where: object) -> None:
        """Notes a kind of loss."""
        self._where[what] |= dict.fromkeys(map(str, where))

    def leave_out(self, record: Record, why: str) -> None:
        """Notes that a whole example is lost."""
        self.note(f"whole examples {why}", f"({record.place})")

    def note_resources(self, resources: Resources) -> None:
        """Notes the lists and responses, for a format that has examples only."""
        named: dict[str, Collection[str]] = {
            "synonyms": resources.synonyms,
            "regexes": resources.regexes,
            "lookup tables": resources.lookups,
            "responses": resources.responses,
            "which intents are retrieval intents": resources.retrieval_intents,
        }
        for what, names in named.items():
            if names:
                self.note(what, *names)

    def note_context(self, records: Sequence[Record]) -> None:
        """Notes `expect` and the splits, for a format that has no place for them."""
        for record in records:
            if record.example.expect:
                self.note("which entity types the bot had asked for (expect)", f"({record.place})")
        if has_several_splits(records):
            self.note("which split each row belongs to. Training on this file would use its test rows too")

    def describe(self) -> list[str]:
        """Returns a line for each kind of loss."""
        lines = []
        for what, where in self._where.items():
            lines.append(f"{what}: {some_of(list(where))}" if where else what)
        return lines
