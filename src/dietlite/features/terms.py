"""A message as a bag of weighted terms: its words, their character n-grams, and its pairs of words.

Terms are hashed, so that a saved model does not spell out the word pairs of its examples. Saved models depend on these
rules and weights, so changing them takes a new format version.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from dietlite.schema import Span
from dietlite.text.negation import negated
from dietlite.text.spelling import fold
from dietlite.text.tokenizer import Token

_NGRAM_LENGTHS = range(2, 6)
_LONGEST_WORD = 30
_WORDS_KEPT = 2**14
_CURRENCIES = set("$€£¥₹")

_PAIR_WEIGHT = 2.0
_ENTITY_WEIGHT = 1.0  # of the term that stands for an entity's type
_VALUE_WEIGHT = 0.5  # of the words in an entity, which may well be new
# A negated word is partly the plain word, and mostly a word of its own. The squares add up to 1.
_NEGATED_WEIGHTS = (0.45, 0.89)


class Terms(NamedTuple):
    """The terms of a message, word after word."""

    hashes: NDArray[np.uint32]
    weights: NDArray[np.float32]
    starts: list[int]  # where each word's terms begin


def find_terms(tokens: Sequence[Token], entities: Sequence[Span]) -> Terms:
    """The terms of a message that has at least one token. In pairs, an entity counts as one word: its type."""
    words = [fold(token.text) for token in tokens]
    is_negated = negated(words)
    telling = [index for index, word in enumerate(words) if word[0].isalnum() or word in _CURRENCIES]
    hashes = array("I")  # unlike lists, these become numpy's arrays without a copy
    weights = array("f")
    starts = []
    entity_of_token = _entity_of_each(tokens, entities)
    previous = "<start>"
    for index in telling or range(len(words)):
        starts.append(len(hashes))
        word = _generalized(words[index])
        entity = entity_of_token[index]
        scale = _VALUE_WEIGHT if entity else 1.0
        variants = zip(("", "not"), _NEGATED_WEIGHTS, strict=True) if is_negated[index] else [("", 1.0)]
        for mark, weight in variants:
            own = _word_terms(word, mark)
            hashes += own
            weights += array("f", [scale * weight]) * len(own)
        if entity:
            word = f"<{entity.entity}>"
            if word == previous:
                continue
            hashes.append(_hash(word))
            weights.append(_ENTITY_WEIGHT)
        hashes.append(_hash(f"{previous}\t{word}"))
        weights.append(_PAIR_WEIGHT)
        previous = word
    hashes.append(_hash(f"{previous}\t<end>"))
    weights.append(_PAIR_WEIGHT)
    return Terms(np.frombuffer(hashes, np.uint32), np.frombuffer(weights, np.float32), starts)


def _generalized(word: str) -> str:
    """Numbers differ only in their count of digits."""
    if word.isdigit():
        return "0" * min(len(word), 6)
    return word[:_LONGEST_WORD]


def _entity_of_each(tokens: Sequence[Token], entities: Sequence[Span]) -> list[Span | None]:
    """For each token, the first of the entities that touch it."""
    found: list[Span | None] = [None] * len(tokens)
    for entity in reversed(entities):
        first = bisect_right(tokens, entity.start, key=lambda token: token.end)
        stop = bisect_left(tokens, entity.end, key=lambda token: token.start)
        found[first:stop] = [entity] * len(found[first:stop])
    return found


@lru_cache(_WORDS_KEPT)
def _word_terms(word: str, mark: str) -> "array[int]":
    padded = f" {word} "
    names = [f"{mark}:word:{word}"]
    for length in _NGRAM_LENGTHS:
        names += [f"{mark}:{padded[start : start + length]}" for start in range(len(padded) - length + 1)]
    return array("I", map(_hash, dict.fromkeys(names)))


def _hash(name: str) -> int:
    return crc32(name.encode("utf-8", "surrogatepass"))
