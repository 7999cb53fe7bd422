"""What a conversion leaves out."""

import re
from collections import defaultdict
from collections.abc import Collection

from dietlite.data.corpus import Record, Resources
from dietlite.errors import some_of

UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x84\x86-\x9f\ud800-\udfff\ufdd0-\ufdd2\ufeff\ufffe\uffff]")


class Losses:
    def __init__(self) -> None:
        self._where: dict[str, dict[str, None]] = defaultdict(dict)

    def note(self, what: str, *where: object) -> None:
        self._where[what] |= dict.fromkeys(map(str, where))

    def leave_out(self, record: Record, why: str) -> None:
        self.note(f"whole examples {why}", f"({record.place})")

    def note_resources(self, resources: Resources) -> None:
        """For a format that has examples only."""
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

    def describe(self) -> list[str]:
        return [f"{what}: {some_of(list(where))}" if where else what for what, where in self._where.items()]
