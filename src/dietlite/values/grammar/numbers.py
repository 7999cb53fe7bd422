"""Numbers and ordinals."""

from dietlite.values.chart import Rules

rules = Rules()

rules.same("numeral", "<spelled>", "<number_word>", "article &scale <spelled>")
rules.same("number", "<numeral>")
rules.same("ordinal", "<spelled_ordinal>", "<ordinal_word>", "<digit_ordinal>")


@rules.add("whole", "<number:digits|spelled|number_word>")
def whole(number: str | float) -> int | None:
    return int(number) if float(number).is_integer() else None


@rules.add("number", "<whole> and_a_half", "<whole> and_a_half <scale>")
def and_a_half(whole: int, scale: int = 1) -> float:
    if whole in (10**6, 10**9):  # "un million et demi"
        return whole * 1.5
    return (whole + 0.5) * scale


@rules.add("number", "<numeral> <scale>", "article <scale>")
def scaled(scale: int, numeral: float = 1) -> float:
    return numeral * scale


@rules.add("number", "article? half dash? article? <scale>", "<fraction> of? article? <scale>")
def part_of_scale(scale: int, fraction: float = 0.5) -> float:
    return fraction * scale


@rules.add("number", "minus <numeral>", "minus <numeral> <scale>")
def negative(numeral: float, scale: int = 1) -> float:
    return -numeral * scale


@rules.add("digit_ordinal", "<digits> +ordinal_suffix")
def digit_ordinal(digits: str) -> int:
    return int(digits)


@rules.add("article_as_one", "article")
def one() -> int:
    return 1


@rules.add("fraction", "<count:whole|article_as_one> dash? <denominator>")
def fraction(count: int, denominator: int) -> float | None:
    return count / denominator if count < denominator else None


@rules.add("number", "<whole> and? <fraction:fraction|written_fraction>")
def mixed(whole: int, fraction: float) -> float:
    return whole + fraction


rules.same("numeral", "<written_fraction>")
rules.same("number", "<fraction> !past|to_hour|ranked|unit")
