"""A bottom-up chart parser. It finds every phrase that the rules can build from a text's words.

A rule's pattern lists the kinds of its consecutive parts:

    month        a phrase of this kind          <month>         and the rule gets its value as `month`
    of|comma     of either kind                 <last:month>    and the rule gets its value as `last`
    the?         which may be missing           +suffix         with no space before it
    &pause       comes next, but is no part     !unit           does not come next
    _            any one token
"""

import inspect
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from dietlite.text.tokenizer import Token

MOST_TOKENS = 32  # in a phrase that rules build. This keeps the time linear in the text's length
_ANY_TOKEN = "_"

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


def _opening_kinds(parts: Sequence[_Part]) -> frozenset[str]:
    """The FIRST set of these parts: the kinds with which a match can begin. It is empty if any kind can."""
    kinds: set[str] = set()
    for part in parts:
        if _ANY_TOKEN in part.kinds:
            break
        if part.mark != "!":
            kinds.update(part.kinds)
            if not part.is_optional:
                return frozenset(kinds)
    return frozenset()


class Rule:
    """A grammar rule: a pattern, and the function that computes the value of a phrase that matches it."""

    def __init__(self, kind: str, parts: Sequence[_Part], build: Callable[..., Any]) -> None:
        self.kind = kind
        self.first = parts[0]
        self.rest = parts[1:]
        self.build = build
        self.context_names = inspect.signature(build).parameters.keys() & {"now", "language"}
        self.second_kinds = _opening_kinds(self.rest)


class Rules(list[Rule]):
    """The rules of one subject."""

    def add(self, kind: str, *patterns: str) -> Callable[[Build], Build]:
        """A decorator that adds a rule for each pattern. Its phrases have this kind, and the function's value.

        The function returns None to reject a match. Besides the pattern's values, it may take `now` and `language`.
        """

        def register(build: Build) -> Build:
            for pattern in patterns:
                parts = tuple(_read_part(written) for written in pattern.split())
                self.append(Rule(kind, parts, build))
                while parts[0].is_optional:
                    parts = parts[1:]
                    self.append(Rule(kind, parts, build))
            return build

        return register

    def same(self, kind: str, *patterns: str) -> None:
        """Adds rules whose phrases pass on the value of their one part in angle brackets."""
        self.add(kind, *patterns)(lambda **values: next(iter(values.values())))

    def fixed(self, kind: str, value: Any, *patterns: str) -> None:
        """Adds rules whose phrases all have this value."""
        self.add(kind, *patterns)(lambda: value)


class Chart:
    """The phrases of one text. Of two readings of the same tokens as the same kind, the first found is kept."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.tokens = tokens
        self._by_kind: dict[str, list[Phrase]] = {}
        self._by_start: list[dict[str, list[Phrase]]] = [{} for _ in range(len(tokens) + 1)]

    def of_kind(self, kind: str) -> Sequence[Phrase]:
        """The phrases of this kind, from right to left."""
        return self._by_kind.get(kind, ())

    def at(self, start: int, kind: str) -> Sequence[Phrase]:
        """The phrases of this kind that begin at this token."""
        return self._by_start[start].get(kind, ())

    def kinds_at(self, start: int) -> tuple[str, ...]:
        """The kinds of the phrases that begin at this token."""
        return tuple(self._by_start[start])

    def add(self, phrase: Phrase) -> bool:
        """Adds the phrase if it is new, and returns whether it is."""
        alike = self._by_start[phrase.start].setdefault(phrase.kind, [])
        for known in alike:
            if known.end == phrase.end:
                return False
        alike.append(phrase)
        self._by_kind.setdefault(phrase.kind, []).append(phrase)
        return True

    def begun_by(self, first: Phrase, rules: Iterable[Rule], context: Mapping[str, Any]) -> Iterator[Phrase]:
        """Yields the phrases that these rules build from `first` and the phrases that follow it."""
        for rule in rules:
            first_values = {rule.first.name: first.value} if rule.first.name else {}
            for end, values in self._matches(rule.rest, first.end, first_values):
                if end - first.start > MOST_TOKENS:
                    continue
                for name in rule.context_names:
                    values[name] = context[name]
                value = rule.build(**values)
                if value is not None:
                    yield Phrase(rule.kind, first.start, end, value)

    def _matches(self, parts: Sequence[_Part], start: int, values: dict[str, Any]) -> list[tuple[int, dict[str, Any]]]:
        """Matches the parts from the token `start` on. Returns the end of each match, and its named values."""
        if not parts:
            return [(start, values)]
        part = parts[0]
        rest = parts[1:]
        if part.kinds[0] == _ANY_TOKEN:
            return self._matches(rest, start + 1, values) if start < len(self.tokens) else []
        here = self._by_start[start]
        found: list[Phrase] = []
        for kind in part.kinds:
            if kind in here:
                found += here[kind]
        if part.mark in ("&", "!"):
            is_met = bool(found) == (part.mark == "&")
            return self._matches(rest, start, values) if is_met else []
        if found and part.mark == "+" and self.tokens[start - 1].end < self.tokens[start].start:
            found = []
        ways = self._matches(rest, start, values) if part.is_optional else []
        for phrase in found:
            ways += self._matches(rest, phrase.end, values | {part.name: phrase.value} if part.name else values)
        return ways


class Grammar:
    """The rules, indexed by the kind of their first part."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._by_first_kind: dict[str, list[Rule]] = defaultdict(list)
        for rule in rules:
            for kind in rule.first.kinds:
                self._by_first_kind[kind].append(rule)
        self._rules_for = lru_cache(maxsize=4096)(self._possible_rules)

    def _possible_rules(self, first_kind: str, next_kinds: tuple[str, ...]) -> list[Rule]:
        """The rules that can match a phrase of `first_kind` which is followed by one of `next_kinds`."""
        rules = self._by_first_kind.get(first_kind, ())
        return [rule for rule in rules if not rule.second_kinds or not rule.second_kinds.isdisjoint(next_kinds)]

    def parse(self, tokens: Sequence[Token], words: Iterable[Phrase], context: Mapping[str, Any]) -> Chart:
        """A chart of the words, and of all phrases that can be built from them."""
        words_at: dict[int, list[Phrase]] = defaultdict(list)
        for word in words:
            words_at[word.start].append(word)
        chart = Chart(tokens)
        # From right to left, so that all that can follow a phrase is known when the phrase is found.
        for start in sorted(words_at, reverse=True):
            agenda = deque(words_at[start])
            while agenda:
                phrase = agenda.popleft()
                if chart.add(phrase) and (rules := self._rules_for(phrase.kind, chart.kinds_at(phrase.end))):
                    agenda.extend(chart.begun_by(phrase, rules, context))
        return chart
