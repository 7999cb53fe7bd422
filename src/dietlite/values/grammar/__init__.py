"""The rules of all languages. A rule applies to a language if its file in `languages/` has words for each part.

`chart.py` explains the patterns. A kind that begins with `bare_` is latent, as Duckling says: it could as well be
something else, as "7" could. A rule's docstring gives an example of what it reads, or the reason for its condition.
"""

from dietlite.values.chart import Grammar
from dietlite.values.grammar import (
    clocks,
    days,
    fragments,
    lengths,
    moments,
    money,
    numbers,
    parts,
    periods,
    ranges,
    words,
)

_SUBJECTS = (words, numbers, money, lengths, clocks, days, periods, parts, moments, ranges, fragments)
GRAMMAR = Grammar(rule for subject in _SUBJECTS for rule in subject.rules)

# The kinds that become entities. Of two equally long phrases, the one whose kind comes first wins.
DIMENSION_OF_KIND = {
    "email": "email",
    "url": "url",
    "late_hour": "time",
    "duration": "duration",
    "stay": "duration",
    "shifted_day": "time",
    "range": "time",
    "hour_range": "time",
    "day": "time",
    "period": "time",
    "shifted_period": "time",
    "part_moment": "time",
    "moment": "time",
    "shifted_moment": "time",
    "hours": "time",
    "open_range": "time",
    "amount": "amount-of-money",
    "number": "number",
    "amount_range": "amount-of-money",
    "ordinal": "ordinal",
    "lone_time": "time",  # only where it is all that the text says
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
DIMENSION_OF_ANY_KIND = DIMENSION_OF_KIND | DIMENSION_OF_LATENT_KIND
