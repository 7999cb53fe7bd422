"""Reads a word that training never saw as the known word that was probably meant."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import log2
from typing import TYPE_CHECKING, Self

from dietlite.pipeline.component import Component, TrainingData, extended
from dietlite.pipeline.doc import Doc
from dietlite.text.language import get_language
from dietlite.text.spelling import (
    NearWords,
    is_likely_wrong_letter,
    is_slip,
    is_word,
    letters_of,
    plain_apostrophes,
    words_in,
    written_words,
)
from dietlite.text.tokenizer import Token

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

_WORDS_KEPT = 2**14
_LONGEST_WORD = 40

# The shorter a word is, the likelier an edit makes another real word of it. These are the lengths from which a typed
# word may have a slip, a missing letter, one more letter or a likely wrong one, any wrong letter, and two edits.
_SLIP_FROM = 3
_MISSING_LETTER_FROM = 4
_LIKELY_EDIT_FROM = 5
_ANY_LETTER_FROM = 7
_TWO_EDITS_FROM = 9
_CAPITALIZED_FROM = 7  # a shorter word with a capital, inside a sentence, is taken for a name

# Spellings of one word that differ by more than accents and apostrophes.
_VARIANTS = {"cannot": "cant", "cant": "cannot"}


@dataclass(eq=False)
class Speller(Component):
    """Corrects `doc.tokens`. Their offsets remain those of what was typed."""

    name = "speller"

    words: list[str] = field(default_factory=list)  # those that a typo may stand for, the commonest first

    def fit(self, data: TrainingData, previous: Self | None) -> None:
        counts: Counter[str] = Counter()
        for example in dict.fromkeys(data.known):
            counts.update(words_in(data.pipeline.tokenizer.tokenize(example.text)))
        # Equally common words are in alphabetical order, which tells nothing of the sentences that they came from.
        ranked = sorted(counts, key=lambda word: (-int(log2(counts[word])), word))
        public = (word for word in ranked if letters_of(word) not in data.privacy.rare)
        self.words = extended(public, previous.words if previous else ())

    def initialize(self, pipeline: "Pipeline") -> None:
        self._tokenizer = pipeline.tokenizer
        self._language = get_language(pipeline.tokenizer.language)
        self._known: dict[str, str] = {}
        self._by_letters: dict[str, str] = {}
        for word in self.words:
            self._known.setdefault(word, word)
            self._by_letters.setdefault(letters_of(word), word)
        self._rank = {letters: rank for rank, letters in enumerate(self._by_letters)}
        # Where the examples have both `don't` and `dont`, the rarer `dont` learns from the other.
        for word in self.words:
            usual = self._by_letters[letters_of(word)]
            if usual.replace("'", "") == word:
                self._known[word] = usual
        self._near = NearWords(letters for letters, word in self._by_letters.items() if "'" not in word)
        self._recent: dict[str, str | None] = {}

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            respelt: list[Token] = []
            for parts in written_words(doc.tokens):
                if len(parts) > 1:
                    respelt += self._respell_contraction(parts)
                else:
                    respelt += self._respell(parts[0], is_first=not respelt)
            doc.tokens = respelt

    def _respell_contraction(self, parts: Sequence[Token]) -> list[Token]:
        whole = Token("".join(part.text for part in parts), parts[0].start, parts[-1].end)
        usual = self._usual_spelling(whole.text)
        if usual and "'" not in usual:
            return _spelt_as(whole, usual)
        is_negated = parts[-1].text.lower() == "t"  # `wouldn` is no misspelling of `would`
        respelt = []
        for part in parts:
            if not is_word(part):
                respelt.append(part._replace(text="'"))
            else:
                respelt += [part] if is_negated else self._respell(part, is_first=False)
        return respelt

    def _respell(self, token: Token, is_first: bool) -> list[Token]:
        is_usual = self._known.get(token.text) == token.text
        if is_usual or not is_word(token) or len(token.text) > _LONGEST_WORD:
            return [token]
        usual = self._usual_spelling(token.text)
        is_name = not is_first and token.text.istitle() and len(token.text) < _CAPITALIZED_FROM
        if usual is None and not is_name and not self._tokenizer.knows(token.text):
            usual = self._correct(plain_apostrophes(token.text))
        if usual is None or usual == plain_apostrophes(token.text):
            return [token]
        return _spelt_as(token, usual)

    def _usual_spelling(self, typed: str) -> str | None:
        if known := self._known.get(plain_apostrophes(typed)):
            return known
        letters = letters_of(typed)
        return self._by_letters.get(letters) or self._by_letters.get(_VARIANTS.get(letters, letters))

    def _correct(self, typed: str) -> str | None:
        try:
            return self._recent[typed]
        except KeyError:
            if len(self._recent) >= _WORDS_KEPT:
                self._recent.clear()
            meant = self._recent[typed] = self._nearest(typed)
            return meant

    def _nearest(self, word: str) -> str | None:
        typed = letters_of(word)
        if len(typed) < _SLIP_FROM:
            return None
        candidates = [
            (not is_slip(typed, meant), edits, self._rank[meant], meant)
            for edits, meant in self._near.find(typed, most_edits=2)
            if _is_typo(typed, meant, edits) and self._language.is_misspelling(word, self._by_letters[meant])
        ]
        if not candidates:
            return None
        *_, meant = min(candidates)
        return self._by_letters[meant]


def _is_typo(typed: str, meant: str, edits: int) -> bool:
    if is_slip(typed, meant):
        return True
    if edits == 2:
        return min(len(typed), len(meant)) >= _TWO_EDITS_FROM
    if len(typed) < len(meant):
        return len(typed) >= _MISSING_LETTER_FROM
    if len(typed) == len(meant) and len(typed) < _ANY_LETTER_FROM and not is_likely_wrong_letter(typed, meant):
        return False
    return len(meant) >= _LIKELY_EDIT_FROM


def _spelt_as(token: Token, word: str) -> list[Token]:
    """The tokens of `word`, in the case and the place of `token`. An apostrophe that was not typed has no width."""
    *heads, last = _in_case_of(token.text, word).split("'")
    parts = []
    start = token.start
    for head in heads:
        end = min(start + len(head), token.end)
        parts += [Token(head, start, end), Token("'", end, end)]
        start = end
    parts.append(Token(last, start, token.end))
    return [part for part in parts if part.text]


def _in_case_of(typed: str, word: str) -> str:
    recased = word
    if typed.isupper() and len(typed) > 1:
        recased = word.upper()
    elif typed[0].isupper():
        recased = word[0].upper() + word[1:]
    return recased if recased.lower() == word else word  # the capitals of ß and a dotless i lose them
