"""ConveRT's vectors (Henderson et al., 2019), computed beforehand by the user. docs/features.md describes the file."""

import re
import shutil
import zipfile
import zlib
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dietlite.errors import DataError, listed
from dietlite.features.encoders.protocol import Encoding
from dietlite.files import sha256_of
from dietlite.text.tokenizer import Token

FILE_IN_BUNDLE = "vectors.npz"
_WORD = re.compile(r"\S+")
_EXPECTED = "Expected an .npz file of texts [n] as strings, sentences [n, 1024] and words [all words, 512]"


class Precomputed:
    """An encoder that looks its vectors up in a file, and so knows only the texts in that file.

    The file's words are what stands between spaces. A token gets the vector of the word that it is part of.
    """

    name = "ConveRT"

    def __init__(self, path: Path) -> None:
        self._path = path.expanduser().resolve()
        texts, self._sentence_vectors, self._word_vectors = _read_arrays(path)
        self._row_of_text = {text: row for row, text in enumerate(texts)}
        word_counts = [len(_WORD.findall(text)) for text in texts]
        self._first_word = [0, *accumulate(word_counts)]  # of each text, as a row of the word vectors
        if len(self._sentence_vectors) != len(texts) or len(self._word_vectors) != sum(word_counts):
            raise DataError(
                f"{path} has {len(texts)} texts of {sum(word_counts)} words between spaces, but "
                f"{len(self._sentence_vectors)} sentence vectors and {len(self._word_vectors)} word vectors."
            )
        self.revision = sha256_of(self._path)
        self.width = int(self._sentence_vectors.shape[1])

    def encode(self, texts: Sequence[str], tokens: Sequence[Sequence[Token]]) -> list[Encoding]:
        """Returns each text's vectors. Raises `DataError` with the texts that the file lacks."""
        missing = [repr(text) for text in texts if text not in self._row_of_text]
        if missing:
            raise DataError(listed(f"{self._path} has no vectors for these texts. Add them, exactly so", missing))
        return [self._look_up(text, of_text) for text, of_text in zip(texts, tokens, strict=True)]

    def record(self) -> dict[str, Any]:
        """Returns what the manifest needs to find the file again."""
        return {"kind": "precomputed", "source": str(self._path)}

    def save(self, folder: Path) -> None:
        """Copies the file into a new folder."""
        folder.mkdir()
        shutil.copyfile(self._path, folder / FILE_IN_BUNDLE)

    def _look_up(self, text: str, tokens: Sequence[Token]) -> Encoding:
        row = self._row_of_text[text]
        word_starts = [word.start() for word in _WORD.finditer(text)]
        positions = [bisect_right(word_starts, token.start) - 1 for token in tokens]
        word_rows = [self._first_word[row] + position for position in positions]
        return Encoding(self._word_vectors[word_rows], self._sentence_vectors[row])


def _read_arrays(path: Path) -> tuple[list[str], NDArray[Any], NDArray[Any]]:
    """Returns the texts, the sentence vectors and the word vectors."""
    try:
        with path.expanduser().resolve().open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            texts = arrays["texts"]
            sentences = arrays["sentences"]
            words = arrays["words"]
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"Cannot read {path}: {error}. {_EXPECTED}.") from error
    are_strings = texts.dtype.kind == "U" and texts.ndim == 1
    if not (are_strings and _is_matrix(sentences) and _is_matrix(words)):
        found = ", ".join(f"{array.dtype} {list(array.shape)}" for array in (texts, sentences, words))
        raise DataError(f"{path} holds {found}. {_EXPECTED}.")
    return texts.tolist(), sentences, words


def _is_matrix(array: NDArray[Any]) -> bool:
    return array.ndim == 2 and array.dtype.kind in "fiu"  # floats or integers
