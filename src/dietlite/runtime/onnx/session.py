"""Runs a graph in onnxruntime."""

import os
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from dietlite.runtime.onnx.protos import ModelProto

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read on import

import onnxruntime
from google.protobuf.message import DecodeError

# All that dietlite's graphs use. None loops, and none comes from a library of the graph's choosing.
_OPERATORS = {
    *("Add", "Cast", "Clip", "Concat", "Cos", "Expand", "Gather", "GatherElements", "Gelu", "Identity"),
    *("LayerNormalization", "MatMul", "Mul", "Pad", "Pow", "Range", "ReduceMax", "Relu", "Reshape"),
    *("ScatterElements", "Shape", "Sin", "Slice", "Softmax", "Split", "Squeeze", "Sub", "Transpose", "Unsqueeze"),
    *("Div", "MatMulInteger", "QuantizeLinear", "ReduceMin"),  # for eight-bit arithmetic
}


class Session:
    """A loaded graph. `inputs` and `outputs` hold its shapes by name. Raises `ValueError` if it cannot be loaded."""

    def __init__(self, graph: bytes, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # fatal errors only
        options.intra_op_num_threads = threads
        options.enable_cpu_mem_arena = False  # it would keep what the longest text took
        options.enable_mem_pattern = False  # likewise for each shape
        options.add_session_config_entry("session.force_spinning_stop", "1")  # idle threads leave the cores alone
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], enable_fallback=0)
        except Exception as error:  # the library's errors have no common base
            raise ValueError(str(error)) from error
        self._session._model_bytes = None  # a copy of all weights, kept for a change of provider
        self.inputs: dict[str, list[Any]] = {value.name: value.shape for value in self._session.get_inputs()}
        self.outputs: dict[str, list[Any]] = {value.name: value.shape for value in self._session.get_outputs()}

    def __call__(self, inputs: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """Runs the graph, and returns its outputs by name."""
        results = self._session.run(None, inputs)
        return dict(zip(self.outputs, results, strict=True))


def checked_graph(graph: bytes) -> bytes:
    """Returns a graph from a file unchanged. Raises `ValueError` if it could loop, or open other files."""
    try:
        model = ModelProto.FromString(graph)
    except DecodeError as error:
        raise ValueError(f"its graph is not ONNX: {error}") from error
    foreign = {node.op_type for node in model.graph.node if node.domain or node.op_type not in _OPERATORS}
    if foreign:
        raise ValueError(f"its graph has operators that dietlite does not write: {', '.join(sorted(foreign))}")
    if model.functions or _may_read_files(model.graph):
        raise ValueError("its graph refers to functions or files of its own")
    return graph


def _may_read_files(graph: Any) -> bool:
    """Any tensor may name a file as its data. dietlite writes tensors only as plain initializers."""
    if graph.sparse_initializer:
        return True
    if any(tensor.external_data or tensor.data_location for tensor in graph.initializer):
        return True
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("t") or attribute.HasField("g"):  # a tensor, or a subgraph
                return True
    return False
