"""What gives each token a vector that depends on its sentence."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dietlite.errors import DataError
from dietlite.text.tokenizer import Token


class Encoding(NamedTuple):
    words: NDArray[np.float32]  # [tokens, width]
    sentence: NDArray[np.float32]  # [width]


class Pooling(NamedTuple):
    """Of a pretrained encoder's outputs. A token is the mean of its subwords, or zeros if it has none."""

    sentence: str = "mean"  # of the last layer, or its `cls`
    layers: str = "last"  # which the tokens are taken from, or the mean of `all`

    def record(self) -> dict[str, str]:
        return {"pooling": self.sentence, "layers": self.layers}


class Encoder(Protocol):
    """`name` is what results call it. Vectors are cached by `name` and `revision`, so change one when they change."""

    name: str
    revision: str
    width: int

    def encode(self, texts: Sequence[str], tokens: Sequence[Sequence[Token]]) -> Sequence[tuple[ArrayLike, ArrayLike]]:
        """For each text, the vectors of its tokens, `[tokens, width]`, and of the sentence, `[width]`.

        Token vectors may have a half, a third, ... of the width. They are then repeated, as the paper does ConveRT's.
        """


def encode(encoder: Encoder, texts: Sequence[str], tokens: Sequence[Sequence[Token]]) -> list[Encoding]:
    """Calls `encoder`, which may be a user's, and checks what it returns."""
    pairs = list(encoder.encode(texts, tokens)) if texts else []
    if len(pairs) != len(texts):
        raise DataError(f"{encoder.name}: expected vectors for {len(texts)} texts, found {len(pairs)}.")
    return [_checked(encoder, text, len(row), *pair) for text, row, pair in zip(texts, tokens, pairs, strict=True)]


def _checked(encoder: Encoder, text: str, length: int, raw_words: ArrayLike, raw_sentence: ArrayLike) -> Encoding:
    words, sentence, width = np.asarray(raw_words, np.float32), np.asarray(raw_sentence, np.float32), encoder.width
    if (
        words.ndim != 2
        or len(words) != length
        or not words.size
        or width % words.shape[1]
        or sentence.shape != (width,)
    ):
        raise DataError(
            f"{encoder.name}: for {text!r}, expected token vectors of shape {length, width} or a whole fraction of "
            f"that width, and a sentence vector of shape {(width,)}. Found {words.shape} and {sentence.shape}."
        )
    if not (np.isfinite(words).all() and np.isfinite(sentence).all()):
        raise DataError(f"{encoder.name}: a vector of {text!r} has a value that is not finite.")
    return Encoding(words if words.shape[1] == width else np.tile(words, width // words.shape[1]), sentence)
