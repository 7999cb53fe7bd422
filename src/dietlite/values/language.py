"""A locale's vocabulary and conventions, from its file in `languages/` and from Babel."""

import json
import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from babel import Locale
from babel.dates import get_date_format
from babel.numbers import get_currency_name, get_decimal_symbol

from dietlite.text.tokenizer import Token, normalize, tokenize
from dietlite.values.chart import Phrase

_Entry = tuple[str, str, Any]  # a phrase as written, its kind and its value
_JOINERS = ("-", "'")


@lru_cache(maxsize=4096)
def fold(word: str) -> str:
    """A word without case and accents, since people often type neither."""
    letters = unicodedata.normalize("NFD", normalize(word).casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


class Language:
    """All that the grammar needs to know of a locale such as `fr_FR`. `languages/en.toml` explains the settings."""

    def __init__(self, locale: str) -> None:
        self.code, self.region = locale.split("_")
        self.vocabulary = _vocabulary_of(self.code)

        own = _read_file(self.code)
        common = _read_file("common")
        self.last_ambiguous_hour: int = own["last_ambiguous_hour"]
        self.last_afternoon_hour: int = own["last_afternoon_hour"]
        self.next_skips_this_week: bool = own["next_skips_this_week"]
        self.hours_need_a_mark: bool = own["hours_need_a_mark"]
        self.day_may_follow_month: bool = own["day_may_follow_month"]
        self.hours: Mapping[str, list[int]] = common["hours"] | own.get("hours", {})
        self.thirds: Mapping[str, dict[str, list[int]]] = common["thirds"] | own.get("thirds", {})
        self.respellings = {re.compile(pattern): word for pattern, word in own.get("respellings", {}).items()}
        self.compound = re.compile(_without_layout(own["compound"]), re.IGNORECASE) if "compound" in own else None
        self.clauses = {name: _whole_words(pattern) for name, pattern in own["clauses"].items()}

        cldr = Locale.parse(locale)
        self.decimal_symbol = get_decimal_symbol(cldr)
        date_format = get_date_format("short", cldr).pattern
        self.month_comes_first = date_format.index("M") < date_format.index("d")
        self.currency_comes_first = cldr.currency_formats["standard"].pattern.startswith("¤")


@cache
def language_of(locale: str) -> Language:
    """The locale's `Language`. It is made once and never changed, so threads may share it."""
    return Language(locale)


class _Known(NamedTuple):
    words: list[str]  # folded
    needs_capitals: bool
    kind: str
    value: Any


class Vocabulary:
    """The phrases of one language, which all its regions share."""

    def __init__(self, code: str) -> None:
        own = _read_file(code)
        cldr = Locale.parse(code)
        ambiguous = {fold(word) for word in _split(own["ambiguous_names"])}
        self._by_first_word: dict[str, list[_Known]] = defaultdict(list)
        for entries in (_entries(own), _entries(_read_file("common")), _calendar(cldr, ambiguous), _currencies(cldr)):
            for written, kind, value in entries:
                for words in _spellings(written):
                    self._by_first_word[words[0]].append(_Known(words, written.isupper(), kind, value))

    def phrases_in(self, tokens: Sequence[Token], words: list[str]) -> Iterator[Phrase]:
        """Each known phrase among these tokens. `words` are the same, folded."""
        for start, word in enumerate(words):
            for known in self._by_first_word.get(word, ()):
                end = start + len(known.words)
                if words[start:end] == known.words and (not known.needs_capitals or tokens[start].text.isupper()):
                    yield Phrase(known.kind, start, end, known.value)


_vocabulary_of = cache(Vocabulary)


@cache
def _read_file(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "languages" / f"{name}.toml").read_text("utf-8"))


def _split(phrases: str) -> list[str]:
    return [phrase.strip() for phrase in phrases.split("|") if phrase.strip()]


def _without_layout(pattern: str) -> str:
    """A regular expression without its comments, its line breaks and the spaces around its bars."""
    without_comments = re.sub(r" +# .*", "", pattern)
    return re.sub(r"\n\s*", "", "|".join(_split(without_comments)))


def _whole_words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{_without_layout(pattern)})(?!\w)")


def _entries(file: Mapping[str, Any]) -> Iterator[_Entry]:
    for kind, phrases in file["words"].items():
        for phrase in _split(phrases):
            yield phrase, kind, True
    for kind, phrases_by_value in file["values"].items():
        for key, phrases in phrases_by_value.items():
            value = json.loads(key) if key[-1].isdigit() else key
            for phrase in _split(phrases):
                yield phrase, kind, value


def _calendar(cldr: Locale, ambiguous: set[str]) -> Iterator[_Entry]:
    for number, name in cldr.months["format"]["wide"].items():
        yield name, "month" if fold(name) in ambiguous else "clear_month", number
    for number, name in cldr.months["format"]["abbreviated"].items():
        yield name.rstrip("."), "month", number
    for number, name in cldr.days["format"]["wide"].items():
        yield name, "clear_weekday", number
        yield name.removesuffix("s") + "s", "weekdays", number
    for number, name in cldr.days["format"]["abbreviated"].items():
        short = name.rstrip(".")
        yield f"{short}." if fold(short) in ambiguous else short, "short_weekday", number


def _currencies(cldr: Locale) -> Iterator[_Entry]:
    for code in sorted(cldr.currencies):
        yield code, "currency_code", code
        for count in (1, 2):
            name = get_currency_name(code, count, cldr)
            if len(name) > 4:  # shorter ones, such as "sol" and "or", are everyday words too
                yield name, "currency", code


def _spellings(phrase: str) -> Sequence[list[str]]:
    """The phrase's words, also as "apres midi" and "apresmidi" where it is "après-midi"."""
    words = [fold(token.text) for token in tokenize(phrase)]
    if len(words) < 3 or not any(joiner in words for joiner in _JOINERS):
        return [words]
    joined = phrase.replace("’", "'")
    for joiner in _JOINERS:
        joined = joined.replace(joiner, "")
    return [words, [word for word in words if word not in _JOINERS], [fold(token.text) for token in tokenize(joined)]]
