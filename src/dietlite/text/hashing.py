"""A saved model keeps hashes in place of its examples' words, so that its files do not spell them out."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.int64]


def hash_of(name: str) -> int:
    """A stable 64-bit hash, so that collisions are negligible. Saved models depend on it."""
    digest = blake2b(name.encode("utf-8", "surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def hashes_of(names: Iterable[str]) -> Hashes:
    """The hash of each name, in their order."""
    return np.fromiter(map(hash_of, names), np.int64)


def no_hashes() -> Hashes:
    """An empty array of hashes."""
    return np.empty(0, np.int64)
