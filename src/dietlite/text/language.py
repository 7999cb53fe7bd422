"""What dietlite knows of a language, beyond what the examples teach: `languages.toml`, and how common each word is."""

import math
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

import regex

from dietlite.text.tokenizer import normalize

DEFAULT_LANGUAGE = "en"
_COMMONEST_TYPO = 3.1  # the Zipf frequency of `teh`
_LINE_BREAK = regex.compile(r"\s*\n\s*(?:\\(?= ))?")
_SPACED_BAR = regex.compile(r"\s+\| ")


class Language:
    """One section of `languages.toml`. Its words are as `letters_of` gives them, and any key may be missing.

    Attributes:
        code: Such as `en`.
        stop_words: The commonest function words. They tell the languages apart, and are never taken for a code.
        non_answers: Words that are no value when the bot has asked for one, such as `dunno`.
        courtesy: Words that ask for nothing by themselves, such as `please`.
        name_joiners: Small words inside a name, as in `Bank of America`.
        particles: Endings that are glued to a noun and are no part of it.
        yes: The plainest word of agreement.
        no: That of denial.
        undoing: Verbs such as `cancel`.
        doubt: Words such as `sure`, whose negation is no denial.
        capitalizes_nouns: Whether a capital inside a sentence is no sign of a name.
    """

    def __init__(self, code: str, entries: Mapping[str, Any]) -> None:
        self.code = code
        self._entries = entries
        self.stop_words = self.words("stop_words")
        self.non_answers = self.words("non_answers")
        self.courtesy = self.words("courtesy")
        self.name_joiners = self.words("name_joiners")
        self.particles = self.words("particles")
        self.yes: str = entries.get("yes", "")
        self.no: str = entries.get("no", "")
        self.undoing = self.words("undoing")
        self.doubt = self.words("doubt")
        self.capitalizes_nouns = bool(entries.get("capitalizes_nouns"))

    def get(self, key: str, default: Any = None) -> Any:
        """An entry as it is written."""
        return self._entries.get(key, default)

    def words(self, key: str) -> frozenset[str]:
        """An entry that lists words."""
        return frozenset(self._entries.get(key, "").split())

    def zipf(self, word: str) -> float:
        """The base-10 logarithm of how often the word occurs in a billion. `the` has 7.7, and an unheard-of word 0."""
        frequency = self._frequencies.get(normalize(word).casefold())
        return math.log10(frequency) + 9 if frequency else 0.0

    def is_misspelling(self, typed: str, meant: str, rarer_by: float = 2.0) -> bool:
        """Whether `typed` is no word in its own right, given that it is an edit or two from `meant`.

        The list of frequencies has common typos too, but each is at least a hundred times rarer than its word.
        `rarer_by` is the logarithm of that factor.
        """
        frequency = self.zipf(typed)
        return not frequency or frequency < min(self.zipf(meant) - rarer_by, _COMMONEST_TYPO)

    @cached_property
    def _frequencies(self) -> Mapping[str, float]:
        from wordfreq import get_frequency_dict  # with its list, it takes half a second

        return get_frequency_dict(self.code)

    def __reduce__(self) -> tuple[Any, ...]:
        return get_language, (self.code,)


def to_pattern(written: str) -> regex.Pattern[str]:
    """Compiles a pattern of `languages.toml`. A line break with its indent is only layout, and so is ` | `."""
    return regex.compile(_LINE_BREAK.sub("", _SPACED_BAR.sub("|", written)))


@cache
def all_languages() -> dict[str, Language]:
    """Every language of `languages.toml`, by its code."""
    sections = tomllib.loads(files(__package__).joinpath("languages.toml").read_text("utf-8"))
    return {code: Language(code, entries) for code, entries in sections.items()}


def get_language(code: str) -> Language:
    """The language of this code."""
    return all_languages()[code]


def guess_language(words: Iterable[str], default: str = DEFAULT_LANGUAGE) -> Language:
    """The language that has most of these words as stop words. It is the default unless another has more."""
    counts = Counter(words)

    def evidence(language: Language) -> tuple[int, bool]:
        return sum(counts[word] for word in language.stop_words.intersection(counts)), language.code == default

    return max(all_languages().values(), key=evidence)
