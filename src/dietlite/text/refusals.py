"""Negation scope: finds what a message refuses, as "block my card" in "I'm not trying to block my card".

A negation that reports a fault, as in "I did not get my invoice", is no refusal: its writer still wants the invoice.
`languages.toml` has each language's patterns, which match the words of one clause with a space between them.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Literal, NamedTuple

import regex

from dietlite.text.language import Language, all_languages, guess_language, to_pattern
from dietlite.text.spelling import letters_of, plain_apostrophes, written_words
from dietlite.text.tokenizer import Token

# Between two words, but not inside 7:30, 1,000 or example.org.
_CLAUSE_MARK = re.compile(r"[,.;:!?]\s|\s[,.;:!?]|[;!?…，。；！？\n]|\s[-–—]+\s|\.\.")
_NEVER = "(?!)"
_LONGEST_CLAUSE = 60  # words; the patterns' time grows faster than a clause's length


# "Don't block it"; "I don't want this card"; "that is not right". Where the patterns do not tell, it is a clause.
Kind = Literal["action", "thing", "denial", "clause"]


class Refusal(NamedTuple):
    """A stretch of a message, at `start:end`."""

    start: int
    end: int
    affirmed: str  # the same without its negation: "I am trying to block my card"
    content: str  # what it is about, where the language tells: "block my card"
    kind: Kind


class _Word(NamedTuple):
    letters: str
    start: int
    end: int


def find_refusals(text: str, tokens: Sequence[Token], default_language: str) -> tuple[list[Refusal], Language]:
    """The message's refusals in their order, and the language that it was read in."""
    pieces = [letters_of(token.text) for token in tokens]
    language = all_languages()[default_language]
    if _any_cue().isdisjoint(pieces):  # as in most messages
        return [], language
    language = guess_language(pieces, default_language)
    return list(_grammar(language).find(text, tokens)), language


@cache
def _any_cue() -> frozenset[str]:
    """The tokens of which a refusal has at least one, in whichever language."""
    cues: set[str] = set()
    for language in all_languages().values():
        cues |= language.words("negators") | language.words("cues")
        cues |= {word for word, long in language.get("expansions", {}).items() if "not" in long or "never" in long}
    return frozenset(cues)


@cache
def _grammar(language: Language) -> "_Grammar":
    return _Grammar(language)


class _Grammar:
    """One language's patterns."""

    def __init__(self, language: Language) -> None:
        def pattern(key: str) -> regex.Pattern[str]:
            return to_pattern(language.get(key, _NEVER))

        self._expansions = language.get("expansions", {})
        self._negators = language.words("negators")
        self._embedding = language.words("embedding")
        self._is_forward = language.get("scope") == "forward"
        any_negator = [rf"\b(?:{'|'.join(self._negators)})\b"] if self._negators else []
        self._refusals = [to_pattern(written) for written in language.get("refusals", any_negator)]
        self._clause_ends = pattern("clause_ends")
        self._new_requests = pattern("new_requests")
        self._retractions = pattern("retractions")
        self._exceptions = pattern("exceptions")
        self._denials = pattern("denials")
        self._things = pattern("things")

    def find(self, text: str, tokens: Sequence[Token]) -> Iterator[Refusal]:
        clauses = list(self._clauses(text, tokens))
        if len(clauses) > 1 and self._retractions.search(_line(clauses[-1])):  # "block it. Actually, don't"
            earlier = [word for clause in clauses[:-1] for word in clause]
            yield self._refusal(earlier)._replace(end=clauses[-1][-1].end)
            return
        for clause in clauses:
            line = _line(clause)
            if self._exceptions.search(line):
                continue
            found = list(self._refusals_in(clause))
            if found:
                yield from found
            elif self._denials.search(line):
                yield self._refusal(clause, "denial")

    def _refusals_in(self, clause: Sequence[_Word]) -> Iterator[Refusal]:
        line = _line(clause)
        cues = [cue for pattern in self._refusals if (cue := pattern.search(line))]
        if not cues:
            return
        if not self._is_forward:
            yield self._refusal(clause)
            return
        cue = min(cues, key=lambda cue: (cue.start(), -cue.end()))
        is_passive = cue[0].endswith(" be")  # "my card must not be blocked"
        first = 0 if is_passive else _index_at(line, cue.start())
        stop = self._end_of_scope(line, cue.end())
        content = clause[first if is_passive else _index_at(line, cue.end()) : stop]
        kind: Kind = "thing" if self._things.match(line, cue.end()) else "action"
        yield self._refusal(clause[first:stop], kind)._replace(content=self._affirmed(content))
        yield from self._refusals_in(clause[stop:])

    def _end_of_scope(self, line: str, start: int) -> int:
        """Voice transcripts have no commas, so a new request ends the scope too. One that is embedded does not."""
        for request in self._new_requests.finditer(line, pos=start + 1):
            before = line[start : request.start()].split()
            if not self._embedding.isdisjoint([*line[:start].split()[-1:], *before]) and before[-1:] != ["that"]:
                break
            if len(before) > 0 and before[-1] != "to":
                return _index_at(line, request.start())
        return line.count(" ") + 1

    def _refusal(self, words: Sequence[_Word], kind: Kind = "clause") -> Refusal:
        affirmed = self._affirmed(words)
        return Refusal(words[0].start, words[-1].end, affirmed, affirmed, kind)

    def _affirmed(self, words: Sequence[_Word]) -> str:
        return " ".join(word.letters for word in words if word.letters not in self._negators)

    def _clauses(self, text: str, tokens: Sequence[Token]) -> Iterator[Sequence[_Word]]:
        words = list(self._words(tokens))
        marks = [
            index
            for index, (word, following) in enumerate(pairwise(words), 1)
            if _CLAUSE_MARK.search(text, word.end, following.start)
        ]
        for first, stop in pairwise([0, *marks, len(words)]):
            for start in range(first, stop, _LONGEST_CLAUSE):
                yield from self._split_at_conjunctions(words[start : min(start + _LONGEST_CLAUSE, stop)])

    def _split_at_conjunctions(self, words: Sequence[_Word]) -> Iterator[Sequence[_Word]]:
        line = _line(words)
        if self._denials.search(line):  # "no thanks" is one
            yield words
            return
        first = 0
        for end in self._clause_ends.finditer(line):
            if clause := words[first : _index_at(line, end.start())]:
                yield clause
            first = _index_at(line, end.end())
        if words[first:]:
            yield words[first:]

    def _words(self, tokens: Sequence[Token]) -> Iterator[_Word]:
        """Without signs, and with contractions written out."""
        for parts in written_words(tokens):
            written = "".join(part.text for part in parts)
            long = self._expansions.get(plain_apostrophes(written)) or self._expansions.get(letters_of(written))
            if long:
                yield from (_Word(word, parts[0].start, parts[-1].end) for word in long.split())
                continue
            for part in parts:
                if part.text[0].isalnum() and (letters := letters_of(part.text)):
                    yield _Word(self._expansions.get(letters, letters).replace(" ", ""), part.start, part.end)


def _line(words: Sequence[_Word]) -> str:
    return " ".join(word.letters for word in words)


def _index_at(line: str, offset: int) -> int:
    """The index of the first word that begins at `offset` or later."""
    return len(line[:offset].split())
