"""A bottom-up parser. It finds every phrase that the rules can build from a text's words.

A rule's pattern lists the kinds of its consecutive parts:

    month        a phrase of this kind          <month>         and the rule gets its value as `month`
    of|comma     of either kind                 <last:month>    and the rule gets its value as `last`
    the?         which may be missing           +suffix         with no space before it
    &pause       comes next, but is no part     !unit           does not come next
"""

import inspect
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from dietlite.text.tokenizer import Token

MOST_TOKENS = 40  # in a phrase that rules build. This keeps the time linear in the text's length

Build = TypeVar("Build", bound=Callable[..., Any])


class Phrase(NamedTuple):
    """The tokens from `start` up to `end`, read as one thing."""

    kind: str
    start: int
    end: int
    value: Any = None


@dataclass(frozen=True, slots=True)
class _Part:
    kinds: tuple[str, ...]
    name: str  # under which the rule gets its value, if it does
    mark: str  # +, & or !, if it has one
    is_optional: bool


def _read_part(written: str) -> _Part:
    mark = written[0] if written[0] in "+&!" else ""
    body = written.removeprefix(mark).removesuffix("?")
    name = ""
    if body.startswith("<"):
        name, _, kinds = body.strip("<>").partition(":")
        body = kinds or name
    return _Part(tuple(body.split("|")), name, mark, written.endswith("?"))


@dataclass(frozen=True, slots=True)
class Rule:
    """One pattern, and the function that works out the value of a phrase that fits it."""

    kind: str
    parts: tuple[_Part, ...]
    build: Callable[..., Any]
    parameters: frozenset[str]


class Rules(list[Rule]):
    """The rules of one subject."""

    def add(self, kind: str, *patterns: str) -> Callable[[Build], Build]:
        """A decorator: each pattern makes a phrase of this kind, unless the function returns None as its value.

        The function may also ask for `now` and `language`.
        """

        def register(build: Build) -> Build:
            parameters = frozenset(inspect.signature(build).parameters)
            for pattern in patterns:
                parts = tuple(_read_part(written) for written in pattern.split())
                self.append(Rule(kind, parts, build, parameters))
                while parts[0].is_optional:
                    parts = parts[1:]
                    self.append(Rule(kind, parts, build, parameters))
            return build

        return register

    def same(self, kind: str, *patterns: str) -> None:
        """Each pattern makes a phrase of this kind, with the value of its one part in angle brackets."""
        self.add(kind, *patterns)(lambda **values: next(iter(values.values())))


class Grammar:
    """Rules, ready to parse with. Of two readings of the same tokens as the same kind, the first found is kept."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._by_first_kind: dict[str, list[Rule]] = defaultdict(list)
        for rule in rules:
            for kind in rule.parts[0].kinds:
                self._by_first_kind[kind].append(rule)

    def parse(self, tokens: Sequence[Token], words: Iterable[Phrase], context: Mapping[str, Any]) -> list[Phrase]:
        """The words, and all phrases that can be built from them."""
        words_at: dict[int, list[Phrase]] = defaultdict(list)
        for word in words:
            words_at[word.start].append(word)
        chart = _Chart(tokens)
        # From right to left, so that all that can follow a phrase is known when the phrase is found.
        for start in sorted(words_at, reverse=True):
            agenda = deque(words_at[start])
            while agenda:
                phrase = agenda.popleft()
                if chart.add(phrase):
                    agenda.extend(self._begun_by(phrase, chart, context))
        return chart.phrases

    def _begun_by(self, first: Phrase, chart: "_Chart", context: Mapping[str, Any]) -> Iterator[Phrase]:
        for rule in self._by_first_kind.get(first.kind, ()):
            name = rule.parts[0].name
            for end, values in chart.matches(rule.parts[1:], first.end, {name: first.value} if name else {}):
                if end - first.start > MOST_TOKENS:
                    continue
                asked_for = {key: value for key, value in context.items() if key in rule.parameters}
                value = rule.build(**values, **asked_for)
                if value is not None:
                    yield Phrase(rule.kind, first.start, end, value)


class _Chart:
    """The phrases found so far."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.phrases: list[Phrase] = []
        self._tokens = tokens
        self._by_start_and_kind: dict[tuple[int, str], list[Phrase]] = {}

    def add(self, phrase: Phrase) -> bool:
        """Whether the phrase is new."""
        alike = self._by_start_and_kind.setdefault((phrase.start, phrase.kind), [])
        if any(known.end == phrase.end for known in alike):
            return False
        alike.append(phrase)
        self.phrases.append(phrase)
        return True

    def matches(self, parts: Sequence[_Part], start: int, values: dict[str, Any]) -> list[tuple[int, dict[str, Any]]]:
        """Each way in which the parts follow from `start` on: where it ends, and `values` with those of its parts."""
        if not parts:
            return [(start, values)]
        part = parts[0]
        rest = parts[1:]
        found: list[Phrase] = []
        for kind in part.kinds:
            found += self._by_start_and_kind.get((start, kind), ())
        if part.mark in ("&", "!"):
            is_met = bool(found) == (part.mark == "&")
            return self.matches(rest, start, values) if is_met else []
        if found and part.mark == "+" and self._tokens[start - 1].end < self._tokens[start].start:
            found = []
        ways = self.matches(rest, start, values) if part.is_optional else []
        for phrase in found:
            ways += self.matches(rest, phrase.end, values | {part.name: phrase.value} if part.name else values)
        return ways
