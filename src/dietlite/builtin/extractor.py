"""From a text to its built-in values."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from tzlocal import get_localzone

from dietlite.builtin.chart import Phrase
from dietlite.builtin.grammar import DIMENSION_OF_KIND, DIMENSION_OF_LATENT_KIND, GRAMMAR
from dietlite.builtin.language import language_of
from dietlite.builtin.scanning import scan
from dietlite.builtin.shapes import details_of
from dietlite.text.tokenizer import Token, tokenize

_RANK_OF_KIND = {kind: rank for rank, kind in enumerate([*DIMENSION_OF_KIND, *DIMENSION_OF_LATENT_KIND])}
# If the larger value is not asked for, these are still found inside it, as Duckling finds them.
_FOUND_INSIDE = ("number", "ordinal", "duration", "amount-of-money")


class Value(NamedTuple):
    """A value at `text[start:end]`."""

    dimension: str
    start: int
    end: int
    details: dict[str, Any]


class Extractor:
    """Finds built-in values. It takes a locale and a time zone as `options` returns them, or the machine's zone."""

    def __init__(self, locale: str, timezone: str | None = None) -> None:
        self._language = language_of(locale)
        self._zone = ZoneInfo(timezone) if timezone else get_localzone()

    def find(self, text: str, dimensions: Collection[str], now: datetime | None = None) -> list[Value]:
        """The text's values of these dimensions, in order. They do not overlap."""
        now = self._in_zone(now)
        tokens, phrases = self._parse(text, now)
        candidates = _longest_first(phrases, tokens, DIMENSION_OF_KIND)
        values = _apart(candidates, tokens, now)
        if any(value.dimension not in dimensions for value in values):
            wanted = [value for value in values if value.dimension in dimensions]
            inside = set(dimensions).intersection(_FOUND_INSIDE)
            values = _apart([one for one in candidates if one[0] in inside], tokens, now, wanted)
        return sorted(values, key=lambda value: value.start)

    def resolve(self, text: str, dimension: str, now: datetime | None = None) -> dict[str, Any] | None:
        """The details of a text that is known to be of this dimension, if it has any. Even "7" is then a time."""
        now = self._in_zone(now)
        tokens, phrases = self._parse(text, now)
        kinds = {kind: its for kind, its in (DIMENSION_OF_KIND | DIMENSION_OF_LATENT_KIND).items() if its == dimension}
        values = _apart(_longest_first(phrases, tokens, kinds), tokens, now)
        return values[0].details if values else None

    def _in_zone(self, now: datetime | None) -> datetime:
        now = now or datetime.now(self._zone)
        return now.astimezone(self._zone) if now.tzinfo else now.replace(tzinfo=self._zone)

    def _parse(self, text: str, now: datetime) -> tuple[list[Token], list[Phrase]]:
        tokens = tokenize(text)
        words = scan(text, tokens, self._language)
        return tokens, GRAMMAR.parse(tokens, words, {"now": now, "language": self._language})


def _longest_first(
    phrases: Iterable[Phrase], tokens: Sequence[Token], dimension_of_kind: Mapping[str, str]
) -> list[tuple[str, Phrase]]:
    """The phrases of these kinds that are not part of a code such as AB12, each with its dimension."""

    def order(phrase: Phrase) -> tuple[int, int, int]:
        length = tokens[phrase.end - 1].end - tokens[phrase.start].start
        return -length, _RANK_OF_KIND[phrase.kind], phrase.start

    candidates = []
    for phrase in sorted((phrase for phrase in phrases if phrase.kind in dimension_of_kind), key=order):
        dimension = dimension_of_kind[phrase.kind]
        runs_on = dimension != "number" and _is_within_word(tokens, phrase.end)  # 20kg has a number
        if not (runs_on or _is_within_word(tokens, phrase.start)):
            candidates.append((dimension, phrase))
    return candidates


def _is_within_word(tokens: Sequence[Token], index: int) -> bool:
    if not 0 < index < len(tokens) or tokens[index - 1].end < tokens[index].start:
        return False
    return all(token.text.isascii() and token.text.isalnum() for token in tokens[index - 1 : index + 1])


def _apart(
    candidates: Iterable[tuple[str, Phrase]], tokens: Sequence[Token], now: datetime, chosen: Sequence[Value] = ()
) -> list[Value]:
    """`chosen`, and the value of each candidate that overlaps no earlier one."""
    values = list(chosen)
    taken = {character for value in values for character in range(value.start, value.end)}
    for dimension, phrase in candidates:
        start = tokens[phrase.start].start
        end = tokens[phrase.end - 1].end
        if not taken.isdisjoint(range(start, end)):
            continue
        taken.update(range(start, end))  # also by 30 February, which must not come back as February
        details = details_of(phrase.value, now)
        if details:
            values.append(Value(dimension, start, end, details))
    return values
