"""Finds what the grammar starts from: words of the vocabulary, numbers, written dates and addresses."""

import re
from collections.abc import Iterable, Iterator, Sequence

from dietlite.text.tokenizer import Token, tokenize
from dietlite.values import addresses, notations, numerals
from dietlite.values.chart import Phrase
from dietlite.values.language import Language, fold
from dietlite.values.numerals import Match

# A phrase inside one of these is not meant: "morning" in "good morning", "cents" in "deux cents", or 3/4 in a URL.
_HIDING_KINDS = ("idiom", "spelled", "spelled_ordinal", "colon_clock", "zone", "email", "url")
_CODE_LIKE_KINDS = ("written_date", "written_month", "colon_clock", "phone-number")
# The digits before one of these belong to it, and not to a phone number before them.
_KINDS_AFTER_DIGITS = frozenset(
    ("meridiem", "oclock", "hour_mark", "letter_h", "month", "clear_month", "ordinal_suffix", "unit", "thing")
) | {"currency", "currency_sign", "currency_code"}
_FEW = 10
_PUNCTUATION = frozenset('.,;:!?()"…')
_NEGATIVE = re.compile(r"(?<![^\s(:])[-−](?=[A-Z]{0,3}[$€£]?\s?\d)(?!\s)")


def split(text: str, language: Language) -> list[Token]:
    """The text's tokens, with a compound such as "Freitagabend" as two."""
    if language.compound is None:
        return tokenize(text)
    tokens = []
    for token in tokenize(text):
        if head := language.compound.match(token.text):
            cut = token.start + head.end()
            tokens += [Token(head[0], token.start, cut), Token(text[cut : token.end], cut, token.end)]
        else:
            tokens.append(token)
    return tokens


def scan(text: str, tokens: Sequence[Token], language: Language) -> list[Phrase]:
    """The text's terminal phrases, from which the grammar builds. They may overlap."""
    words = [fold(token.text) for token in tokens]
    known = list(language.vocabulary.phrases_in(tokens, words))
    if text.isupper():  # then capitals do not tell TRY from the Turkish lira
        known = _without(known, ("currency_code", "zone_name"), _spans(known, "ordinary_word"))
    ands = {start for start, _ in _spans(known, "and")}
    numbers = list(numerals.in_words(words, ands, language))
    numbers += _on_tokens(_matches(text, tokens, known, language), tokens)
    no_numbers = _spans(known, "no_number")
    phrases = known + [phrase for phrase in numbers if (phrase.start, phrase.end) not in no_numbers]
    phrases = _without_goods(_without_hidden(_without_codes(phrases)), len(tokens))
    phrases = [_with_its_side(phrase, tokens, language) for phrase in phrases]
    return [*phrases, *numerals.counts_of_scales(phrases), *_stops(words), *_capitalized(tokens)]


def _matches(text: str, tokens: Sequence[Token], known: Iterable[Phrase], language: Language) -> Iterator[Match]:
    if any(map(str.isnumeric, text)):
        yield from numerals.in_digits(text, language)
        yield from notations.dates(text, language)
        yield from notations.clocks(text)
        yield from notations.offsets(text)
        unit_starts = {tokens[phrase.start].start for phrase in known if phrase.kind in _KINDS_AFTER_DIGITS}
        yield from addresses.phone_numbers(text, language.region, unit_starts)
        for sign in _NEGATIVE.finditer(text):
            yield Match("minus", *sign.span(), True)
    if "." in text or "://" in text:
        yield from addresses.emails(text)
        yield from addresses.urls(text)


def _on_tokens(matches: Iterable[Match], tokens: Sequence[Token]) -> Iterator[Phrase]:
    starts = {token.start: index for index, token in enumerate(tokens)}
    ends = {token.end: index + 1 for index, token in enumerate(tokens)}
    for match in matches:
        if match.start in starts and match.end in ends:
            yield Phrase(match.kind, starts[match.start], ends[match.end], match.value)


def _spans(phrases: Iterable[Phrase], kind: str) -> set[tuple[int, int]]:
    return {(phrase.start, phrase.end) for phrase in phrases if phrase.kind == kind}


def _without(phrases: list[Phrase], kinds: Sequence[str], spans: set[tuple[int, int]]) -> list[Phrase]:
    return [phrase for phrase in phrases if not (phrase.kind in kinds and (phrase.start, phrase.end) in spans)]


def _without_hidden(phrases: list[Phrase]) -> list[Phrase]:
    hiding: dict[int, list[Phrase]] = {}
    for phrase in phrases:
        if phrase.kind in _HIDING_KINDS:
            for index in range(phrase.start, phrase.end):
                hiding.setdefault(index, []).append(phrase)

    def is_hidden(phrase: Phrase) -> bool:
        if phrase.kind in ("scale", "inner_scale"):  # "a thousand and one" needs it
            return False
        return any(
            phrase.end <= outer.end and (phrase.start, phrase.end) != (outer.start, outer.end)
            for outer in hiding[phrase.start]
        )

    return [phrase for phrase in phrases if not (phrase.start in hiding and is_hidden(phrase))]


def _without_codes(phrases: list[Phrase]) -> list[Phrase]:
    """Drops dates and phone numbers after words such as "order number" or "reference is"."""
    code_starts = {end for _, end in _spans(phrases, "code_name")}
    if not code_starts:
        return phrases
    for start, end in sorted(_spans(phrases, "code_link")):
        if start in code_starts:
            code_starts.add(end)
    return [phrase for phrase in phrases if not (phrase.kind in _CODE_LIKE_KINDS and phrase.start in code_starts)]


def _without_goods(phrases: list[Phrase], token_count: int) -> list[Phrase]:
    """Drops currencies that are goods: "two pounds of flour", or a few "livres" unless something costs them."""
    pounds, books = _spans(phrases, "weight"), _spans(phrases, "book")
    if not (pounds or books):
        return phrases
    goods_starts = {start for start, _ in _spans(phrases, "goods")}
    after_goods_words = {end for _, end in _spans(phrases, "takes_goods")}
    after_money_words = {end for _, end in _spans(phrases, "takes_money")}
    counts = {one.end: one for one in phrases if one.kind in ("numeral", "spelled")}

    def is_goods(start: int, end: int) -> bool:
        count = counts.get(start)
        if end in goods_starts or (count and count.start in after_goods_words):
            return True
        if count is None or (start, end) not in books or count.value not in range(_FEW):
            return False
        is_whole_text = count.start == 0 and end == token_count
        return not (is_whole_text or count.start in after_money_words)

    return _without(phrases, ("currency",), {span for span in pounds | books if is_goods(*span)})


def _with_its_side(phrase: Phrase, tokens: Sequence[Token], language: Language) -> Phrase:
    """Reads a currency sign that belongs to the number before it as a unit: "20$ 30 times" has no $30."""
    if phrase.kind != "currency_sign" or phrase.start == 0 or phrase.end == len(tokens):
        return phrase
    before, after = tokens[phrase.start - 1], tokens[phrase.end]
    touches_before = before.end == tokens[phrase.start].start
    touches_after = tokens[phrase.end - 1].end == after.start
    follows = before.text.isdecimal() and not touches_after and (touches_before or not language.currency_comes_first)
    return phrase._replace(kind="currency") if follows else phrase


def _stops(words: Sequence[str]) -> Iterator[Phrase]:
    """Punctuation and the text's end. A number before them counts no noun."""
    for index, word in enumerate(words):
        if word in _PUNCTUATION:
            is_within_number = word in ".:" and index + 1 < len(words) and words[index + 1].isdecimal()
            if not is_within_number:
                yield Phrase("stop", index, index + 1, True)
    yield Phrase("stop", len(words), len(words), True)


def _capitalized(tokens: Sequence[Token]) -> Iterator[Phrase]:
    """The words that may be names."""
    for index, token in enumerate(tokens):
        if len(token.text) > 1 and token.text.istitle():
            yield Phrase("capitalized", index, index + 1, True)
