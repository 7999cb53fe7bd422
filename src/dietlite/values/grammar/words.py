"""Classes of words that several subjects use."""

from dietlite.values.chart import Rules

rules = Rules()

# After a number, a `pause` shows that it counts nothing, and `counted` is what it does count.
rules.fixed("pause", True, "stop|function_word|relative_day|clear_weekday|this|next|last")
rules.fixed("counted", True, "thing|unit|night_unit|currency|cent|percent|meridiem|oclock|hour_mark")

rules.same("month", "<clear_month>")
rules.same("weekday", "<clear_weekday>")
rules.fixed("day_the", True, "ordinal_day_article|day_article")  # "las 10" is no day, as "el 10" is

# Which week or Friday, counted from the present one.
rules.fixed("which", 0, "this")
rules.fixed("which", 1, "next|coming")
rules.fixed("which", -1, "last")
rules.fixed("which_after", 0, "this_after")
rules.fixed("which_after", 1, "next_after|coming_after")
rules.fixed("which_after", -1, "last_after")

# A negation reverses a bound. It reaches across words that say little, and across one other, which is mostly its verb:
# "I don't want to transfer more than $50". It does not reach the bound of a noun: "I can't see payments over $50".
rules.fixed("near_negation", True, "not", "near_negation light_word")
rules.fixed("negation", True, "near_negation", "near_negation|none !pause|filler|number|ends_negation _")
rules.fixed("negation", True, "negation light_word", "no &comparative")

# What joins alternatives. `sharing.py` reads them.
rules.fixed("link", "or", "comma? or filler? ordinal_day_article?", "slash")
rules.fixed("link", "and", "comma? and ordinal_day_article?")
rules.fixed("link", "to", "to", "dash")
rules.fixed("link", "comma", "comma")
