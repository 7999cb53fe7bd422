"""Hides card numbers, IBANs, e-mail addresses and phone numbers in a text.

People mistype these and group them in every way, so no checksum or numbering plan is asked for. Any number of seven
digits or more is hidden, unless it is written as a date, a time or an amount.
"""

import unicodedata
from collections.abc import Iterator

import regex

_FEWEST_DIGITS = 7  # of a local phone number
_FEWEST_IBAN_CHARACTERS = 15


def _pattern(source: str) -> regex.Pattern[str]:
    return regex.compile(source, regex.VERBOSE | regex.IGNORECASE | regex.VERSION1)


# Where no space ends a word, an address is the run of other letters around its @.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}"
_LETTER = rf"[\w--[{_UNSPACED}]]"
_MAILBOX = rf"(?<!{_LETTER}) {_LETTER} [{_LETTER}.+'%-]*+"
_LABEL = rf"[{_LETTER}-]++"
_ENDING = rf"[{_LETTER}--\d]{{2,}}+"
_PROVIDER = r"(?: gmail | googlemail | hotmail | outlook | yahoo | icloud | aol | gmx | protonmail ) \b"
_AT = r"\ ? (?: @ | [(\[] at [)\]] ) \ ?"
_SPELT_DOT = r"(?: \ dot\  | \ ?[(\[] dot [)\]]\ ? )"
_ANY_AT = _pattern(r"@ | \b at \b")
_EMAIL = _pattern(rf"""
    (?: {_MAILBOX} (?: {_SPELT_DOT} {_LABEL} ){{0,2}} | [{_UNSPACED}]{{1,4}} (?=@) )
    (?: {_AT} (?: {_LABEL} (?: \. | {_SPELT_DOT} ) ){{1,8}} {_ENDING}
      | \ at\  (?: {_LABEL} {_SPELT_DOT} ){{1,8}} {_ENDING}
      | \ at\  {_PROVIDER} (?: \. {_ENDING} ){{1,2}}
      | {_AT} {_PROVIDER}                                       # with its ending mistyped or left out
    )
    | {_MAILBOX} (*SKIP)(*FAIL)                                 # keeps the search linear in a long word
""")

_YEAR = r"(?:19|20)\d\d"
_MONTH = r"(?:0?[1-9]|1[0-2])"
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_CURRENCY = r"""(?: \p{Sc} | (?<![a-z]) (?:
    usd | eur | gbp | chf | cad | aud | jpy | cny | inr | idr | brl | mxn | rs | rp | kr | yen | bucks
    | (?: dollar | euro | pound | franc | peso | rupee )s? | dólares ) (?![a-z]) | [円元원] )"""
_SUM = r"""(?:
    (?<!\d\ ) [1-9]\d{0,2} (?: [ .,']\d{3} ){1,3} (?: [.,]\d\d? )? (?![ -]\d)
    | (?<!\d{4}[ -]\d{4}[ -](?=\d{4})) [1-9]\d{0,11} (?: [.,]\d\d? )?   # not the last four digits of a card
)"""
# These are dates, times and amounts even with other digits right beside them.
_SURELY_HARMLESS = _pattern(rf"""
    {_CURRENCY} \ ? {_SUM} (?! \d | -\d+-\d )
    | (?<!\d) (?:
        \d\d? : \d\d (?: :\d\d (?: \.\d{{1,6}} )? )?
        | (?<!\d[.-]) {_MONTH} (?: \.\d\d )? \ ? [ap]\.?m \b
        | {_DAY} (?: st | nd | rd | th | h (?:\d\d)? | \ ?uhr ) \b
        | (?<!\d[.,-]) {_SUM} \ ? {_CURRENCY} (?!\d)
        | (?<!\d,) [1-9]\d{{0,2}} (?: ,\d{{2,3}} ){{0,3}} ,\d{{3}} (?: \.\d\d? )? (?!,\d)
        | (?<!\d[., ]) [1-9]\d{{0,2}} (?: [ .]\d{{3}} ){{1,3}} ,\d\d
        | (?<!\d[.,]) [1-9]\d{{0,8}} [.,]\d\d (?![.,]\d)
        | (?<!\d/) (?: {_DAY}/{_DAY}/(?:{_YEAR}|\d\d) | {_YEAR}/{_MONTH}/{_DAY} ) (?!/\d)
        | (?<!\d\.) (?: {_DAY}\.{_DAY}\.(?:{_YEAR}|\d\d) | {_YEAR}\.{_MONTH}\.{_DAY} ) (?!\.\d)
        | (?<!\d-) (?: {_DAY}-{_DAY}-{_YEAR} | {_YEAR}-{_MONTH}-{_DAY} ) (?!-\d)
    ) (?!\d)
""")
# These could also be a piece of a phone number, so they count only where they stand alone.
_RANGE_END = rf"(?: {_YEAR} | \d{{1,5}}[035]0 | {_DAY}[/.]{_DAY} | {_MONTH}[/.]{_YEAR} | {_DAY}-{_DAY}-\d\d )"
_HARMLESS_ALONE = _pattern(rf"""
    (?: {_DAY} [ -]+ ){{0,2}} {_YEAR} (?: \ \d{{1,3}} )?        # as in March 15 2024 10 o'clock
    | {_YEAR} (?: \ {_MONTH}\ {_DAY} | (?=\d{{4}}){_MONTH}{_DAY} | (?: [ /]{_YEAR} )+ )
    | {_RANGE_END} \ ?-\ ? {_RANGE_END}
    | [1-9]\d{{0,3}} 0{{3,}}
    | [1-9]\d{{0,2}} (?: [ .]\d{{3}} )+ [ .]000
    | [1-9] (?: [ .]\d{{3}} ){{2}}
    | [1-9]\d? \. \d{{1,8}}
""")

_NUMBER = _pattern(r"\d{4} (?: ,\ ?\d{4} ){3} | \d++ (?: (?: [ ()/_-]{1,3} | \. | \ \.\  ) \d++ )*+")
# After the country and the check digits, a group without a digit is a bank's code only if more digits follow.
_IBAN = _pattern(r"""
    (?<![a-z\d]) [a-z]{2}\d\d
    (?: [a-z\d]{11,30} | (?: [ -]?[a-z]{4}(?=[ -][a-z]*+\d) | [ -]?(?=[a-z]{0,4}\d)[a-z\d]++ ){2,10} )
""")
_LIKE_A_SPACE = regex.compile(r"[\s\p{Cf}]")  # with the invisible marks around a number that was copied
_LIKE_A_DASH = regex.compile(r"[\p{Pd}−ー]")
_LETTER_OR_ACCENT = regex.compile(r"[\p{Lu}\p{Ll}\p{Lt}\p{Lo}\p{M}]")


def mask(text: str) -> str:
    """The text with stand-ins for its card numbers, IBANs, e-mail addresses and phone numbers.

    A stand-in has 0 for each digit and x for each letter, and keeps the signs between them. So the text keeps its
    length and its tokens, and offsets into it still hold.
    """
    characters = list(text)
    plain = text.translate({ord(character): _plain(character) for character in set(text)})
    for start, end in [*_addresses(plain), *_numbers(plain)]:
        characters[start:end] = map(_stand_in, text[start:end])
    return "".join(characters)


def _addresses(text: str) -> list[tuple[int, int]]:
    if not _ANY_AT.search(text):  # as in most messages, and far quicker to find out
        return []
    return [email.span() for email in _EMAIL.finditer(text)]


def _numbers(text: str) -> Iterator[tuple[int, int]]:
    if _digits(text) < _FEWEST_DIGITS:
        return
    rest = _SURELY_HARMLESS.sub(lambda match: "#" * len(match[0]), text)
    for iban in _IBAN.finditer(rest):
        if sum(map(str.isalnum, iban[0])) >= _FEWEST_IBAN_CHARACTERS and _digits(iban[0]) >= _FEWEST_DIGITS:
            yield iban.span()
    for number in _NUMBER.finditer(rest):
        is_dialled = rest.endswith("+", 0, number.start())
        if _digits(number[0]) >= _FEWEST_DIGITS and (is_dialled or not _HARMLESS_ALONE.fullmatch(number[0])):
            yield number.span()


def _digits(text: str) -> int:
    return sum(map(str.isdecimal, text))


def _plain(character: str) -> str:
    """Maps any script's digit, any space or dash, and a full-width form to one ASCII character."""
    if character.isdecimal():
        return str(int(character))
    if _LIKE_A_SPACE.match(character):
        return " "
    if _LIKE_A_DASH.match(character):
        return "-"
    normal = unicodedata.normalize("NFKC", character)
    return normal if len(normal) == 1 else character


def _stand_in(character: str) -> str:
    if character.isdecimal():
        return chr(ord(character) - int(character))  # the zero of its own script
    if character.isdigit():
        return "0"
    if _LETTER_OR_ACCENT.match(character):
        return "X" if character.isupper() else "x"
    return character
