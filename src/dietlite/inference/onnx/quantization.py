"""Weights in eight bits. Sums stay in float32: scaled activations would make an answer depend on its batch."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray


def quantize(rows: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole steps, and the size of each row's step, `[rows, 1]`."""
    scales = np.maximum(np.abs(rows).max(axis=1, keepdims=True).astype(np.float32), 1e-12) / 127
    return np.rint(rows / scales).astype(np.int8), scales


class Table:
    """Rows that are looked up. Large ones stay outside the graph, which would copy them several times as it loads."""

    def __init__(self, rows: NDArray[Any], scales: NDArray[np.float32] | None = None) -> None:
        self.rows, self._scales = rows, scales

    @classmethod
    def stored(cls, weights: Mapping[str, NDArray[Any]], name: str) -> Self:
        return cls(weights[name], weights.get(f"{name}.scales"))

    def to_store(self, name: str, int8: bool) -> dict[str, NDArray[Any]]:
        return dict(zip((name, f"{name}.scales"), quantize(self.rows), strict=True)) if int8 else {name: self.rows}

    def __getitem__(self, ids: NDArray[np.int64]) -> NDArray[np.float32]:
        rows = self.rows[ids].astype(np.float32, copy=False)
        return rows if self._scales is None else rows * self._scales[ids]
