"""Weights in eight bits."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

_LARGEST_INT8 = 127


def quantize(rows: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Returns integers, and a scale for each row, `[rows, 1]`. Their product is close to `rows`."""
    largest = np.abs(rows).max(axis=1, keepdims=True).astype(np.float32)
    scales = np.maximum(largest, 1e-12) / _LARGEST_INT8  # a row of zeros must not divide by zero
    return np.rint(rows / scales).astype(np.int8), scales


class EmbeddingTable:
    """A table of embeddings, as floats or quantized.

    It is looked up in NumPy, outside the graph, because onnxruntime copies a graph's weights several times as it loads.
    """

    def __init__(self, rows: NDArray[Any], scales: NDArray[np.float32] | None = None) -> None:
        self.rows = rows
        self._scales = scales

    @classmethod
    def stored(cls, weights: Mapping[str, NDArray[Any]], name: str) -> Self:
        """Reads the table of that name from a model's weights."""
        return cls(weights[name], weights.get(f"{name}.scales"))

    def to_store(self, name: str, int8: bool) -> dict[str, NDArray[Any]]:
        """Returns the arrays to save, by name, which `stored` reads again."""
        if not int8:
            return {name: self.rows}
        integers, scales = quantize(self.rows)
        return {name: integers, f"{name}.scales": scales}

    def __getitem__(self, ids: NDArray[np.int64]) -> NDArray[np.float32]:
        rows = self.rows[ids].astype(np.float32, copy=False)
        if self._scales is None:
            return rows
        return rows * self._scales[ids]
