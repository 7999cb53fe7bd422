"""The features of a linear CRF: the word, affixes and shape of each token in a window.

Features are hashed, so that a saved model does not spell them out. Saved models depend on these rules, so changing them
takes a new format version.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dietlite.data.privacy import Privacy
from dietlite.text.hashing import Hashes, hash_of, hashes_of
from dietlite.text.spelling import letters_of

_PROPERTIES = ("nothing", "shape", "word", "prefix2", "prefix3", "prefix4", "suffix2", "suffix3")
_WORD = _PROPERTIES.index("word")  # this and the affixes after it spell the word out
_REACH = 7  # tokens to each side
_NEAR = 2  # beyond that, a word counts alike at any distance
_WORDS_KEPT = 2**14
_LONGEST_KEPT = 100  # characters; a pasted blob does not recur
_LONGEST_SHAPE = 8
_LETTERS = re.compile(r"[^\W\d]+")
_DIGIT = re.compile(r"\d")
_UNKNOWN = hash_of("unknown")  # the value of a property that training never saw
_EDGE = np.full((_REACH, len(_PROPERTIES)), hash_of("edge"))  # stands before and after a sentence


class _Templates:
    """Each is a property at an offset from the token, such as `word-1`, or a pair of such."""

    def __init__(self, *names: str) -> None:
        parts = [part for name in names for part in [*name.split(), "nothing+0"][:2]]
        offsets = np.array([int(part[-2:]) for part in parts])
        columns = np.array([_PROPERTIES.index(part[:-2]) for part in parts])
        self._places = ((offsets + _REACH) * len(_PROPERTIES) + columns).reshape(-1, 2)
        kinds = [name[:-1] if int(name[-1]) > _NEAR else name for name in names]
        self._factors = hashes_of(f"{kind}/{half}" for kind in kinds for half in (1, 2)).reshape(-1, 2) | 1
        self.offsets = offsets[::2]
        self.is_word_pair = np.array([name.count("word") == 2 for name in names])

    def fill(self, properties: Hashes, tokens: NDArray[np.int64]) -> Hashes:
        """`[tokens, templates]`: a multiplicative hash of each template's values at each of these tokens."""
        values = properties.take(tokens[:, None, None] * len(_PROPERTIES) + self._places) * self._factors
        return values[..., 0] + values[..., 1]


_OF_A_TOKEN = _Templates(
    *("nothing+0", "prefix2+0", "prefix3+0", "prefix4+0", "suffix2+0", "suffix3+0"),
    *("word-2", "word-1", "word+0", "word+1", "word+2"),
    *("word-2 word-1", "word-1 word+0", "word+0 word+1", "word+1 word+2"),
    *("shape+0", "shape-1 shape+0", "shape+0 shape+1", "word-1 shape+0", "shape+0 word+1"),
)
_FAR_WORDS = _Templates(*(f"word{side}{distance}" for side in "-+" for distance in range(_NEAR + 1, _REACH + 1)))
# Each is combined with each hint at the token, such as its capitals, or a type that the bot has asked for.
_OF_A_HINT = _Templates("nothing+0", "shape+0", "word+0", "word-1")


class Features(NamedTuple):
    """The features of a sentence, in no order. Each array has one item for each."""

    tokens: NDArray[np.int64]
    hashes: Hashes


class Window:
    """Finds the features of sentences. A word or an affix outside the `vocabulary` counts as the unknown one.

    A wide window also has the far words, each as one that comes somewhere before or somewhere after the token.
    """

    def __init__(self, vocabulary: Hashes, is_wide: bool = False) -> None:
        self._is_wide = is_wide
        self._known = frozenset(vocabulary.tolist())
        self._recent: dict[str, Hashes] = {}

    def find(self, words: Sequence[str], hints: NDArray[np.int64]) -> Features:
        """`words` and `hints` are those of a `Sentence`."""
        properties = self._properties(words)
        tokens = np.arange(len(words))
        near = _OF_A_TOKEN.fill(properties, tokens)
        found = [(tokens.repeat(near.shape[1]), near.ravel())]
        if self._is_wide:
            places = tokens[:, None] + _FAR_WORDS.offsets
            is_inside = (places >= 0) & (places < len(words))
            found.append((is_inside.nonzero()[0], _FAR_WORDS.fill(properties, tokens)[is_inside]))
        if len(hints):
            hinted, ids = hints.T
            of_hints = _OF_A_HINT.fill(properties, hinted) * (2 * ids[:, None] + 3)  # odd, so that no bits are lost
            found.append((hinted.repeat(of_hints.shape[1]), of_hints.ravel()))
        return Features(*map(np.concatenate, zip(*found, strict=True)))

    def word_pairs(self, words: Sequence[str]) -> Hashes:
        """The features that tell which word follows which."""
        return _OF_A_TOKEN.fill(self._properties(words), np.arange(len(words)))[:, _OF_A_TOKEN.is_word_pair].ravel()

    def if_known(self, word: str) -> str:
        """The word, or an empty string if it is outside the vocabulary."""
        return "" if self._of_word(word)[0, _WORD] == _UNKNOWN else word

    def _properties(self, words: Sequence[str]) -> Hashes:
        """`[tokens and edges, properties]`."""
        return np.concatenate([_EDGE, *map(self._of_word, words), _EDGE])

    def _of_word(self, word: str) -> Hashes:
        """`[1, properties]`."""
        if (row := self._recent.get(word)) is None:
            row = np.array([[one if one in self._known else _UNKNOWN for one in _describe(word)]], np.int64)
            if len(self._recent) >= _WORDS_KEPT:
                self._recent.clear()
            if len(word) <= _LONGEST_KEPT:
                self._recent[word] = row
        return row


def find_vocabulary(words: Iterable[str], privacy: Privacy) -> Hashes:
    """The properties of these words. A secret number leaves only its shape, and a secret name no affix."""
    found = set()
    for word in set(words):
        kept = len(_PROPERTIES)
        if letters_of(word) in privacy.secret:
            kept = _WORD if word.isdigit() else _WORD + 1
        found.update(_describe(word)[:kept])
    return np.array(sorted(found), np.int64)


def _describe(word: str) -> list[int]:
    """The hashes of a normalized word's `_PROPERTIES`."""
    shape = _DIGIT.sub("0", _LETTERS.sub("a", word[:_LONGEST_SHAPE]))
    values = ("", shape, word, word[:2], word[:3], word[:4], word[-2:], word[-3:])
    return [hash_of(f"{name}:{value}") for name, value in zip(_PROPERTIES, values, strict=True)]
