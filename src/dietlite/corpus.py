"""All that a user's files hold: the examples, where each came from, and what stands beside them."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from dietlite.errors import some_of
from dietlite.schema import Example

# Those of Rasa's FallbackClassifier without settings, and of the one in the pipeline that it takes for an empty one.
RASA_THRESHOLD = 0.3
RASA_AMBIGUITY_THRESHOLD = 0.1


class Place(NamedTuple):
    """Where something was read."""

    file: str
    line: int | None = None
    unit: str = "line"  # rows in memory have no lines

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}, {self.unit} {self.line}"

    def at(self, line: int | None) -> "Place":
        """Returns another line of the same file."""
        return Place(self.file, line, self.unit)

    def seen_from(self, other: "Place") -> str:
        """Describes this place for a message that has just named `other`."""
        return f"{self.unit} {self.line}" if self.file == other.file and self.line else str(self)


@dataclass(frozen=True)
class Extraction:
    """How a project's RegexEntityExtractor is set."""

    regexes: bool = True
    lookups: bool = True
    case_sensitive: bool = False


class DucklingSettings(NamedTuple):
    """What a project's DucklingEntityExtractor is set to, as its config.yml writes it."""

    dimensions: tuple[str, ...] | None  # None is all
    locale: str | None
    timezone: str | None


@dataclass
class Resources:
    """What files have besides examples."""

    synonyms: dict[str, list[str]] = field(default_factory=dict)  # a value, and the ways to say it
    regexes: dict[str, list[str]] = field(default_factory=dict)
    lookups: dict[str, list[str]] = field(default_factory=dict)
    responses: dict[str, list[dict[str, Any]]] = field(default_factory=dict)  # by names such as utter_faq/hours
    retrieval_intents: list[str] = field(default_factory=list)  # such as faq
    threshold: float | None = None
    ambiguity_threshold: float | None = None
    extraction: Extraction | None = None
    descriptions: dict[str, str] = field(default_factory=dict)  # by intent, which may have no examples
    pipeline: Literal["default", "own"] | None = field(default=None, compare=False)  # of the project's config.yml
    duckling: DucklingSettings | None = field(default=None, compare=False)
    domain_intents: list[str] = field(default_factory=list, compare=False)  # those that the project's domain lists

    @property
    def lists(self) -> dict[str, dict[str, list[str]]]:
        """By the word that Rasa's files have for each kind."""
        return {"synonym": self.synonyms, "regex": self.regexes, "lookup": self.lookups}


class Context(NamedTuple):
    """What a message's row says about how to parse it. `parse` checks the names, where it has a use for them."""

    now: datetime | None = None  # the row's `reference_time`
    locale: str | None = None
    timezone: str | None = None
    allow: tuple[str, ...] | None = None  # the intents that make sense for this message


class Record(NamedTuple):
    """An example, and where it came from."""

    example: Example
    place: Place
    part: str | None = None  # train, valid or test, where the files say
    context: Context = Context()  # only messages to predict on have one

    @property
    def is_labelled(self) -> bool:
        """Whether the example has an intent or an entity."""
        return bool(self.example.intent or self.example.entities)


@dataclass
class Corpus:
    """All that was read from a source, and its problems."""

    name: str  # for messages: the paths that were read
    records: list[Record] = field(default_factory=list)
    resources: Resources = field(default_factory=Resources)
    errors: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # the errors of rows that were left out on request
    warnings: list[str] = field(default_factory=list)
    unread: dict[str, Counter[str]] = field(default_factory=dict)  # by file: columns, keys and the like
    missing_columns: dict[str, str] = field(default_factory=dict)  # by role: a chosen column that no file has
    is_unlabelled: bool = False  # it has rows, and no column that could hold labels

    @property
    def examples(self) -> list[Example]:
        """The examples of all splits."""
        return [record.example for record in self.records]

    def part(self, name: str) -> list[Record]:
        """The records that the files assign to this split."""
        return [record for record in self.records if record.part == name]

    def examples_of(self, part: str) -> list[Example]:
        """The examples that the files assign to this split."""
        return [record.example for record in self.part(part)]

    def describe_unread(self) -> list[str]:
        """Returns a line for each file of which something was passed over."""
        return [f"{file}: {some_of(list(things), 20)}" for file, things in self.unread.items()]
