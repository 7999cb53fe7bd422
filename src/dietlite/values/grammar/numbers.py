"""Numbers and ordinals."""

import math
from typing import NamedTuple

from dietlite.values.chart import Rules
from dietlite.values.clock import Clock
from dietlite.values.language import Language

rules = Rules()

_GROUP_SCALES = (10**3, 10**6, 10**9)


class Scaled(NamedTuple):
    """A number that names its scale, as "15k" and "2 million" do."""

    factor: float
    scale: int


rules.same(
    "numeral",
    "<spelled>",
    "<with_commas>",
    "<number_word>",
    "<written_fraction>",
    "<pair>",
    "<numeral> +dash &and|or|to",
)
rules.same("number", "<numeral>", "<fraction> !past|to_hour|ranked|unit")
rules.same("ordinal", "<spelled_ordinal>", "<ordinal_word>", "<digit_ordinal>")
rules.fixed("article_as_one", 1, "article")


@rules.add("numeral", "article &scale <spelled>")
def with_article(spelled: float) -> float | None:
    """As in "a hundred and five". "A hundred thousand" is `scaled`."""
    return spelled if math.log10(spelled) % 1 else None


@rules.add("with_commas", "<head:spelled> comma <rest:spelled|with_commas>")
def with_commas(head: float, rest: float) -> float | None:
    """As in "three thousand, four hundred and two"."""
    return head + rest if any(head % scale == 0 and 100 <= rest < scale for scale in _GROUP_SCALES) else None


@rules.add("whole", "<number:digits|spelled|with_commas|number_word|pair>")
def whole(number: str | float) -> int | None:
    return int(number) if float(number).is_integer() else None


@rules.add("numeral", "<whole> point <digits>")
def with_decimals(whole: int, digits: str) -> float:
    return float(f"{whole}.{digits}")


@rules.add("number", "<hundreds:spelled> <rest:spelled> !counted|scale|month|ranked")
def without_hundred(hundreds: float, rest: float, language: Language) -> float | None:
    """As in "one twenty two"."""
    fits = language.code == "en" and hundreds in range(1, 10) and rest in range(10, 100)
    return hundreds * 100 + rest if fits else None


@rules.add("number", "<number:numeral> open_bracket <again:numeral> close_bracket")
def repeated(number: float, again: float) -> float | None:
    """As in "forty-five (45)"."""
    return number if number == again else None


@rules.add("scaled", "<factor:numeral|article_as_one> <scale>", "<factor:pair> of <scale>")
@rules.add("scaled", "<factor:fraction> of? article? <scale>")
def scaled(factor: float, scale: int) -> Scaled:
    return Scaled(factor, scale)


@rules.add("scaled", "<whole> and? <fraction:fraction|written_fraction> <scale>")
def mixed_scaled(whole: int, fraction: float, scale: int) -> Scaled:
    return Scaled(whole + fraction, scale)


@rules.add("scaled", "<factor:numeral> +<scale:scale_letter>")
def scaled_by_letter(factor: float, scale: int) -> Scaled | None:
    """Takes "5M" and "1.2G", but "5G" is a network."""
    return Scaled(factor, scale) if scale < 10**9 or factor % 1 else None


@rules.add("scaled", "<scaled> <scale>")
def scaled_again(scaled: Scaled, scale: int) -> Scaled | None:
    """As in "2 hundred thousand"."""
    return Scaled(scaled.factor * scaled.scale, scale) if scaled.scale < scale else None


@rules.add("scaled", "article? half dash? article? <scale>", "<factor:whole> and_a_half <scale>")
@rules.add("scaled", "<factor:numeral> <scale> and_a_half")
def scaled_and_a_half(scale: int, factor: float = 0) -> Scaled:
    return Scaled(factor + 0.5, scale)


@rules.add("scaled", "article? <scale> and_a_half")
def one_and_a_half(scale: int) -> Scaled:
    return Scaled(1.5, scale)


@rules.add("number", "<scaled>")
def multiplied(scaled: Scaled) -> float:
    return scaled.factor * scaled.scale


@rules.add("number", "<scaled> <rest:number> !unit|ranked")
def with_rest(scaled: Scaled, rest: float) -> float | None:
    """As in "2 mil 500". A short rest may be a decimal, as in "2 millions 5"."""
    return multiplied(scaled) + rest if scaled.scale / 10 <= rest < scaled.scale and scaled.factor % 1 == 0 else None


@rules.add("number", "minus <number>")
def negative(number: float) -> float | None:
    return -number if number >= 0 else None


@rules.add("digit_ordinal", "<digits> +ordinal_suffix", "<digits> +dot +ordinal_suffix")
def digit_ordinal(digits: str) -> int:
    return int(digits)


@rules.add("fraction", "<count:whole|article_as_one> dash? <denominator>")
def fraction(count: int, denominator: int) -> float | None:
    return count / denominator if 0 < count < denominator else None


@rules.add("number", "<whole> and? <fraction:fraction|written_fraction>", "<whole> and_a_half")
def mixed(whole: int, fraction: float = 0.5) -> float | None:
    """The half of "two million and a half" is half a million."""
    return whole + fraction if whole < 1000 or whole % 1000 else None


# A `figure` is the least by which two alternatives differ: the 3 and the 4 of "3 or 4 hundred euros".
rules.same("figure", "<figure:ordinal|dotted_day>")
rules.same("day_figure", "<figure:dotted_day|written_day>")


@rules.add("figure", "<numeral>")
def figure(numeral: float) -> float | None:
    return numeral if numeral < 100 or numeral % 100 else None


@rules.add("figure", "<clock:written_clock|bare_clock>")
def figure_of_clock(clock: Clock) -> float | None:
    return None if clock.grain == "hour" else clock.hour + clock.minute / 60


@rules.add("figure", "<hour> letter_h|hour_mark|oclock <minute>")
def figure_with_mark(hour: Clock, minute: int) -> float:
    """The minutes of "14 ou 16h30" are not shared."""
    return hour.hour + minute / 60
