"""The interface of an encoder, which gives each token a vector that depends on its sentence."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dietlite.errors import DataError
from dietlite.text.tokenizer import Token


class Encoding(NamedTuple):
    """The vectors of one text."""

    words: NDArray[np.float32]  # [tokens, width]
    sentence: NDArray[np.float32]  # [width]


class Module(NamedTuple):
    """A step after a sentence-transformers model's pooling. The fields after `kind` are those of a Dense module."""

    kind: str  # Dense or Normalize
    path: str = ""  # its subfolder
    activation: str = ""
    sha256: str = ""  # of its weights


class Pooling(NamedTuple):
    """How a pretrained encoder makes vectors of a text. A token is the mean of its subwords, or zeros without any.

    A stored record that lacks a field means its default, so the defaults must not change.
    """

    sentence: str = "mean"  # the `mean` of the last layer's outputs, or its first output, `cls`
    layers: str = "last"  # tokens are read from the `last` layer, or from the mean of `all`
    word_by_word: bool = False  # a tokenizer without offsets gets each token alone, as in formats 1 to 3
    max_length: int | None = None  # the most subwords in a window, where the encoder names its own limit
    prompt: str = ""  # stands before each text
    pools_prompt: bool = True  # whether the prompt's outputs count towards the sentence vector
    lower_case: bool = False
    modules: tuple[Module, ...] = ()  # applied to the sentence vector

    def record(self) -> dict[str, Any]:
        """Returns these settings as the manifest names them."""
        fields = self._asdict() | {"modules": [module._asdict() for module in self.modules]}
        return {"pooling": fields.pop("sentence"), **fields}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Pooling":
        """The reverse of `record`."""
        fields = {name: record[name] for name in cls._fields if name in record}
        modules = tuple(Module(**module) for module in fields.pop("modules", ()))
        return cls(record["pooling"], modules=modules, **fields)


class Encoder(Protocol):
    """Turns texts into vectors. Implement it to use your own features.

    Attributes:
        name: What results call it.
        revision: Vectors are cached by `name` and `revision`, so change one when they change.
        width: The length of a sentence's vector.
    """

    name: str
    revision: str
    width: int

    def encode(self, texts: Sequence[str], tokens: Sequence[Sequence[Token]]) -> Sequence[tuple[ArrayLike, ArrayLike]]:
        """Computes the vectors of a batch.

        Args:
            texts: The messages.
            tokens: The tokens of each.

        Returns:
            Sequence[tuple[ArrayLike, ArrayLike]]: For each text, the vectors of its tokens, `[tokens, width]`, and of
            the sentence, `[width]`. Token vectors may have a half, a third, ... of the width. They are then repeated,
            as the paper does ConveRT's.
        """


def encode(encoder: Encoder, texts: Sequence[str], tokens: Sequence[Sequence[Token]]) -> list[Encoding]:
    """Calls `encoder`, which may be a user's, and checks what it returns."""
    if not texts:
        return []
    pairs = list(encoder.encode(texts, tokens))
    if len(pairs) != len(texts):
        raise DataError(f"{encoder.name}: expected vectors for {len(texts)} texts, found {len(pairs)}.")
    encodings = []
    for text, of_text, (words, sentence) in zip(texts, tokens, pairs, strict=True):
        encoding = Encoding(np.asarray(words, np.float32), np.asarray(sentence, np.float32))
        _check(encoding, encoder, text, len(of_text))
        encodings.append(_at_full_width(encoding))
    return encodings


def _check(encoding: Encoding, encoder: Encoder, text: str, token_count: int) -> None:
    words, sentence = encoding
    width = encoder.width
    has_row_for_each_token = words.ndim == 2 and len(words) == token_count and words.size > 0
    if not has_row_for_each_token or width % words.shape[1] or sentence.shape != (width,):
        raise DataError(
            f"{encoder.name}: for {text!r}, expected token vectors of shape {token_count, width} or a whole fraction "
            f"of that width, and a sentence vector of shape {(width,)}. Found {words.shape} and {sentence.shape}."
        )
    if not (np.isfinite(words).all() and np.isfinite(sentence).all()):
        raise DataError(f"{encoder.name}: a vector of {text!r} has a value that is not finite.")


def _at_full_width(encoding: Encoding) -> Encoding:
    repeats = len(encoding.sentence) // encoding.words.shape[1]
    if repeats == 1:
        return encoding
    return Encoding(np.tile(encoding.words, repeats), encoding.sentence)
