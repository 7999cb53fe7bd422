"""A graph whose linear layers multiply eight-bit integers, which is faster where their matrices are large."""

from typing import NamedTuple

import numpy as np

from dietlite.runtime.onnx.builder import GraphBuilder, Value, Weights
from dietlite.runtime.onnx.quantization import quantize

_LARGEST_BYTE = 255
# Both factors are unsigned. With signed weights, the products' sums would overflow on processors without VNNI.
_WEIGHTS_ZERO = 128


class _QuantizedRows(NamedTuple):
    """Each row is about `lowest + step * integers`."""

    integers: Value
    lowest: Value
    step: Value


class _QuantizedLayer(NamedTuple):
    integers: Value  # [inputs, outputs]
    scales: Value  # [outputs]
    sums: Value  # [outputs]: what an input of ones gives, without the bias


class IntegerGraphBuilder(GraphBuilder):
    """Quantizes each token's vector by its own range, so that an answer does not depend on the rest of its batch."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights, int8=True)
        self._rows: dict[str, _QuantizedRows] = {}  # by the name of a value, which several layers may read
        self._layers: dict[str, _QuantizedLayer] = {}

    def linear(self, values: Value, name: str) -> Value:
        if values.name not in self._rows:
            self._rows[values.name] = _quantize_rows(values)
        if name not in self._layers:
            self._layers[name] = self._quantize_layer(name)
        rows = self._rows[values.name]
        layer = self._layers[name]

        products = rows.integers("MatMulInteger", layer.integers, np.uint8(0), np.uint8(_WEIGHTS_ZERO))
        output = products.as_float() * layer.scales * rows.step + rows.lowest * layer.sums
        return output + self.weights[f"{name}.bias"]

    def _quantize_layer(self, name: str) -> _QuantizedLayer:
        integers, scales = quantize(self.weights[f"{name}.weight"])
        unsigned = (integers.astype(np.int16) + _WEIGHTS_ZERO).astype(np.uint8)
        sums = integers.sum(axis=1) * scales[:, 0]
        return _QuantizedLayer(self.constant(unsigned.T), self.constant(scales[:, 0]), self.constant(sums))


def _quantize_rows(values: Value) -> _QuantizedRows:
    lowest = values("ReduceMin", [-1])
    above_lowest = values - lowest
    step = above_lowest("ReduceMax", [-1]) * (1 / _LARGEST_BYTE) + 1e-12  # a constant row must not divide by zero
    integers = above_lowest("Div", step)("QuantizeLinear", 1.0, np.uint8(0))
    return _QuantizedRows(integers, lowest, step)
