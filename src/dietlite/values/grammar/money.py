"""Amounts of money."""

from dataclasses import dataclass

from dietlite.values.chart import Rules
from dietlite.values.grammar.numbers import Scaled
from dietlite.values.language import Language

rules = Rules()

_VAGUE_UNITS = ("$", "£", "unknown")  # a currency's name after the number says more


@dataclass(frozen=True, slots=True)
class Amount:
    """`unit` is Duckling's: an ISO code, or `$`, `£`, `cent` or `unknown`."""

    value: float
    unit: str
    scale: int = 1  # that of its last word: 1000 in "15k", but not in "15,000"


@dataclass(frozen=True, slots=True)
class AmountRange:
    """A range that may be open at one end."""

    least: Amount | None
    most: Amount | None


# A `symbol` may stand on either side of its number, and a `currency` only after it.
rules.same("symbol", "<symbol:currency_sign|currency_code>")
rules.same("currency", "<currency_code>")


@rules.add("money_scaled", "<factor:number> <scale:money_scale>", "<factor:article_as_one> <scale:money_scale>")
def money_scaled(factor: float, scale: int) -> Scaled:
    """The "m" of "$2m" is a million only beside a currency."""
    return Scaled(factor, scale)


@rules.add("bare_amount", "<number:scaled|number>")
@rules.add("sum", "<number:scaled|money_scaled|number>")
def without_currency(number: Scaled | float) -> Amount:
    if isinstance(number, Scaled):
        return Amount(number.factor * number.scale, "unknown", number.scale)
    return Amount(number, "unknown")


@rules.add("leading_symbol", "symbol +sum")
def touching_its_number() -> bool:
    """Marks a symbol that belongs to the number after it, so that "three $100 bills" has no $3."""
    return True


@rules.add("leading_symbol", "currency_sign <sum> !counted|month|colon|symbol", "<code:currency_code> <sum> !counted")
def apart_from_its_number(sum: Amount, language: Language, code: str = "") -> bool | None:
    """As in "account 4471 $ 300". After a code, two digits are likelier cents."""
    return (language.currency_comes_first and (not code or sum.value >= 100)) or None


@rules.add(
    "amount",
    "<sum> +<unit:symbol>",
    "<sum> !leading_symbol dash|of_currency? <unit:currency|currency_sign>",
    "<unit:currency_sign> <sum>",
    "<unit:currency_code> <sum> !currency",
)
def amount(sum: Amount, unit: str) -> Amount:
    return Amount(sum.value, unit, sum.scale)


@rules.add("amount", "<sign:currency_sign> <sum> <unit:currency> !number")
def named_twice(sign: str, sum: Amount, unit: str) -> Amount | None:
    """As in "$20 CAD"."""
    return amount(sum, unit) if sign in (unit, *_VAGUE_UNITS) else None


@rules.add("amount", "article <unit:currency> !counted")
def one(unit: str) -> Amount:
    return Amount(1, unit)


@rules.add("amount", "half article? <unit:currency>")
def half(unit: str) -> Amount:
    return Amount(0.5, unit)


@rules.add("amount", "<amount> and_a_half")
def and_a_half(amount: Amount) -> Amount | None:
    return Amount(amount.value + amount.scale / 2, amount.unit, amount.scale) if amount.value % 1 == 0 else None


@rules.add("amount", "<factor:number|article_as_one> grand")
def grand(factor: float) -> Amount:
    return Amount(factor * 1000, "unknown", 1000)


@rules.add("amount", "minus <unit:symbol> <sum>", "<unit:symbol> +dash +<sum>")
def negative_amount(unit: str, sum: Amount) -> Amount:
    return Amount(-sum.value, unit)


@rules.add("amount", "<number> dash? cent", "<number> +cent_letter", "<number> cent_letter &stop")
def cents(number: float) -> Amount:
    return Amount(number, "cent")


@rules.add("amount", "<amount> and|with|comma? <cents:whole> cent|cent_letter")
def with_cents(amount: Amount, cents: int) -> Amount | None:
    if cents >= 100 or amount.value % 1 or amount.unit == "cent":
        return None
    return Amount(amount.value + cents / 100, amount.unit)


@rules.add("cents_figure", "<cents:digits|spelled>")
def cents_figure(cents: str | float) -> int | None:
    """Two digits or a round word, since "20 euros 2 weeks ago" has no cents."""
    fits = len(cents) == 2 if isinstance(cents, str) else cents in range(10, 100)
    return int(cents) if fits else None


@rules.add(
    "amount",
    "<units:whole|article_as_one> <unit:currency> with? <cents:cents_figure> &pause",  # a dollar fifty
    "<units:whole> +<unit:currency_sign> +<cents:cents_figure>",  # 20€50
    "<units:whole> with <cents:cents_figure> <unit:currency|currency_sign>",  # doce con cincuenta euros
    "<units:whole> <unit:currency> and <cents:cents_figure> &stop",
)
def with_unnamed_cents(units: int, unit: str, cents: int) -> Amount:
    return Amount(units + cents / 100, unit)


@rules.add("amount", "<unit:symbol> <units:whole> and <cents:cents_figure> &stop")
def with_cents_after_and(units: int, unit: str, cents: int) -> Amount | None:
    """Takes "$3 and fourteen", but not "$100 and fifty"."""
    return with_unnamed_cents(units, unit, cents) if units < 100 else None


@rules.add(
    "amount_range",
    "between <least:amount|sum> and|to|dash <most:amount>",
    "between <least:amount> and|to|dash <most:sum> &pause",
    "from <least:amount|sum> to|until|dash <most:amount>",
    "from <least:amount> to|until|dash <most:sum> &pause",
    "<least:amount|sum> +dash +<most:amount>",
    "<least:amount> +dash +<most:sum>",
    "<least:amount> dash <most:amount>",
    "at_least <least:amount|sum> and|but? at_most <most:amount>",
)
def between(least: Amount, most: Amount) -> AmountRange | None:
    """The ends share their currency, and their scale: "$10-15k" begins at $10,000, but "$500-2k" at $500."""
    units = {least.unit, most.unit} - {"unknown"} or {"unknown"}
    if len(units) > 1 or least.value >= most.value:
        return None
    unit = units.pop()
    shares_scale = least.scale < most.scale and least.value * most.scale < most.value
    return AmountRange(Amount(least.value * (most.scale if shares_scale else 1), unit), Amount(most.value, unit))


@rules.add(
    "amount_range",
    "<least:amount|sum> to <most:amount>",
    "<least:amount> dash <most:sum> &pause",
    "<least:amount> to <most:sum> &pause",
)
def between_unannounced(least: Amount, most: Amount) -> AmountRange | None:
    """Takes "20 to 30 euros" and "$10 to 15k". Ends that are far apart are two things: "2 à 15 euros"."""
    if most.scale > 1:
        return between(least, most) if least.value * most.scale * 10 >= most.value else None
    return between(least, most) if least.unit == "unknown" and least.value * 3 >= most.value else None


@rules.add(
    "open_amount",
    "at_least <least:amount>",
    "at_most <most:amount>",
    "<least:amount> &or|and or_more !sum|symbol",
    "<most:amount> &or|and or_less !sum|symbol",
    "<least:amount> or_more &pause",  # "$100 minimum balance" is no bound
    "<most:amount> or_less &pause",
    "<least:amount> +plus !sum|symbol",
)
def open_range(least: Amount | None = None, most: Amount | None = None) -> AmountRange:
    return AmountRange(least, most)


rules.same("amount_range", "<open_amount>")


@rules.add(
    "amount_range",
    "negation &at_least|at_most <bound:open_amount>",
    "<bound:open_amount> not_after &stop",
)
def reversed_range(bound: AmountRange) -> AmountRange:
    return AmountRange(bound.most, bound.least)
