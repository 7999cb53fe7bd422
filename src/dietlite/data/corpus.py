"""All that a user's files hold: the examples, where each came from, and what stands beside them."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dietlite.errors import some_of
from dietlite.schema import Example


class Place(NamedTuple):
    file: str
    line: int | None = None
    unit: str = "line"  # rows in memory have no lines

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}, {self.unit} {self.line}"

    def seen_from(self, other: "Place") -> str:
        return f"{self.unit} {self.line}" if self.file == other.file else str(self)


@dataclass(frozen=True)
class Extraction:
    """How a project's RegexEntityExtractor is set."""

    regexes: bool = True
    lookups: bool = True
    case_sensitive: bool = False


@dataclass
class Resources:
    """What Rasa's files have besides examples."""

    synonyms: dict[str, list[str]] = field(default_factory=dict)  # a value, and the ways to say it
    regexes: dict[str, list[str]] = field(default_factory=dict)
    lookups: dict[str, list[str]] = field(default_factory=dict)
    responses: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # by names such as utter_faq/hours
    retrieval_intents: list[str] = field(default_factory=list)  # such as faq
    threshold: float | None = None
    ambiguity_threshold: float | None = None
    extraction: Extraction | None = None

    @property
    def lists(self) -> dict[str, dict[str, list[str]]]:
        """By the word that Rasa's files have for each kind."""
        return {"synonym": self.synonyms, "regex": self.regexes, "lookup": self.lookups}


class Record(NamedTuple):
    example: Example
    place: Place
    part: str | None = None  # train, valid or test, where the files say


@dataclass
class Corpus:
    name: str  # for messages: the paths that were read
    records: list[Record] = field(default_factory=list)
    resources: Resources = field(default_factory=Resources)
    errors: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # the errors of rows that were left out on request
    warnings: list[str] = field(default_factory=list)
    unread: dict[str, Counter[str]] = field(default_factory=dict)  # by file: columns, keys and the like

    @property
    def examples(self) -> list[Example]:
        return [record.example for record in self.records]

    def part(self, name: str) -> list[Record]:
        """The records that the files assign to this split."""
        return [record for record in self.records if record.part == name]

    def describe_unread(self) -> list[str]:
        return [f"{file}: {some_of(list(things), 20)}" for file, things in self.unread.items()]
