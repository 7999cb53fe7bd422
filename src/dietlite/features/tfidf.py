"""TF-IDF vectors of a message's terms: its words, their character n-grams, and its pairs of words.

Terms are hashed, so that a saved model does not spell out the word pairs of its examples. Saved models depend on these
rules and weights, so changing them takes a new format version.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from dietlite.labels import Floats32
from dietlite.schema import Span
from dietlite.text.spelling import fold
from dietlite.text.tokenizer import Token

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NGRAM_LENGTHS = range(2, 6)
_LONGEST_WORD = 30
_WORDS_KEPT = 2**14
_CURRENCIES = set("$€£¥₹")

PAIR_WEIGHT = 2.0
_ENTITY_WEIGHT = 1.0  # of the term that stands for an entity's type
_VALUE_WEIGHT = 0.5  # of the words in an entity, which may well be new
# A negated word is partly the plain word, and mostly a word of its own. The squares add up to 1.
_NEGATED_WEIGHTS = (0.45, 0.89)
_NEGATION_REACH = 5  # tokens
_NEGATORS = frozenset(
    fold(
        "not never no dont cant cannot couldnt doesnt didnt wont isnt arent wasnt havent hasnt pas jamais "
        "nicht kein keine keinen keinem keiner niemals niet geen nooit non não nunca jamás ikke inte aldrig aldri "
        "nie nigdy не никогда ніколи δεν μην لا لن לא tidak jangan không đừng 不 别 別 没 沒"
    ).split()
)
_CLAUSE_ENDS = frozenset(
    fold(", . ; : ! ? ， 。 ； ！ ？ but just instead because mais sondern aber maar pero sino но 但 只").split()
)


class Terms(NamedTuple):
    """The terms of a message, word after word."""

    hashes: NDArray[np.uint32]
    weights: NDArray[np.float32]
    starts: list[int]  # where each word's terms begin


def find_terms(tokens: Sequence[Token], entities: Sequence[Span]) -> Terms:
    """The terms of a message that has at least one token. In pairs, an entity counts as one word: its type."""
    words = [fold(token.text) for token in tokens]
    is_negated = _negated(words)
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
        weights.append(PAIR_WEIGHT)
        previous = word
    hashes.append(_hash(f"{previous}\t<end>"))
    weights.append(PAIR_WEIGHT)
    return Terms(np.frombuffer(hashes, np.uint32), np.frombuffer(weights, np.float32), starts)


def word_hash(word: str) -> int:
    """The hash of a folded word's own term, or of a pair of words that is written as `log_out`."""
    if "_" in word:
        return _hash(word.replace("_", "\t"))
    return _word_terms(_generalized(word), "")[0]


def spelling_hashes(word: str) -> list[int]:
    """The hashes of the n-grams that spell a folded word out, whether it is negated or not."""
    return [one for mark in ("", "not") for one in _word_terms(_generalized(word), mark)[1:]]


def _negated(words: Sequence[str]) -> list[bool]:
    """For each folded token, whether it closely follows a negator in the same clause."""
    if _NEGATORS.isdisjoint(words) and "t" not in words:  # as in most messages
        return [False] * len(words)
    flags = []
    left = 0
    for index, word in enumerate(words):
        is_contracted = word == "t" and index >= 2 and words[index - 1] == "'" and words[index - 2].endswith("n")
        is_negator = word in _NEGATORS or is_contracted
        if word in _CLAUSE_ENDS:
            left = 0
        flags.append(left > 0 and not is_negator)
        left = _NEGATION_REACH if is_negator else left - 1
    return flags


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


class WeightedTerms(NamedTuple):
    """A message's TF-IDF values. An unknown term has the value 0, but adds to the norm as the rarest would."""

    rows: NDArray[np.intp]
    values: Floats32
    squares: Floats32


class TfIdf(NamedTuple):
    """The known terms, and their inverse document frequencies."""

    hashes: NDArray[np.uint32]  # [terms], in order
    idf: Floats32  # [terms + 1]; the last is that of an unknown term

    @classmethod
    def fit(cls, messages: Sequence[Terms], most: int) -> Self:
        """Keeps the `most` commonest terms."""
        hashes, counts = np.unique(np.concatenate([np.unique(one.hashes) for one in messages]), return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[:most])
        idf = np.log((len(messages) + 1) / (np.append(counts[kept], 0) + 1)) + 1
        return cls(hashes[kept], idf.astype(np.float32))

    def only(self, rows: NDArray[np.intp]) -> Self:
        """With the terms of these rows. The others become unknown."""
        return type(self)(self.hashes[rows], self.idf[np.append(rows, -1)])

    def row_of(self, term: int) -> int | None:
        """The row of a term's hash, if it is known."""
        row = min(int(self.hashes.searchsorted(np.uint32(term))), len(self.hashes) - 1)
        return row if self.hashes[row] == term else None

    def weigh(self, terms: Terms) -> WeightedTerms:
        """The TF-IDF value of each of a message's terms, before normalization."""
        rows = np.minimum(self.hashes.searchsorted(terms.hashes), len(self.hashes) - 1)
        is_known = self.hashes[rows] == terms.hashes
        values = terms.weights * np.where(is_known, self.idf[rows], self.idf[-1])
        return WeightedTerms(rows, values * is_known, values * values)

    def to_matrix(self, messages: Sequence[Terms]) -> "csr_array":
        """The sparse TF-IDF matrix, `[messages, terms]`, with L2-normalized rows."""
        from scipy.sparse import csr_array  # prediction need not wait for it

        row_starts = np.cumsum([0, *(len(terms.hashes) for terms in messages)], dtype=np.int32)
        values = np.empty(row_starts[-1], np.float32)
        columns = np.empty(row_starts[-1], np.int32)
        for terms, start, stop in zip(messages, row_starts, row_starts[1:], strict=False):
            weighted = self.weigh(terms)
            values[start:stop] = weighted.values / np.sqrt(weighted.squares.sum())
            columns[start:stop] = weighted.rows
        matrix = csr_array((values, columns, row_starts), shape=(len(messages), len(self.hashes)))
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix
