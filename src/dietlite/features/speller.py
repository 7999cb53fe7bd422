"""Reads a word that training never saw as the known word that was probably meant."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

from dietlite.text.spelling import APOSTROPHES, NearWords, fold, is_likely_wrong_letter, is_slip, plain_apostrophes
from dietlite.text.tokenizer import Token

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


class Speller:
    """`words` are those of the training examples, the commonest first. `can't` is there whole, and in its parts."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = words
        self._known: dict[str, str] = {}
        self._by_letters: dict[str, str] = {}
        for word in words:
            self._known.setdefault(word, word)
            self._by_letters.setdefault(_letters(word), word)
        self._rank = {letters: rank for rank, letters in enumerate(self._by_letters)}
        # Where the examples have both `don't` and `dont`, the rarer `dont` learns from the other.
        for word in words:
            usual = self._by_letters[_letters(word)]
            if usual.replace("'", "") == word:
                self._known[word] = usual
        self._near = NearWords(letters for letters, word in self._by_letters.items() if "'" not in word)
        self._recent: dict[str, str | None] = {}

    @classmethod
    def fit(cls, sentences: Iterable[Sequence[Token]], earlier: Sequence[str] = ()) -> Self:
        """The speller of these sentences' words, and of an earlier model's."""
        counts: Counter[str] = Counter()
        for tokens in sentences:
            for parts in _written_words(tokens):
                counts.update(plain_apostrophes(part.text) for part in parts if _is_word(part))
                if len(parts) > 1:
                    counts[plain_apostrophes("".join(part.text for part in parts))] += 1
        return cls(list(dict.fromkeys([*(word for word, _ in counts.most_common()), *earlier])))

    def knows(self, word: str) -> bool:
        """Whether the examples have this word, with or without its accents."""
        return word in self._known or _letters(word) in self._by_letters

    def __call__(self, tokens: Sequence[Token]) -> list[Token]:
        """The tokens as the examples spell them. Their offsets remain those of what was typed."""
        respelt: list[Token] = []
        for parts in _written_words(tokens):
            if len(parts) > 1:
                respelt += self._respell_contraction(parts)
            else:
                respelt += self._respell(parts[0], is_first=not respelt)
        return respelt

    def _respell_contraction(self, parts: Sequence[Token]) -> list[Token]:
        whole = Token("".join(part.text for part in parts), parts[0].start, parts[-1].end)
        usual = self._usual_spelling(whole.text)
        if usual and "'" not in usual:
            return _spelt_as(whole, usual)
        respelt = []
        for part in parts:
            if _is_word(part):
                respelt += self._respell(part, is_first=False)
            else:
                respelt.append(part._replace(text="'"))
        return respelt

    def _respell(self, token: Token, is_first: bool) -> list[Token]:
        is_usual = self._known.get(token.text) == token.text
        if is_usual or not _is_word(token) or len(token.text) > _LONGEST_WORD:
            return [token]
        usual = self._usual_spelling(token.text)
        is_name = not is_first and token.text.istitle() and len(token.text) < _CAPITALIZED_FROM
        if usual is None and not is_name:
            usual = self._correct(_letters(token.text))
        if usual is None or usual == plain_apostrophes(token.text):
            return [token]
        return _spelt_as(token, usual)

    def _usual_spelling(self, typed: str) -> str | None:
        if known := self._known.get(plain_apostrophes(typed)):
            return known
        letters = _letters(typed)
        return self._by_letters.get(letters) or self._by_letters.get(_VARIANTS.get(letters, letters))

    def _correct(self, typed: str) -> str | None:
        try:
            return self._recent[typed]
        except KeyError:
            if len(self._recent) >= _WORDS_KEPT:
                self._recent.clear()
            meant = self._recent[typed] = self._nearest(typed)
            return meant

    def _nearest(self, typed: str) -> str | None:
        if len(typed) < _SLIP_FROM:
            return None
        candidates = [
            (not is_slip(typed, meant), edits, self._rank[meant], meant)
            for edits, meant in self._near.find(typed, most_edits=2)
            if _is_typo(typed, meant, edits)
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


def _letters(word: str) -> str:
    return fold(word).replace("'", "")


def _is_word(token: Token) -> bool:
    return token.text[0].isalpha() and token.text not in APOSTROPHES


def _written_words(tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
    """Each token by itself, except that those of `can't` or `l'hôtel` come together."""
    first = 0
    while first < len(tokens):
        stop = first + 1
        while stop + 1 < len(tokens) and tokens[stop].text in APOSTROPHES and _are_joined(*tokens[stop - 1 : stop + 2]):
            stop += 2
        yield tokens[first:stop]
        first = stop


def _are_joined(before: Token, apostrophe: Token, after: Token) -> bool:
    return before.end == apostrophe.start and apostrophe.end == after.start and _is_word(before) and _is_word(after)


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


def respelt_text(text: str, tokens: Sequence[Token]) -> tuple[str, list[Token]]:
    """The text with the spelling of `tokens`, and the same tokens with offsets into that. An encoder reads these."""
    written = ""
    moved = []
    typed_end = 0
    for token in tokens:
        written += text[typed_end : token.start]
        moved.append(Token(token.text, len(written), len(written) + len(token.text)))
        written += token.text
        typed_end = token.end
    return written + text[typed_end:], moved
