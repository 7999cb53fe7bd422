"""Finds what the grammar starts from: words of the vocabulary, numbers, written dates and addresses."""

import re
from collections.abc import Iterable, Iterator, Sequence

from dietlite.text.tokenizer import Token
from dietlite.values import addresses, notations, numerals
from dietlite.values.chart import Phrase
from dietlite.values.language import Language, fold
from dietlite.values.numerals import Match

# A phrase inside one of these is not meant: "morning" in "good morning", "cents" in "deux cents", or 3/4 in a URL.
_HIDING_KINDS = ("idiom", "spelled", "spelled_ordinal", "email", "url")
_CODE_LIKE_KINDS = ("written_date", "written_month", "written_clock", "phone-number")
_PUNCTUATION = frozenset('.,;:!?()"…')
_NEGATIVE = re.compile(r"(?<![^\s(:])[-−](?=[$€£]?\d)")


def scan(text: str, tokens: Sequence[Token], language: Language) -> list[Phrase]:
    """The text's smallest phrases. They may overlap."""
    words = [fold(token.text) for token in tokens]
    phrases = list(language.phrases_in(words))
    no_numbers = {(phrase.start, phrase.end) for phrase in phrases if phrase.kind == "no_number"}
    scanned = [*numerals.in_words(words, language), *_on_tokens(_matches(text, language), tokens)]
    phrases += [phrase for phrase in scanned if (phrase.start, phrase.end) not in no_numbers]
    phrases += _currency_codes(text, tokens, language)
    phrases = [*_without_codes(_without_hidden(phrases)), *_pauses(words)]
    return [*phrases, *_whole_answers(phrases, len(words))]


def _matches(text: str, language: Language) -> Iterator[Match]:
    if any(map(str.isnumeric, text)):
        yield from numerals.in_digits(text, language)
        yield from notations.dates(text, language)
        yield from notations.clocks(text, language)
        yield from addresses.phone_numbers(text, language.region)
        for sign in _NEGATIVE.finditer(text):
            yield Match("minus", *sign.span(), True)
    yield from addresses.emails(text)
    yield from addresses.urls(text)


def _on_tokens(matches: Iterable[Match], tokens: Sequence[Token]) -> Iterator[Phrase]:
    starts = {token.start: index for index, token in enumerate(tokens)}
    ends = {token.end: index + 1 for index, token in enumerate(tokens)}
    for match in matches:
        if match.start in starts and match.end in ends:
            yield Phrase(match.kind, starts[match.start], ends[match.end], match.value)


def _currency_codes(text: str, tokens: Sequence[Token], language: Language) -> Iterator[Phrase]:
    """Codes count only where capitals stand out, since ALL, TOP and TRY are among them."""
    if not text.isupper():
        for index, token in enumerate(tokens):
            if token.text in language.currency_codes:
                yield Phrase("currency_code", index, index + 1, token.text)


def _without_hidden(phrases: list[Phrase]) -> list[Phrase]:
    hiding: dict[int, list[Phrase]] = {}
    for phrase in phrases:
        if phrase.kind in _HIDING_KINDS:
            for index in range(phrase.start, phrase.end):
                hiding.setdefault(index, []).append(phrase)

    def is_hidden(phrase: Phrase) -> bool:
        if phrase.kind == "scale":  # "a thousand and one" needs it
            return False
        return any(
            phrase.end <= outer.end and (phrase.start, phrase.end) != (outer.start, outer.end)
            for outer in hiding.get(phrase.start, ())
        )

    return [phrase for phrase in phrases if not is_hidden(phrase)]


def _without_codes(phrases: list[Phrase]) -> list[Phrase]:
    """After "order number" or "reference is", digits are neither a date nor a phone number."""
    code_starts = {phrase.end for phrase in phrases if phrase.kind == "code_name"}
    for phrase in sorted(phrase[:3] for phrase in phrases if phrase.kind == "code_link"):
        _, start, end = phrase
        if start in code_starts:
            code_starts.add(end)
    return [phrase for phrase in phrases if not (phrase.kind in _CODE_LIKE_KINDS and phrase.start in code_starts)]


def _pauses(words: Sequence[str]) -> Iterator[Phrase]:
    """Punctuation and the text's end. They show that a number before them counts nothing."""
    for index, word in enumerate(words):
        is_within_number = word in ".,:" and index + 1 < len(words) and words[index + 1].isdecimal()
        if word in _PUNCTUATION and not (is_within_number and word != ","):
            yield Phrase("pause", index, index + 1, True)
    yield Phrase("pause", len(words), len(words), True)


def _whole_answers(phrases: list[Phrase], token_count: int) -> Iterator[Phrase]:
    """Puts the mark `alone` after a phrase that is all that the text says, as in "May, please"."""
    fillers = {index for kind, start, end, _ in phrases if kind in ("filler", "pause") for index in range(start, end)}
    substance = [index for index in range(token_count) if index not in fillers]
    for phrase in phrases:
        if substance and phrase.start <= substance[0] and substance[-1] < phrase.end:
            yield Phrase("alone", phrase.end, phrase.end, True)
