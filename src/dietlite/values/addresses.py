"""Email addresses, URLs and phone numbers. The value of each is Duckling's."""

import re
from collections.abc import Container, Iterator

import phonenumbers

from dietlite.values.numerals import Match

_HOST = r"(?:[^\W_][\w-]{0,62}\.){1,8}(?P<ending>[^\W\d_]{2,24})\b"
_EMAIL = re.compile(rf"(?<![\w.+-])\w[\w.+'%-]{{0,63}}@{_HOST}")
_PORT_AND_PATH = r"(?::\d{1,5})?(?P<path>[/?#][^\s<>\"]+|/)?"
_URL_WITH_SCHEME = re.compile(rf"\b(?:https?|ftp)://(?:[\w:.%-]{{1,99}}@)?(?P<host>\w[\w.-]*){_PORT_AND_PATH}", re.I)
_BARE_URL = re.compile(rf"(?<![\w@./-])(?P<host>{_HOST})(?!@){_PORT_AND_PATH}")
# Without www or a path, "thanks.it works" is a missing space. So endings that are words too do not count.
_SURE_ENDING = re.compile("com|org|net|edu|gov|info|biz|io|ai|app|dev|co|eu|uk|fr|de|ch|ca|au|nz|ie|nl|mx|ar|br")
_DIGIT_RUN = re.compile(r"[+(\[]{0,2}\d(?:[\s()\[\]./:‐-―-]{0,3}\d)*")
_DATE_OR_TIME = re.compile(
    r"(?<!\S)(?:\d\d?([./-])\d\d?\1\d{4}|(?:19|20)\d\d([./-])\d\d?\2\d\d?|\d\d?[:/]\d\d?(?:[:/]\d\d)?)(?!\S)"
)
_FEWEST_PHONE_DIGITS = 7
_MOST_DIGITS_IN_A_RUN = 40  # three numbers in a row. phonenumbers is slow on longer runs
_LONGEST_EXTENSION = len(", extension 123456")
_GROUPS_OF_FOUR = re.compile(r"\d{4}(?:[ -]\d{4})+")  # the end of a card's number
_GROUP_BEFORE = re.compile(r"\d{4}[ -]$")


def emails(text: str) -> Iterator[Match]:
    """Each email address."""
    for match in _EMAIL.finditer(text):
        yield Match("email", *match.span(), {"value": match[0]})


def urls(text: str) -> Iterator[Match]:
    """Each URL, with or without its scheme."""
    matches = list(_URL_WITH_SCHEME.finditer(text))
    for match in _BARE_URL.finditer(text):
        has_path = (match["path"] or "").startswith("/")
        if has_path or match["host"].lower().startswith("www.") or _SURE_ENDING.fullmatch(match["ending"].lower()):
            matches.append(match)
    for match in matches:
        closing = ".,;:!?'»”]" if "(" in match[0] else ".,;:!?'»”])"
        url = match[0].rstrip(closing)
        domain = match["host"].lower().removeprefix("www.").rstrip(".")
        yield Match("url", match.start(), match.start() + len(url), {"value": url, "domain": domain})


def phone_numbers(text: str, region: str, unit_starts: Container[int]) -> Iterator[Match]:
    """Each number that could be dialled from the region, whether or not it is assigned.

    `unit_starts` are the offsets of words such as "am" and "May". The digits before those are no phone number.
    """
    for run in _DIGIT_RUN.finditer(text):
        digit_count = sum(map(str.isdecimal, run[0]))
        if not _FEWEST_PHONE_DIGITS <= digit_count <= _MOST_DIGITS_IN_A_RUN:
            continue
        # Dates and times are blanked out, with a sign that no phone number has.
        written = _DATE_OR_TIME.sub(lambda match: "*" * len(match[0]), run[0])
        is_before_unit = any(run.end() + gap in unit_starts for gap in range(len(". ") + 1))
        for attempt in _attempts(written, text[run.end() : run.end() + _LONGEST_EXTENSION], is_before_unit):
            found = [one for one in _dialled(attempt, region) if one.start < len(written)]
            yield from (one._replace(start=run.start() + one.start, end=run.start() + one.end) for one in found)
            if found:
                break


def _attempts(digits: str, following: str, is_before_unit: bool) -> list[str]:
    """The texts in which to look for a phone number, likeliest first."""
    shorter, _, last_group = digits.rpartition(" ")
    if not is_before_unit or len(last_group) > 3:
        return [digits + following]
    is_amount = digits[0] in "123456789" and sum(map(str.isdecimal, digits)) < 9  # "4471 300 €"
    return [] if is_amount else [shorter, digits + following]


def _dialled(text: str, region: str) -> Iterator[Match]:
    for match in phonenumbers.PhoneNumberMatcher(text, region, phonenumbers.Leniency.POSSIBLE):
        written = match.raw_string
        number = match.number
        digits = phonenumbers.normalize_digits_only(written)
        is_part_of_longer = _GROUP_BEFORE.search(text, max(match.start - 5, 0), match.start)
        if len(digits) < _FEWEST_PHONE_DIGITS or (is_part_of_longer and _GROUPS_OF_FOUR.fullmatch(written)):
            continue
        looks_like_an_amount = written.isdecimal() and not written.startswith("0") and len(written) < 10
        if looks_like_an_amount and not (len(written) == 9 and phonenumbers.is_valid_number(number)):
            continue
        if written.lstrip("([").startswith("+"):
            digits = f"(+{number.country_code}) {phonenumbers.national_significant_number(number)}"
        elif number.extension:
            digits = digits.removesuffix(number.extension)
        if number.extension:
            digits += f" ext {number.extension}"
        yield Match("phone-number", match.start, match.end, {"value": digits})
