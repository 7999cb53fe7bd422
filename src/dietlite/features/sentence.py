"""A text as a network reads it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dietlite.text.tokenizer import Token

NO_IDS = np.empty(0, np.int64)
NO_HINTS = np.empty((0, 2), np.int64)
NO_VECTOR = np.empty(0, np.float32)


@dataclass(frozen=True, slots=True)
class Sentence:
    """A text's features. A kind of feature that is switched off has empty arrays."""

    text: str
    tokens: Sequence[Token]  # with their spelling corrected, and offsets into `text`
    words: Sequence[str]  # normalized
    sparse: Sequence[NDArray[np.int64]]  # the ids of each token's features; equal words share one array
    hints: NDArray[np.int64]  # [hints, 2]: the index of a token, and the id of a hint at it
    word_vectors: NDArray[np.float32]  # [tokens, dense width]
    sentence_vector: NDArray[np.float32]  # [dense width]


NO_FEATURES = Sentence("", (), (), (), NO_HINTS, np.empty((0, 0), np.float32), NO_VECTOR)


class FeatureSizes(NamedTuple):
    """How large a network's inputs are."""

    sparse_size: int  # how many sparse features there are
    hints_size: int  # how many kinds of hint there are
    dense_width: int  # of a token's pretrained vector
