"""ConveRT's vectors (Henderson et al., 2019), computed beforehand by the user. docs/formats.md describes the file."""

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

from dietlite.errors import DataError, listed
from dietlite.features.encoders.protocol import Encoding
from dietlite.storage import sha256_of
from dietlite.text.tokenizer import Token

FILE_IN_BUNDLE = "vectors.npz"
_WORD = re.compile(r"\S+")
_EXPECTED = "Expected an .npz file of texts [n] as strings, sentences [n, 1024] and words [all words, 512]"


class Precomputed:
    """Knows only the texts in its file. A token has the vector of the word between spaces that it is part of."""

    name = "ConveRT"

    def __init__(self, path: Path) -> None:
        self._path = path.expanduser().resolve()
        try:
            with self._path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                texts, self._sentences, self._words = arrays["texts"], arrays["sentences"], arrays["words"]
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise DataError(f"Cannot read {path}: {error}. {_EXPECTED}.") from error
        tables = (self._sentences, self._words)
        if texts.dtype.kind != "U" or texts.ndim != 1 or any(t.ndim != 2 or t.dtype.kind not in "fiu" for t in tables):
            found = ", ".join(f"{array.dtype} {list(array.shape)}" for array in (texts, *tables))
            raise DataError(f"{path} holds {found}. {_EXPECTED}.")
        self._first_word = [0, *accumulate(len(_WORD.findall(text)) for text in texts.tolist())]
        if (len(self._sentences), len(self._words)) != (len(texts), self._first_word[-1]):
            raise DataError(
                f"{path} has {len(texts)} texts of {self._first_word[-1]} words between spaces, but "
                f"{len(self._sentences)} sentence vectors and {len(self._words)} word vectors."
            )
        self._rows = {text: row for row, text in enumerate(texts.tolist())}
        self.revision, self.width = sha256_of(self._path), int(self._sentences.shape[1])

    def encode(self, texts: Sequence[str], tokens: Sequence[Sequence[Token]]) -> list[Encoding]:
        if missing := [repr(text) for text in texts if text not in self._rows]:
            raise DataError(listed(f"{self._path} has no vectors for these texts. Add them, exactly so", missing))
        return [self._look_up(text, row) for text, row in zip(texts, tokens, strict=True)]

    def _look_up(self, text: str, tokens: Sequence[Token]) -> Encoding:
        row, starts = self._rows[text], [word.start() for word in _WORD.finditer(text)]
        words = [self._first_word[row] + bisect_right(starts, token.start) - 1 for token in tokens]
        return Encoding(self._words[words], self._sentences[row])

    def record(self) -> dict[str, Any]:
        return {"kind": "precomputed", "source": str(self._path)}

    def save(self, folder: Path) -> None:
        folder.mkdir()
        shutil.copyfile(self._path, folder / FILE_IN_BUNDLE)
