"""Parses a text, and chooses among the phrases that may be values."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from dietlite.text.tokenizer import Token, is_unspaced
from dietlite.values.chart import Phrase
from dietlite.values.grammar import DIMENSION_OF_ANY_KIND, DIMENSION_OF_KIND, GRAMMAR
from dietlite.values.language import Language
from dietlite.values.scanning import scan, split

_RANK_OF_KIND = {kind: rank for rank, kind in enumerate(DIMENSION_OF_ANY_KIND)}


class Candidate(NamedTuple):
    """A phrase at `text[start:end]` that may be a value. If `value` is None, it only blocks overlapping ones."""

    dimension: str
    start: int
    end: int
    kind: str
    value: Any

    def covers(self, start: int, end: int) -> bool:
        """Whether it holds all of `text[start:end]`."""
        return self.start <= start and end <= self.end

    def overlaps(self, start: int, end: int) -> bool:
        """Whether it holds some of `text[start:end]`."""
        return self.start < end and start < self.end


class Parse:
    """A text's chart, and its candidates. The `sure` ones are values even if the bot has not asked for one."""

    def __init__(self, text: str, language: Language, now: datetime) -> None:
        self.text = text
        self.language = language
        self.now = now
        self.tokens = split(text, language)
        words = scan(text, self.tokens, language)
        self.chart = GRAMMAR.parse(self.tokens, words, {"now": now, "language": language})
        self.sure = self.candidates(DIMENSION_OF_KIND)

    def of(self, text: str) -> "Parse":
        """Parses another text, with the same language and reference time."""
        return Parse(text, self.language, self.now)

    def span(self, phrase: Phrase) -> tuple[int, int]:
        """Where a phrase begins and ends, in characters."""
        return self.tokens[phrase.start].start, self.tokens[phrase.end - 1].end

    def candidates(self, dimension_of_kind: Mapping[str, str]) -> list[Candidate]:
        """The phrases of these kinds that are not part of a code such as AB12, longest first."""
        found = []
        for kind, dimension in dimension_of_kind.items():
            for phrase in self.chart.of_kind(kind):
                runs_on = dimension != "number" and _is_within_word(self.tokens, phrase.end)  # 20kg has a number
                if runs_on or _is_within_word(self.tokens, phrase.start):
                    continue
                if kind != "lone_time" or self._is_all_that_is_said(phrase):
                    found.append(Candidate(dimension, *self.span(phrase), kind, phrase.value))
        return sorted(found, key=lambda one: (one.start - one.end, _RANK_OF_KIND[one.kind], one.start))

    @cached_property
    def best(self) -> list[Candidate]:
        """The longest sure candidates that do not overlap, in the text's order."""
        return self.without_fragments(non_overlapping(self.sure))

    def without_fragments(self, chosen: list[Candidate]) -> list[Candidate]:
        """The same candidates, but with no value where a word that changes it is left over beside it.

        `grammar/fragments.py` finds a value together with such a word as an `unread` phrase. That counts unless a
        chosen candidate has read the word after all, by covering the phrase or by reaching into it from outside.
        """
        if not self.chart.of_kind("unread"):
            return chosen
        chosen_at = by_character(chosen)
        fragments = set()
        for phrase in self.chart.of_kind("unread"):
            start, end = self.span(phrase)
            touched = [chosen_at[offset] for offset in range(start, end) if offset in chosen_at]
            if all(start <= one.start and one.end <= end and not one.covers(start, end) for one in touched):
                fragments |= {one.start for one in touched if one.dimension in phrase.value}
        return [one._replace(value=None) if one.start in fragments else one for one in chosen]

    def is_before_pause(self, end: int) -> bool:
        """Whether a pause follows this offset, as after the "7" of "maybe 7?" but not of "7 people"."""
        return end in self._ends_before_pauses

    @cached_property
    def _ends_before_pauses(self) -> set[int]:
        return {self.tokens[pause.start - 1].end for pause in self.chart.of_kind("pause") if pause.start > 0}

    def _is_all_that_is_said(self, phrase: Phrase) -> bool:
        """Whether the phrase is the whole message but for fillers, as "May" is in "May, please"."""
        return (
            bool(self._content_tokens)
            and phrase.start <= self._content_tokens[0]
            and self._content_tokens[-1] < phrase.end
        )

    @cached_property
    def _content_tokens(self) -> list[int]:
        fillers = [*self.chart.of_kind("filler"), *self.chart.of_kind("stop")]
        filled = {index for filler in fillers for index in range(filler.start, filler.end)}
        return [index for index in range(len(self.tokens)) if index not in filled]


def non_overlapping(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Keeps each candidate that overlaps no earlier kept one, and returns them in the text's order."""
    kept = []
    taken: set[int] = set()
    for candidate in candidates:
        characters = range(candidate.start, candidate.end)
        if taken.isdisjoint(characters):
            taken.update(characters)
            kept.append(candidate)
    return sorted(kept, key=lambda one: one.start)


def by_character(chosen: Iterable[Candidate]) -> dict[int, Candidate]:
    """Maps each character's offset to the candidate that covers it."""
    return {offset: one for one in chosen for offset in range(one.start, one.end)}


def _is_within_word(tokens: Sequence[Token], index: int) -> bool:
    if not 0 < index < len(tokens) or tokens[index - 1].end < tokens[index].start:
        return False
    return all(token.text.isalnum() and not is_unspaced(token.text) for token in tokens[index - 1 : index + 1])
