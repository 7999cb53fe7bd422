"""Numbers as a text writes them: in digits with their separators, or in words."""

import re
import unicodedata
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from text_to_num import find_numbers

from dietlite.values.chart import Phrase
from dietlite.values.language import Language


class Match(NamedTuple):
    """Like a `Phrase`, but `start` and `end` count characters."""

    kind: str
    start: int
    end: int
    value: Any


_MOST_CHARACTERS = 40
_DIGIT_GROUPS = re.compile(r"\d+(?:[.,'’]\d+)*")
_SPACED_THOUSANDS = re.compile(r"(?<![\d.,:/])(?<!\d\s)[1-9]\d{0,2}(?:[ \xa0\u202f\u2009]\d{3}){1,5}(?:[.,]\d+)?(?!\d)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,'’])(?:\d{2,3}\1)*\d{3}")  # groups of two are India's
_DECIMAL = re.compile(r"(?P<whole>.+)(?P<point>[.,])(?P<decimals>\d+)")
_APOSTROPHE_DECIMAL = re.compile(r"\d+['’]\d\d?")  # as Spain writes prices
_NO_WHOLE_PART = re.compile(r"(?:(?<![\w.,])\.|(?<!\S),)(\d{1,9})(?![\d.,])")
_NO_DECIMALS = re.compile(r"[.,][-–—]{1,2}(?!\d)")  # as in "50,- Euro"
_FRACTION = re.compile(r"(?<![\d/.,])(\d{1,3})/(\d{1,3})(?![\d/])")
_FRACTION_SIGN = re.compile("[¼-¾⅐-⅞]")


def in_digits(text: str, language: Language) -> Iterator[Match]:
    """Each `numeral`, with its value. A plain whole number is also `digits`, with its text."""
    within_spaced: set[int] = set()
    for match in _SPACED_THOUSANDS.finditer(text):
        # In English, "2 100" is more often two numbers.
        is_sure = " 000" in match[0] or " " not in match[0] or text.endswith(("$", "€", "£"), 0, match.start())
        if is_sure or language.decimal_symbol == ",":
            within_spaced.update(range(*match.span()))
            yield from _numeral("".join(match[0].split()).replace(",", "."), match.start(), match.end(), ".")
    for match in _DIGIT_GROUPS.finditer(text):
        if match.start() in within_spaced:
            continue
        found = list(_numeral(match[0], match.start(), match.end(), language.decimal_symbol))
        if not found and "." not in match[0]:  # a list, as in "rooms 1,2,3"
            for item in re.finditer(r"\d+", match[0]):
                found += _numeral(item[0], match.start() + item.start(), match.start() + item.end(), ".")
        yield from found
        if found and (dash := _NO_DECIMALS.match(text, match.end())):
            yield found[-1]._replace(end=dash.end())
    for match in _NO_WHOLE_PART.finditer(text):
        if match[0][0] in (".", language.decimal_symbol):
            yield Match("numeral", *match.span(), float(f".{match[1]}"))
    for match in _FRACTION.finditer(text):
        if 0 < int(match[1]) < int(match[2]):
            yield Match("written_fraction", *match.span(), int(match[1]) / int(match[2]))
    for match in _FRACTION_SIGN.finditer(text):
        yield Match("written_fraction", *match.span(), unicodedata.numeric(match[0]))


def _numeral(written: str, start: int, end: int, decimal_symbol: str) -> Iterator[Match]:
    if len(written) > _MOST_CHARACTERS:
        return
    if written.isdecimal():
        yield Match("digits", start, end, written)
    value = _value(written, decimal_symbol)
    if value is not None:
        yield Match("numeral", start, end, value)


def _value(written: str, decimal_symbol: str) -> float | None:
    """The value of a number in digits. The locale decides only ambiguous ones, such as 1.000, and not 1.000,50."""
    if written.isdecimal():
        return int(written)
    if _THOUSANDS.fullmatch(written) and written.count(decimal_symbol) != 1:
        return int(re.sub(r"\D", "", written))
    if decimal_symbol == "," and _APOSTROPHE_DECIMAL.fullmatch(written):
        return float(re.sub(r"\D", ".", written))
    parts = _DECIMAL.fullmatch(written)
    if not parts or parts["point"] in parts["whole"]:
        return None
    if not (parts["whole"].isdecimal() or _THOUSANDS.fullmatch(parts["whole"])):
        return None
    if parts["point"] == "," != decimal_symbol and len(parts["decimals"]) > 2:  # as in "March 3,2022"
        return None
    return float(re.sub(r"\D", "", parts["whole"]) + "." + parts["decimals"])


class _Word(NamedTuple):
    """A token as text2num wants it."""

    spelling: str

    def text(self) -> str:
        return self.spelling.encode(errors="replace").decode()  # text2num panics on a lone surrogate

    def nt_separated(self, previous: object) -> bool:
        return False

    def not_a_number_part(self) -> bool:
        return len(self.spelling) > _MOST_CHARACTERS * 2


def in_words(words: Sequence[str], ands: Container[int], language: Language) -> Iterator[Phrase]:
    """Each `spelled` number and `spelled_ordinal` among these folded words. `ands` are the indices of "and"."""
    for pattern, spelling in language.respellings.items():
        words = [pattern.sub(spelling, word) for word in words]
    found = find_numbers([_Word(word) for word in words], language.code, 0)
    # text2num reads "one hundred and two hundred" as 102 and 100. Without that "and", it reads 100 and 200.
    greedy = [one for one, following in pairwise(found) if one.end == following.start and following.value % 100 == 0]
    cuts = {max((index for index in range(one.start, one.end) if index in ands), default=None) for one in greedy}
    if cuts - {None}:
        parted = [_Word(";" if index in cuts else word) for index, word in enumerate(words)]
        found = find_numbers(parted, language.code, 0)
    for one in found:
        yield Phrase("spelled_ordinal" if one.is_ordinal else "spelled", one.start, one.end, tidy(one.value))


def counts_of_scales(phrases: Sequence[Phrase]) -> Iterator[Phrase]:
    """Yields the "three" of "three hundred" as a `numeral` of its own, for ranges such as "two to three hundred".

    An `inner_scale` is a scale only here: "trois cents" is 300, but "50 cents" is money.
    """
    scales = {phrase.end: phrase for phrase in phrases if phrase.kind in ("scale", "inner_scale")}
    for number in phrases:
        scale = scales.get(number.end)
        if number.kind == "spelled" and scale and number.start < scale.start:
            count, rest = divmod(number.value, scale.value)
            if count < min(scale.value, 1000) and not rest:
                yield Phrase("numeral", number.start, scale.start, count)
                yield scale._replace(kind="scale")


def tidy(number: float) -> float:
    """Rounds off floating-point noise, and returns an `int` if the number is whole."""
    number = round(number, 10)
    return int(number) if number == int(number) else number
