"""Writes an ONNX graph in the notation of arrays, such as `(query @ keys)("Softmax")`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dietlite.runtime.onnx import protos
from dietlite.runtime.onnx.quantization import quantize

Weights = Mapping[str, NDArray[Any]]
_OPSET = 20
_IR_VERSION = 9
_TO_THE_END = 2**62  # ONNX clips a slice's end to the axis


@dataclass(frozen=True)
class Value:
    """A tensor in a graph. Each operation on it adds a node to that graph."""

    graph: "GraphBuilder"
    name: str

    def __call__(self, operator: str, *others: "Operand", **attributes: Any) -> "Value":
        """Applies the ONNX operator of that name to this value and the `others`."""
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
        """Returns the slice `start:stop` along an axis."""
        if stop is None:
            stop = _TO_THE_END
        return self("Slice", [start], [stop], [axis])

    def split(self, axis: int, parts: int) -> list["Value"]:
        """Divides an axis into equal parts."""
        return self.graph.apply("Split", [self], {"axis": axis, "num_outputs": parts}, parts)

    def length(self, axis: int) -> "Value":
        """Returns the size of an axis, as a scalar."""
        return self("Shape")("Gather", axis)

    def as_float(self) -> "Value":
        """Casts to float32."""
        return self("Cast", to=protos.FLOAT)


Operand = Value | ArrayLike


class GraphBuilder:
    """An ONNX graph that is being written.

    `weights` are a torch module's, by name. With `int8`, the graph stores its matrices in a quarter of their size.
    """

    def __init__(self, weights: Weights, int8: bool = False) -> None:
        self.weights = weights
        self._int8 = int8
        self._model = protos.ModelProto(ir_version=_IR_VERSION, opset_import=[{"domain": "", "version": _OPSET}])
        self._model.producer_name = "dietlite"
        self._model.graph.name = "dietlite"
        self._value_count = 0
        self._matrices: dict[str, Value] = {}  # by layer, so that a shared one is stored once

    def input(self, name: str, shape: Sequence[str | int]) -> Value:
        """Declares an input of floats. An axis that has a name instead of a size may have any size."""
        self._model.graph.input.add(**protos.float_value_info(name, shape))
        return Value(self, name)

    def output(self, name: str, value: Value, shape: Sequence[str | int]) -> None:
        """Declares `value` as an output."""
        self._model.graph.node.add(op_type="Identity", input=[value.name], output=[name])
        self._model.graph.output.add(**protos.float_value_info(name, shape))

    def constant(self, values: Operand) -> Value:
        """Stores an array in the graph, with floats as float32. A `Value` is returned as it is."""
        if isinstance(values, Value):
            return values
        array = np.asarray(values)
        if array.dtype.kind == "f":
            array = array.astype(np.float32, copy=False)
        value = self._new_value()
        self._model.graph.initializer.add(**protos.tensor(value.name, array))
        return value

    def apply(
        self, operator: str, inputs: Sequence[Operand], attributes: Mapping[str, Any], count: int = 1
    ) -> list[Value]:
        """Adds a node, and returns its `count` outputs."""
        input_names = [self.constant(operand).name for operand in inputs]
        outputs = [self._new_value() for _ in range(count)]
        self._model.graph.node.add(
            op_type=operator,
            input=input_names,
            output=[value.name for value in outputs],
            attribute=[protos.attribute(name, value) for name, value in attributes.items()],
        )
        return outputs

    def matrix(self, rows: NDArray[Any]) -> Value:
        """Stores a matrix that torch has as `[outputs, inputs]`, and returns it as `[inputs, outputs]`."""
        if not self._int8:
            return self.constant(rows.T)
        integers, scales = quantize(rows)
        return self.constant(integers.T).as_float() * scales.T

    def linear(self, values: Value, name: str) -> Value:
        """Applies the `nn.Linear` of that name."""
        if name not in self._matrices:
            self._matrices[name] = self.matrix(self.weights[f"{name}.weight"])
        output = values @ self._matrices[name]
        if f"{name}.bias" in self.weights:
            output += self.weights[f"{name}.bias"]
        return output

    def norm(self, values: Value, name: str, epsilon: float) -> Value:
        """Applies the `nn.LayerNorm` of that name."""
        scale = self.weights[f"{name}.weight"]
        bias = self.weights[f"{name}.bias"]
        return values("LayerNormalization", scale, bias, epsilon=epsilon)

    def arange(self, stop: Value) -> Value:
        """Returns `arange(stop)`."""
        return self.constant(0)("Range", stop, 1)

    def serialize(self) -> bytes:
        """Returns the contents of an .onnx file."""
        return self._model.SerializeToString()

    def _new_value(self) -> Value:
        self._value_count += 1
        return Value(self, f"v{self._value_count}")


def concatenate(values: Sequence[Value], axis: int) -> Value:
    """Concatenates values along an axis."""
    first, *others = values
    if not others:
        return first
    return first("Concat", *others, axis=axis)


def split_heads(values: Value, heads: int) -> Value:
    """Reshapes `[batch, length, width]` to `[batch, heads, length, head width]`."""
    return values("Reshape", [0, 0, heads, -1])("Transpose", perm=[0, 2, 1, 3])


def merge_heads(values: Value) -> Value:
    """Reshapes `[batch, heads, length, head width]` to `[batch, length, width]`."""
    return values("Transpose", perm=[0, 2, 1, 3])("Reshape", [0, 0, -1])
