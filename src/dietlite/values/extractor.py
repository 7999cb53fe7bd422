"""From a text to its built-in values."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from tzlocal import get_localzone

from dietlite.values.clauses import find_clauses
from dietlite.values.ends import matching_end
from dietlite.values.grammar import DIMENSION_OF_ANY_KIND, DIMENSION_OF_KIND, DIMENSION_OF_LATENT_KIND
from dietlite.values.language import language_of
from dietlite.values.parsing import Candidate, Parse, non_overlapping
from dietlite.values.shapes import details_of
from dietlite.values.sharing import share_among_alternatives, share_days
from dietlite.values.times import AHEAD, Outlook

# If the larger value is not asked for, these are still found inside it, as Duckling finds them.
_FOUND_INSIDE = ("number", "ordinal", "duration", "amount-of-money")
# A part of one of these means the whole: the "$2" of "$2 mil", or the "Friday" of "a week on Friday".
_INDIVISIBLE_KINDS = ("amount", "shifted_day")


class Value(NamedTuple):
    """A value at `text[start:end]`. `details` are what Duckling calls its value."""

    dimension: str
    start: int
    end: int
    details: dict[str, Any]


class Extractor:
    """Finds built-in values. Threads may share one, and making one for each message costs next to nothing.

    Args:
        locale: Such as `fr_FR`, as `options.read_locale` returns it.
        timezone: Such as `Europe/Paris`, as `options.read_timezone` returns it. The default is the machine's.
    """

    def __init__(self, locale: str, timezone: str | None = None) -> None:
        self._language = language_of(locale)
        self._zone = ZoneInfo(timezone) if timezone else get_localzone()

    def parse(self, text: str, now: datetime | None = None) -> "ParsedText":
        """Reads a text. "Tomorrow" counts from `now`, which is in the extractor's zone unless it has an offset."""
        now = now or datetime.now(self._zone)
        now = now.astimezone(self._zone) if now.tzinfo else now.replace(tzinfo=self._zone)
        return ParsedText(Parse(text, self._language, now))


class ParsedText:
    """The values of one text, which can be listed by dimension or resolved for a span."""

    def __init__(self, parse: Parse) -> None:
        self._parse = parse
        self._chosen = share_among_alternatives(parse)
        self._outlooks: dict[int, Outlook] = {}
        if any(one.dimension == "time" for one in self._chosen):
            clauses = find_clauses(parse.text, self._chosen, parse.language)
            self._outlooks = {start: clause.outlook for start, clause in clauses.items()}
            self._chosen = share_days(parse, self._chosen, clauses)

    def values(self, dimensions: Collection[str], expected: Collection[str] = ()) -> list[Value]:
        """The values of these dimensions, in order. They do not overlap, but for one that is only `expected`."""
        chosen = [one for one in self._chosen if one.dimension in dimensions]
        if len(chosen) < len(self._chosen):
            inside = [one for one in self._parse.sure if one.dimension in dimensions and one.dimension in _FOUND_INSIDE]
            chosen = self._parse.without_fragments(non_overlapping(chosen + inside))
        for dimension in sorted(set(expected) - {one.dimension for one in chosen}):
            chosen += self._latent_candidates(dimension)[:1]

        values = []
        for one in sorted(chosen, key=lambda one: one.start):
            if details := self._details(one):  # 30 February has none, and has kept February out
                values.append(Value(one.dimension, one.start, one.end, details))
        return values

    def resolve(self, start: int, end: int, dimension: str) -> dict[str, Any] | None:
        """The details of `text[start:end]`, which is known to be of this dimension. Even "7" is then a time."""
        chosen = [one for one in self._chosen if one.dimension == dimension and one.overlaps(start, end)]
        if any(one.value is None for one in chosen):
            return None
        around = chosen + [one for one in self._parse.sure if one.dimension == dimension and one.overlaps(start, end)]
        covering = [one for one in around if one.covers(start, end)]
        if covering and (covering[0].end - covering[0].start == end - start or covering[0].kind in _INDIVISIBLE_KINDS):
            return self._details(covering[0])

        now = self._parse.now
        outlook = self._outlooks.get(around[0].start, AHEAD) if around else AHEAD
        alone = self._parse.of(self._parse.text[start:end])
        own = [one for one in alone.candidates(DIMENSION_OF_ANY_KIND) if one.dimension == dimension]
        if covering and (meant := matching_end(covering[0].value, [one.value for one in own], now, outlook)):
            return details_of(meant, now)
        sure = [one for one in own if one.kind in DIMENSION_OF_KIND]
        candidates = sure + covering + own + around
        return details_of(candidates[0].value, now, outlook) if candidates else None

    def _details(self, candidate: Candidate) -> dict[str, Any] | None:
        return details_of(candidate.value, self._parse.now, self._outlooks.get(candidate.start, AHEAD))

    def _latent_candidates(self, dimension: str) -> list[Candidate]:
        """The latent candidates of this dimension, such as a bare "7" for a time, that no noun follows."""
        candidates = self._parse.candidates(DIMENSION_OF_LATENT_KIND)
        return [one for one in candidates if one.dimension == dimension and self._parse.is_before_pause(one.end)]
