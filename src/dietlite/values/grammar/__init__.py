"""The rules of all languages. A rule applies to a language if its file in `languages/` has words for each part.

`chart.py` explains the patterns. A kind that begins with `bare_` could as well be something else, as "7" could.
"""

from dietlite.values.chart import Grammar
from dietlite.values.grammar import clocks, days, lengths, moments, money, numbers, periods, ranges

GRAMMAR = Grammar(
    rule for module in (numbers, money, lengths, clocks, days, periods, moments, ranges) for rule in module.rules
)

# The kinds that become entities. Of two equally long phrases, the one whose kind comes first wins.
DIMENSION_OF_KIND = {
    "email": "email",
    "url": "url",
    "late_hour": "time",
    "duration": "duration",
    "stay": "duration",
    "range": "time",
    "hour_range": "time",
    "day": "time",
    "shifted_day": "time",
    "period": "time",
    "moment": "time",
    "hours": "time",
    "open_range": "time",
    "number": "number",
    "amount": "amount-of-money",
    "amount_range": "amount-of-money",
    "ordinal": "ordinal",
    "phone-number": "phone-number",
}
# These count too where a text is known to be of their dimension.
DIMENSION_OF_LATENT_KIND = {
    "present": "time",
    "bare_day": "time",
    "bare_period": "time",
    "bare_hours": "time",
    "numbered_day": "time",
    "bare_amount": "amount-of-money",
    "bare_duration": "duration",
    "article_as_one": "number",
}
