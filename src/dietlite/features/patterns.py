"""Where a user's regexes and lookup tables match."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Self

from dietlite.schema import Span
from dietlite.text.regexes import compile_regex, find_spans
from dietlite.text.spelling import fold
from dietlite.text.tokenizer import Token, normalize, tokenize

Lists = Mapping[str, Sequence[str]]


def to_phrases(entries: Iterable[str]) -> list[str]:
    """Tokenizes a lookup table's entries as `Patterns` takes them: with a space between tokens, and no duplicates."""
    phrases = dict.fromkeys(_to_phrase(entry) for entry in entries)
    return [phrase for phrase in phrases if phrase]


def _to_phrase(entry: str) -> str:
    return " ".join(token.text for token in tokenize(entry))


class Lookup:
    """Matches whole tokens, the longest phrase first. Its time does not grow with the count of phrases.

    Case counts unless `ignore_case`. With `loose` as well, neither do accents and apostrophes. But an entry such as
    `ME` or `Will`, which is also one of the `stop_words`, matches only where its capitals tell it from that word.
    """

    def __init__(
        self, phrases: Collection[str], ignore_case: bool, loose: bool = False, stop_words: Collection[str] = ()
    ) -> None:
        self._codes = {phrase.lower() for phrase in phrases if not phrase.islower() and phrase.lower() in stop_words}
        self._codes.difference_update(phrases)
        self.fold: Callable[[str], str] = str
        if ignore_case:
            self.fold = fold if loose else normalize
        self._phrases = set(map(self.fold, phrases))
        if ignore_case and loose:
            self._phrases |= {phrase.replace(" ' ", "") for phrase in self._phrases if "'" in phrase}
        self._longest: dict[str, int] = {}  # in tokens, by first word
        for phrase in self._phrases:
            first = phrase.partition(" ")[0]
            self._longest[first] = max(self._longest.get(first, 0), phrase.count(" ") + 1)

    def is_stop_word(self, tokens: Sequence[Token], index: int) -> bool:
        """Whether a token is spelt like an entry, and is the stop word rather than that entry."""
        return tokens[index].text.lower() in self._codes and not _is_capitalized_apart(tokens, index)

    def find(self, tokens: Sequence[Token], words: Sequence[str]) -> Iterator[tuple[int, int]]:
        """The start and end of each match, in characters. `words` has the `fold` of each token."""
        first = 0
        while first < len(words):
            stop = self._end_of_match(words, first) if words[first] in self._longest else None
            if stop == first + 1 and self.is_stop_word(tokens, first):
                stop = None
            if stop:
                yield tokens[first].start, tokens[stop - 1].end
            first = stop or first + 1

    def _end_of_match(self, words: Sequence[str], first: int) -> int | None:
        furthest = min(first + self._longest[words[first]], len(words))
        for stop in range(furthest, first, -1):
            if " ".join(words[first:stop]) in self._phrases:
                return stop
        return None


def _is_capitalized_apart(tokens: Sequence[Token], index: int) -> bool:
    """Whether a word has capitals that neither the start of a sentence nor shouting explains."""
    word = tokens[index].text
    others = [token.text for token in tokens if token is not tokens[index] and token.text.isalpha()]
    if word.islower():
        return False
    if not others:
        return True
    opens_sentence = index == 0 or tokens[index - 1].text in ".!?"
    return not opens_sentence and any(other.islower() for other in others)


class Patterns:
    """A user's regexes and lookup tables. Unless `ignore_case` is given, regexes heed case and lookups do not.

    `Lookup` explains `loose` and `stop_words`.
    """

    def __init__(
        self,
        regexes: Lists,
        lookups: Lists,
        ignore_case: bool | None = None,
        loose: bool = False,
        stop_words: Collection[str] = (),
    ) -> None:
        self.regexes = regexes
        self.lookups = lookups
        self.loose = loose
        self._compiled = []
        for name, sources in regexes.items():
            self._compiled += [(name, compile_regex(source, bool(ignore_case))) for source in sources]
        self._tables = {
            name: Lookup(phrases, ignore_case is not False, loose, stop_words) for name, phrases in lookups.items()
        }

    def is_stop_word(self, span: Span, tokens: Sequence[Token]) -> bool:
        """Whether a span is a stop word that the lookup table of its type has as a code, such as `me` for `ME`."""
        table = self._tables.get(span.entity)
        places = (index for index, token in enumerate(tokens) if (token.start, token.end) == (span.start, span.end))
        return table is not None and any(table.is_stop_word(tokens, index) for index in places)

    def only(self, regexes: Collection[str], lookups: Collection[str], ignore_case: bool) -> Self:
        """The patterns of these names. This object's own lookup tables must ignore case, as they do by default."""
        chosen_regexes = {name: self.regexes[name] for name in regexes}
        chosen_lookups = {name: self.lookups[name] for name in lookups}
        if not ignore_case:
            return type(self)(chosen_regexes, chosen_lookups, ignore_case, self.loose)
        chosen = type(self)(chosen_regexes, {}, ignore_case, self.loose)
        chosen.lookups = chosen_lookups
        chosen._tables = {name: self._tables[name] for name in lookups}  # a large one takes a while to build
        return chosen

    def find(self, text: str, tokens: Sequence[Token]) -> list[Span]:
        """A span for each match, with its pattern's name as its type. Matches of different patterns may overlap."""
        matches = []
        for name, pattern in self._compiled:
            matches += [Span(start, end, name) for start, end in find_spans(pattern, text)]
        words: list[str] = []
        for name, table in self._tables.items():
            words = words or [table.fold(token.text) for token in tokens]  # all tables fold alike
            matches += [Span(start, end, name) for start, end in table.find(tokens, words)]
        return matches
