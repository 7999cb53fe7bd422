"""Spelling: folding case, accents and apostrophes, and finding the word that a typo stands for."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import regex

from dietlite.text.tokenizer import Token, normalize

APOSTROPHES = "'’‘ʼ´`′"

# The marks that people leave out. Those of Indic scripts, Thai and kana are letters in their own right, and stay.
_OPTIONAL_MARKS = regex.compile(r"[\u0300-\u036f\u0591-\u05c7\u064b-\u0655\u0670\u0640]")
_VOWELS = frozenset("aeiouy")
_KEYBOARD_ROWS = "qwertyuiop asdfghjkl zxcvbnm"
_ONE_APOSTROPHE = str.maketrans(dict.fromkeys(APOSTROPHES, "'"))
_PLAIN_LETTERS = str.maketrans(
    {"ı": "i", "ß": "ss", "ø": "o", "ł": "l", "đ": "d", "ħ": "h", "æ": "ae", "œ": "oe", "ς": "σ"}
)


def plain_apostrophes(word: str) -> str:
    """Normalizes a word, and replaces each look-alike of an apostrophe by `'`."""
    return normalize(word.translate(_ONE_APOSTROPHE))


def fold(word: str) -> str:
    """The word in lower case and without accents. Turkish has four kinds of `i`, which all become one."""
    if word.isascii():  # the same as below, and much faster
        return word.lower().replace("`", "'")
    unmarked = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", plain_apostrophes(word)))
    return unicodedata.normalize("NFC", unmarked).translate(_PLAIN_LETTERS)


def letters_of(word: str) -> str:
    """Folds a word and drops its apostrophes, so that `Can't` and `cant` become equal."""
    return fold(word).replace("'", "")


def is_slip(typed: str, meant: str) -> bool:
    """Whether the words differ only by a transposition or by doubled letters, which seldom makes another word."""
    if _without_doubles(typed) == _without_doubles(meant):
        return True
    if len(typed) != len(meant):
        return False
    differing = [index for index in range(len(typed)) if typed[index] != meant[index]]
    if len(differing) != 2:
        return False
    first, second = differing
    return second == first + 1 and typed[first] == meant[second] and typed[second] == meant[first]


def is_likely_wrong_letter(typed: str, meant: str) -> bool:
    """Whether two equally long, folded words differ only in vowels or in keys that lie side by side.

    That is known for the Latin alphabet alone. In other scripts, any letter passes.
    """
    for pair in zip(typed, meant, strict=True):
        letters = "".join(pair)
        is_neighbour = letters in _KEYBOARD_ROWS or letters[::-1] in _KEYBOARD_ROWS
        if pair[0] != pair[1] and letters.isascii() and not is_neighbour and not _VOWELS.issuperset(pair):
            return False
    return True


def _without_doubles(word: str) -> str:
    return "".join(letter for letter, _ in groupby(word))


class NearWords:
    """Finds the words of a list that are a few edits from a given one.

    Only words with the same first letter and about the same length are compared. The first letter is seldom mistyped,
    and this keeps a search of 100,000 words fast.
    """

    def __init__(self, words: Iterable[str]) -> None:
        self._words: dict[tuple[str, int], list[str]] = defaultdict(list)
        for word in words:
            self._words[word[:1], len(word)].append(word)

    def find(self, typed: str, most_edits: int) -> list[tuple[int, str]]:
        """Pairs of a count of edits and a word, the nearest first. Swapping two neighbours is one edit."""
        from rapidfuzz import distance, process  # `import dietlite` need not wait for it

        found = []
        for length in range(len(typed) - most_edits, len(typed) + most_edits + 1):
            if words := self._words.get((typed[:1], length)):
                near = process.extract(typed, words, scorer=distance.OSA.distance, score_cutoff=most_edits, limit=None)
                found += [(edits, word) for word, edits, _ in near]
        return sorted(found)


def is_word(token: Token) -> bool:
    """Whether the token is made of letters."""
    return token.text[0].isalpha() and token.text not in APOSTROPHES


def written_words(tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
    """Groups tokens into words. Each stands alone, except that those of `can't` or `l'hôtel` come together."""
    first = 0
    while first < len(tokens):
        stop = first + 1
        while stop + 1 < len(tokens) and tokens[stop].text in APOSTROPHES and _are_joined(*tokens[stop - 1 : stop + 2]):
            stop += 2
        yield tokens[first:stop]
        first = stop


def _are_joined(before: Token, apostrophe: Token, after: Token) -> bool:
    return before.end == apostrophe.start and apostrophe.end == after.start and is_word(before) and is_word(after)


def words_in(tokens: Sequence[Token]) -> Iterator[str]:
    """The words of a sentence in lower case. `can't` comes in its parts, and then whole."""
    for parts in written_words(tokens):
        yield from (plain_apostrophes(part.text) for part in parts if is_word(part))
        if len(parts) > 1:
            yield plain_apostrophes("".join(part.text for part in parts))
