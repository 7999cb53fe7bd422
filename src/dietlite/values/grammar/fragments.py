"""Values with a word beside them that changes them, and that no rule could read with them.

"The Friday after the wedding" is not the coming Friday, and "several hundred dollars" is not $100. Each pattern here
holds such a value and its leftover words. It makes an `unread` phrase, which names the dimensions to withhold.
"""

from dietlite.values.chart import Rules

rules = Rules()

_TIME = ("time",)
_QUANTITY = ("amount-of-money", "number", "duration")

rules.fixed("any_time", True, "time|hours|late_hour|hour_range|range|open_range")
rules.fixed("time_of_day", True, "hours|late_hour|hour_range|moment|open_range")
rules.fixed("quantity", True, "amount|amount_range|number|duration")
rules.fixed("calendar_word", True, "weekday|month|weekend|season|holiday|part_of_day")


@rules.add("another", "<which>")
def another(which: int) -> bool | None:
    """ "Next" and "last" change a value, and "this" does not."""
    return which != 0 or None


# Which one is meant, or which part of it.
rules.fixed(
    "unread",
    _TIME,
    "another|position|changes_time the? &calendar_word|which any_time",  # the second Friday, next next week
    "day_beside|unknown_day the? any_time",  # la veille au soir
    "changes_time of any_time",  # the ides of March
    "third of the? period|shifted_period|range",  # the end of the next two weeks
    "position unit|night_unit|half_word of|in period",  # the last working day of May
    "the last unit|weekday|weekend of",  # the last week of my trip
    "the weekday|weekend part_of_day? direction",  # the Friday after the wedding
    "the unit|weekday|weekend &direction any_time",  # the day after the Tuesday after Easter
    "weekday|short_weekday +dash +any_time",  # Mon-Fri 9am
    "direction +dash +any_time",  # après-après-après-demain
    "on|day_article|day_the? named_day|date|period changes_time_after",  # am Montag darauf
    "any_time of the? week_word|month_word",  # le vendredi de la semaine d'après
    "any_time of the? _ week_word|month_word",  # Friday of that week
    "amount|duration &article shifted_day",  # $20 a week on Friday
    "any_time less|plus length|fraction",  # tomorrow plus 2 days
)
# The minutes, and the zone.
rules.fixed(
    "unread",
    _TIME,
    "fraction_of_hour|short_of past|to_hour|of? &any_clock any_time",
    "digits +colon|dot +any_time",  # 25:30 pm
    "time_of_day less|plus|minus whole &pause",
    "time_of_day past &stop",  # at five past
    "any_time and_a_part",
    "time_of_day open_bracket? unknown_zone",
    "time_of_day capitalized capitalized? zone_after_place",  # 3pm Tokyo time
    "time_of_day comma? zone_before_place capitalized",  # 15h heure de Tokyo
)
# Greetings and names.
rules.fixed(
    "unread",
    _TIME,
    "wish &calendar_word|third any_time",  # have a nice weekend
    "have_a _ weekend",
    "person_word first_name|family_name",  # my name is April
    "first_name !weekday|relative_day capitalized|person_after",  # April Smith
    "place_word of? the? any_time",  # rue du 8 mai 1945
)


@rules.add("unread", "<day:whole|ordinal|dotted_day> of? &month period")
def no_day_of_the_month(day: int) -> tuple[str, ...] | None:
    """32 March is not March."""
    return _TIME if 31 < day < 40 else None


rules.fixed(
    "unread",
    _QUANTITY,
    "vague of? &scale quantity",  # several hundred dollars
    "currency_sign? numeral &scale quantity",  # 2 mil quinientos
    "ordinal of &scale quantity",  # un octavo de millón
    "spelled with &spelled amount",  # dos con cinco euros
    "currency_sign? number of? unread_scale",  # $2 zillion
    "digits +colon|apostrophe +duration|amount",  # 1:75 hours
    "duration|amount and_a_part",
    "scaled amount",  # 2 millions 5 euros
    "scaled digits &stop",  # 1 million 2
    "spelled &spelled amount !banknote",  # nineteen ninety-nine dollars, but not two twenty dollar bills
)
