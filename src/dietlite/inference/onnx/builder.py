"""Writes an ONNX graph in the notation of arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dietlite.inference.onnx import protos
from dietlite.inference.onnx.quantization import quantize

Weights = Mapping[str, NDArray[Any]]
_OPSET, _IR_VERSION = 20, 9
_END = 2**62


@dataclass(frozen=True)
class Value:
    graph: "Graph"
    name: str

    def __call__(self, operator: str, *others: "Operand", **attributes: Any) -> "Value":
        return self.graph.apply(operator, [self, *others], attributes)[0]

    def __add__(self, other: "Operand") -> "Value":
        return self("Add", other)

    def __sub__(self, other: "Operand") -> "Value":
        return self("Sub", other)

    def __mul__(self, other: "Operand") -> "Value":
        return self("Mul", other)

    def __matmul__(self, other: "Operand") -> "Value":
        return self("MatMul", other)

    def cut(self, axis: int, start: int, stop: int | None = None) -> "Value":
        return self("Slice", [start], [_END if stop is None else stop], [axis])

    def split(self, axis: int, parts: int) -> list["Value"]:
        return self.graph.apply("Split", [self], {"axis": axis, "num_outputs": parts}, parts)

    def length(self, axis: int) -> "Value":
        return self("Shape")("Gather", axis)

    def as_float(self) -> "Value":
        return self("Cast", to=protos.FLOAT)


Operand = Value | ArrayLike


class Graph:
    """`weights` are a torch module's, by name. With `int8`, the graph stores matrices in a quarter of their size."""

    def __init__(self, weights: Weights, int8: bool = False) -> None:
        self.weights, self._int8 = weights, int8
        self._model = protos.ModelProto(ir_version=_IR_VERSION, opset_import=[{"domain": "", "version": _OPSET}])
        self._model.producer_name = self._model.graph.name = "dietlite"
        self._count = 0
        self._matrices: dict[str, Value] = {}

    def input(self, name: str, shape: Sequence[str | int]) -> Value:
        self._model.graph.input.add(**protos.floats(name, shape))
        return Value(self, name)

    def output(self, name: str, value: Value, shape: Sequence[str | int]) -> None:
        self._model.graph.node.add(op_type="Identity", input=[value.name], output=[name])
        self._model.graph.output.add(**protos.floats(name, shape))

    def constant(self, values: Operand) -> Value:
        if isinstance(values, Value):
            return values
        array, value = np.asarray(values), self._fresh()
        array = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        self._model.graph.initializer.add(**protos.tensor(value.name, array))
        return value

    def apply(
        self, operator: str, inputs: Sequence[Operand], attributes: Mapping[str, Any], count: int = 1
    ) -> list[Value]:
        names, outputs = [self.constant(one).name for one in inputs], [self._fresh() for _ in range(count)]
        settings = [protos.attribute(key, value) for key, value in attributes.items()]
        node = self._model.graph.node.add(op_type=operator, input=names, attribute=settings)
        node.output.extend(one.name for one in outputs)
        return outputs

    def matrix(self, rows: NDArray[Any]) -> Value:
        """`[outputs, inputs]` as torch has it, to `[inputs, outputs]`."""
        if not self._int8:
            return self.constant(rows.T)
        steps, scales = quantize(rows)
        return self.constant(steps.T).as_float() * scales.T

    def linear(self, values: Value, name: str) -> Value:
        if name not in self._matrices:
            self._matrices[name] = self.matrix(self.weights[f"{name}.weight"])
        product = values @ self._matrices[name]
        return product + self.weights[f"{name}.bias"] if f"{name}.bias" in self.weights else product

    def norm(self, values: Value, name: str, epsilon: float) -> Value:
        scale, shift = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return values("LayerNormalization", scale, shift, epsilon=epsilon)

    def count_up(self, stop: Value) -> Value:
        return self.constant(0)("Range", stop, 1)

    def serialize(self) -> bytes:
        return self._model.SerializeToString()

    def _fresh(self) -> Value:
        self._count += 1
        return Value(self, f"v{self._count}")


def join(values: Sequence[Value], axis: int) -> Value:
    return values[0]("Concat", *values[1:], axis=axis) if len(values) > 1 else values[0]


def into_heads(values: Value, heads: int) -> Value:
    """`[batch, length, width]` to `[batch, heads, length, head width]`."""
    return values("Reshape", [0, 0, heads, -1])("Transpose", perm=[0, 2, 1, 3])


def from_heads(values: Value) -> Value:
    return values("Transpose", perm=[0, 2, 1, 3])("Reshape", [0, 0, -1])
