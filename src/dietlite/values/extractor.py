"""From a text to its built-in values."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from tzlocal import get_localzone

from dietlite.text.tokenizer import Token, tokenize
from dietlite.values.chart import Phrase
from dietlite.values.ends import meant_within
from dietlite.values.grammar import DIMENSION_OF_KIND, DIMENSION_OF_LATENT_KIND, GRAMMAR
from dietlite.values.language import Language, language_of
from dietlite.values.scanning import scan
from dietlite.values.shapes import details_of
from dietlite.values.times import once

_DIMENSION_OF_ANY_KIND = DIMENSION_OF_KIND | DIMENSION_OF_LATENT_KIND
_RANK_OF_KIND = {kind: rank for rank, kind in enumerate(_DIMENSION_OF_ANY_KIND)}
# If the larger value is not asked for, these are still found inside it, as Duckling finds them.
_FOUND_INSIDE = ("number", "ordinal", "duration", "amount-of-money")


class Value(NamedTuple):
    """A value at `text[start:end]`. `details` are what Duckling calls its value."""

    dimension: str
    start: int
    end: int
    details: dict[str, Any]


class _Candidate(NamedTuple):
    dimension: str
    start: int  # in characters
    end: int
    phrase: Phrase


class Extractor:
    """Finds built-in values. It takes a locale and a time zone as `options` returns them, or the machine's zone."""

    def __init__(self, locale: str, timezone: str | None = None) -> None:
        self._language = language_of(locale)
        self._zone = ZoneInfo(timezone) if timezone else get_localzone()

    def parse(self, text: str, now: datetime | None = None) -> "ParsedText":
        """The text's phrases. A `now` without an offset is in the extractor's zone."""
        now = now or datetime.now(self._zone)
        now = now.astimezone(self._zone) if now.tzinfo else now.replace(tzinfo=self._zone)
        return ParsedText(text, self._language, now)


class ParsedText:
    """All that a text's words may mean, to choose values from."""

    def __init__(self, text: str, language: Language, now: datetime) -> None:
        self._text = text
        self._language = language
        self._now = now
        self._tokens = tokenize(text)
        words = scan(text, self._tokens, language)
        self._phrases = GRAMMAR.parse(self._tokens, words, {"now": now, "language": language})
        self._sure = self._longest_first(DIMENSION_OF_KIND)

    def values(self, dimensions: Collection[str], expected: Collection[str] = ()) -> list[Value]:
        """The values of these dimensions, in order. They do not overlap, but for one that is only `expected`."""
        chosen = _apart(self._sure)
        if any(one.dimension not in dimensions for one in chosen):
            wanted = [one for one in chosen if one.dimension in dimensions]
            inside = set(dimensions).intersection(_FOUND_INSIDE)
            chosen = _apart([*wanted, *(one for one in self._sure if one.dimension in inside)])
        for dimension in sorted(set(expected) - {one.dimension for one in chosen}):
            chosen += self._answers(dimension)[:1]

        values = []
        for dimension, start, end, phrase in sorted(chosen, key=lambda one: one.start):
            if details := details_of(phrase.value, self._now):  # 30 February has none, and has kept February out
                values.append(Value(dimension, start, end, details))
        return values

    def resolve(self, start: int, end: int, dimension: str) -> dict[str, Any] | None:
        """The details of `text[start:end]`, which is known to be of this dimension. Even "7" is then a time."""
        alone = ParsedText(self._text[start:end], self._language, self._now)
        own = [one for one in alone._longest_first(_DIMENSION_OF_ANY_KIND) if one.dimension == dimension]
        around = [one for one in self._sure if one.dimension == dimension and one.start < end and start < one.end]
        covering = [one for one in around if one.start <= start and end <= one.end]
        if dimension == "time" and covering and covering[0].end - covering[0].start > end - start:
            readings = [period for one in own for period in one.phrase.value.readings(self._now)]
            for whole in covering[0].phrase.value.readings(self._now):
                if meant := meant_within(whole, readings):
                    return details_of(once(meant), self._now)
        # A sure reading comes first. The phrase around a bare "250" may name its currency.
        sure = [one for one in own if one.phrase.kind in DIMENSION_OF_KIND]
        candidates = sure + [one for one in covering if one.phrase.kind != "amount_range"] + own + around
        return details_of(candidates[0].phrase.value, self._now) if candidates else None

    def _answers(self, dimension: str) -> list[_Candidate]:
        """What may be of this dimension and counts nothing: the "7" of "maybe 7?", but not of "7 people"."""
        pauses = {phrase.start for phrase in self._phrases if phrase.kind == "pause"}
        candidates = self._longest_first(DIMENSION_OF_LATENT_KIND)
        return [one for one in candidates if one.dimension == dimension and one.phrase.end in pauses]

    def _longest_first(self, dimension_of_kind: Mapping[str, str]) -> list[_Candidate]:
        """The phrases of these kinds that are not part of a code such as AB12."""
        tokens = self._tokens
        candidates = []
        for phrase in self._phrases:
            if dimension := dimension_of_kind.get(phrase.kind):
                runs_on = dimension != "number" and _is_within_word(tokens, phrase.end)  # 20kg has a number
                if not (runs_on or _is_within_word(tokens, phrase.start)):
                    start = tokens[phrase.start].start
                    candidates.append(_Candidate(dimension, start, tokens[phrase.end - 1].end, phrase))
        return sorted(candidates, key=lambda one: (one.start - one.end, _RANK_OF_KIND[one.phrase.kind], one.start))


def _is_within_word(tokens: Sequence[Token], index: int) -> bool:
    if not 0 < index < len(tokens) or tokens[index - 1].end < tokens[index].start:
        return False
    return all(token.text.isascii() and token.text.isalnum() for token in tokens[index - 1 : index + 1])


def _apart(candidates: Iterable[_Candidate]) -> list[_Candidate]:
    """Each candidate that overlaps none that was kept before it."""
    kept = []
    taken: set[int] = set()
    for candidate in candidates:
        tokens = range(candidate.phrase.start, candidate.phrase.end)
        if taken.isdisjoint(tokens):
            taken.update(tokens)
            kept.append(candidate)
    return kept
