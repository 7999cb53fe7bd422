"""Where a user's regexes and lookup tables match."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Self

from dietlite.data.regexes import compile_regex, find_spans
from dietlite.schema import Span
from dietlite.text.tokenizer import Token, normalize, tokenize

Lists = Mapping[str, Sequence[str]]


def to_phrases(entries: Iterable[str]) -> list[str]:
    """A lookup table as `Patterns` takes it: each entry's tokens, with a space between them."""
    phrases = (" ".join(token.text for token in tokenize(entry)) for entry in entries)
    return list(filter(None, dict.fromkeys(phrases)))


class Lookup:
    """Matches whole tokens, the longest phrase first. Its time does not grow with the count of phrases."""

    def __init__(self, phrases: Iterable[str], ignore_case: bool) -> None:
        self._fold = normalize if ignore_case else str
        self._phrases = set(map(self._fold, phrases))
        self._longest: dict[str, int] = {}  # in tokens, by first word
        for phrase in self._phrases:
            first = phrase.partition(" ")[0]
            self._longest[first] = max(self._longest.get(first, 0), phrase.count(" ") + 1)

    def find(self, tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
        words, first = [self._fold(token.text) for token in tokens], 0
        while first < len(words):
            stops = range(min(first + self._longest.get(words[first], 0), len(words)), first, -1)
            stop = next((stop for stop in stops if " ".join(words[first:stop]) in self._phrases), None)
            if stop:
                yield tokens[first].start, tokens[stop - 1].end
            first = stop or first + 1


class Patterns:
    """Unless `ignore_case` says otherwise, regexes heed case and lookup tables do not."""

    def __init__(self, regexes: Lists, lookups: Lists, ignore_case: bool | None = None) -> None:
        self.regexes, self.lookups = regexes, lookups
        self._compiled = [(name, compile_regex(one, bool(ignore_case))) for name in regexes for one in regexes[name]]
        self._tables = {name: Lookup(phrases, ignore_case is not False) for name, phrases in lookups.items()}

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.regexes, *self.lookups]))

    def only(self, regexes: Collection[str], lookups: Collection[str], ignore_case: bool) -> Self:
        chosen = ({name: self.regexes[name] for name in regexes}, {name: self.lookups[name] for name in lookups})
        return type(self)(*chosen, ignore_case)

    def find(self, text: str, tokens: Sequence[Token]) -> list[Span]:
        """Each match has its pattern's name as its type. Those of different patterns may overlap."""
        spans = [Span(*found, name) for name, pattern in self._compiled for found in find_spans(pattern, text)]
        return spans + [Span(*found, name) for name, table in self._tables.items() for found in table.find(tokens)]
