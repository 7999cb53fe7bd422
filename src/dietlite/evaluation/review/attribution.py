"""Which words speak for an intent, found by asking the model about the message with some of its words left out.

A word's weight is its Shapley value: the confidence that it adds, on average, when the words arrive in a random order.
So the weights add up to the confidence. Leaving out single words would show nothing where two words say the same.
"""

from collections.abc import Callable, Sequence
from itertools import permutations
from math import ceil
from random import Random

import numpy as np
from numpy.typing import NDArray

from dietlite.labels import Floats
from dietlite.text.spelling import APOSTROPHES
from dietlite.text.tokenizer import Token, is_unspaced, tokenize

# From texts to the confidence of each intent in question: `[texts, intents]`.
Scorer = Callable[[Sequence[str]], Floats]

_ALL_ORDERS_UP_TO = 6  # words
_MOST_PARTS = 40  # a longer message is weighed in runs of words
_MOST_ORDERS = 32
_TOKENS_TO_READ = 2500  # about how many the model reads for one message, over all orders


def split_words(text: str) -> list[Token]:
    """The text's tokens, except that those of `can't` or `3pm` are one word."""
    words: list[Token] = []
    for token in tokenize(text):
        if words and words[-1].end == token.start and _joins(words[-1].text[-1]) and _joins(token.text[0]):
            words[-1] = _cover(text, words[-1], token)
        else:
            words.append(token)
    return words


def weigh_words(text: str, score: Scorer) -> tuple[list[Token], NDArray[np.float64]]:
    """The words of a text that is not blank, and their Shapley values as `[words, intents]`. It is deterministic."""
    words = split_words(text)
    tokens = len(tokenize(text))
    run = ceil(len(words) / min(_MOST_PARTS, max(_TOKENS_TO_READ // tokens, 1)))
    parts = [_cover(text, words[start], words[start : start + run][-1]) for start in range(0, len(words), run)]
    orders = _orders(len(parts), tokens)

    subsets = list(dict.fromkeys(frozenset(order[:size]) for order in orders for size in range(len(parts) + 1)))
    scores = score([_with_only(text, parts, subset) for subset in subsets])
    score_of = dict(zip(subsets, scores, strict=True))

    weights = np.zeros((len(parts), scores.shape[1]))
    for order in orders:
        for arrived, part in enumerate(order):
            weights[part] += score_of[frozenset(order[: arrived + 1])] - score_of[frozenset(order[:arrived])]
    return parts, weights / len(orders)


def _joins(character: str) -> bool:
    return character in APOSTROPHES or (character.isalnum() and not is_unspaced(character))


def _cover(text: str, first: Token, last: Token) -> Token:
    return Token(text[first.start : last.end], first.start, last.end)


def _orders(parts: int, tokens: int) -> list[Sequence[int]]:
    """All permutations of a few parts. Of more parts, a sample of permutations, each with its reverse."""
    if parts <= _ALL_ORDERS_UP_TO and 2 ** (parts - 1) * tokens <= _TOKENS_TO_READ:
        return list(permutations(range(parts)))
    pairs = min(ceil(_TOKENS_TO_READ / (parts * tokens)), _MOST_ORDERS // 2)
    random = Random(0)
    drawn = [random.sample(range(parts), parts) for _ in range(pairs)]
    return [*drawn, *(order[::-1] for order in drawn)]


def _with_only(text: str, parts: Sequence[Token], kept: frozenset[int]) -> str:
    """The text with a space in place of each part that is not kept."""
    pieces = []
    position = 0
    for index, part in enumerate(parts):
        if index not in kept:
            pieces.append(text[position : part.start])
            position = part.end
    return " ".join([*pieces, text[position:]])
