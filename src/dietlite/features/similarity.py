"""How alike texts are in their wording: the cosine of the TF-IDF vectors of their words, word pairs and n-grams."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dietlite.features.tfidf import find_terms
from dietlite.labels import Floats32
from dietlite.text.tokenizer import tokenize

READ_CHARACTERS = 500  # of each text, which bounds the memory


class TermIndex:
    """An inverted index over the TF-IDF vectors of some texts."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._size = len(texts)
        bags = [_count_terms(text) for text in texts] or [_count_terms("")]
        hashes = np.concatenate([own for own, _ in bags])
        order = np.argsort(hashes, kind="stable")
        self._hashes = hashes[order]
        self._documents = np.repeat(np.arange(len(bags), dtype=np.int32), [len(own) for own, _ in bags])[order]

        _, document_counts = np.unique(self._hashes, return_counts=True)
        values = np.concatenate([counts for _, counts in bags])[order] * np.repeat(
            self._idf(document_counts), document_counts
        )
        lengths = np.sqrt(np.bincount(self._documents, values * values))
        self._values = (values / lengths[self._documents]).astype(np.float32)

    def similarities(self, text: str) -> Floats32:
        """The cosine similarity of `text` to each indexed text, from 0 to 1."""
        hashes, counts = _count_terms(text)
        starts = self._hashes.searchsorted(hashes, side="left")
        document_counts = self._hashes.searchsorted(hashes, side="right") - starts
        values = counts * self._idf(document_counts)
        values /= np.linalg.norm(values) or 1

        # The positions in the index of all those terms: for each, a run that counts up from its start.
        positions = np.arange(document_counts.sum()) + np.repeat(
            starts - (document_counts.cumsum() - document_counts), document_counts
        )
        products = self._values[positions] * np.repeat(values, document_counts)
        return np.bincount(self._documents[positions], products, minlength=self._size).astype(np.float32)

    def _idf(self, document_counts: NDArray[np.intp]) -> Floats32:
        """The inverse document frequency of terms with these document frequencies."""
        return (np.log((self._size + 1) / (document_counts + 1)) + 1).astype(np.float32)


def _count_terms(text: str) -> tuple[NDArray[np.uint32], Floats32]:
    """The hashes of a text's different terms, and the summed weight of each."""
    tokens = tokenize(text[:READ_CHARACTERS])
    if not tokens:
        return np.empty(0, np.uint32), np.empty(0, np.float32)
    terms = find_terms(tokens, ())
    hashes, positions = np.unique(terms.hashes, return_inverse=True)
    return hashes, np.bincount(positions, terms.weights).astype(np.float32)
