"""TF-IDF vectors of the hashed terms of `terms.py`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dietlite.features.terms import Terms
from dietlite.labels import Floats32

if TYPE_CHECKING:
    from scipy.sparse import csr_array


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
    def fit(cls, messages: Sequence[Terms], most: int, private: NDArray[np.uint32]) -> Self:
        """Keeps the `most` commonest terms. A `private` term is kept only if two messages have it."""
        hashes, counts = np.unique(np.concatenate([np.unique(one.hashes) for one in messages]), return_counts=True)
        candidates = np.flatnonzero((counts > 1) | ~np.isin(hashes, private))
        kept = np.sort(candidates[np.argsort(-counts[candidates], kind="stable")[:most]])
        idf = np.log((len(messages) + 1) / (np.append(counts[kept], 0) + 1)) + 1
        return cls(hashes[kept], idf.astype(np.float32))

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

        weighted = [self.weigh(one) for one in messages]
        values = np.concatenate([one.values / np.sqrt(one.squares.sum()) for one in weighted])
        columns = np.concatenate([one.rows for one in weighted])
        row_starts = np.cumsum([0, *(len(one.rows) for one in weighted)])
        matrix = csr_array((values, columns, row_starts), shape=(len(messages), len(self.hashes)))
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix
