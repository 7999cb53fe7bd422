"""Amounts of money."""

from dataclasses import dataclass

from dietlite.values.chart import Rules

rules = Rules()


@dataclass(frozen=True, slots=True)
class Amount:
    """`unit` is Duckling's: an ISO code, or `$`, `£`, `cent` or `unknown`."""

    value: float
    unit: str


@dataclass(frozen=True, slots=True)
class AmountRange:
    """A range that may be open at one end."""

    least: Amount | None
    most: Amount | None


rules.same("currency", "<currency_code>")
rules.same("any_currency", "<currency:currency|currency_sign>")


@rules.add(
    "amount",
    "<number> dash? <currency:any_currency>",
    "<number> of_currency <currency:any_currency>",
    "<currency:currency_sign> <number>",
    "<currency:currency_sign> <number> <scale:money_scale>",
    "<number> <scale:money_scale> of_currency? <currency:any_currency>",
    "currency_sign <number> <currency> !number",  # $20 CAD
    "article <currency> !counted",
    "<currency:currency_code> <number> !any_currency",
)
def amount(currency: str, number: float = 1, scale: int = 1) -> Amount:
    return Amount(number * scale, currency)


@rules.add("amount", "minus <currency_sign> <number>")
def negative_amount(currency_sign: str, number: float) -> Amount:
    return Amount(-number, currency_sign)


@rules.add("amount", "<number> dash? cent")
def cents(number: float) -> Amount:
    return Amount(number, "cent")


@rules.add(
    "amount",
    "<amount> and|with? <cents:whole> cent",
    "<units:whole> <currency> with? <cents:whole> &pause",  # twenty euros fifty
    "<units:whole> +<currency:currency_sign> +<cents:whole>",  # 20€50
)
def with_cents(cents: int, amount: Amount | None = None, units: int = 0, currency: str = "") -> Amount | None:
    if amount is None and cents < 10:  # "20 euros 2 weeks ago"
        return None
    amount = amount or Amount(units, currency)
    if cents >= 100 or amount.value % 1 or amount.unit == "cent":
        return None
    return Amount(amount.value + cents / 100, amount.unit)


@rules.add("bare_amount", "<number>")
def without_currency(number: float) -> Amount:
    return Amount(number, "unknown")


@rules.add(
    "amount_range",
    "between <least:amount|bare_amount> and <most:amount>",
    "between <least:amount> and <most:bare_amount> &pause",
    "from <least:amount|bare_amount> to <most:amount>",
    "<least:amount|bare_amount> +dash +<most:amount>",
    "<least:amount> +dash +<most:bare_amount>",
)
def between(least: Amount, most: Amount) -> AmountRange | None:
    units = {least.unit, most.unit} - {"unknown"} or {"unknown"}
    if len(units) > 1 or least.value >= most.value:
        return None
    unit = units.pop()
    return AmountRange(Amount(least.value, unit), Amount(most.value, unit))


@rules.add("amount_range", "at_least <least:amount>", "at_most <most:amount>")
def open_range(least: Amount | None = None, most: Amount | None = None) -> AmountRange:
    return AmountRange(least, most)
