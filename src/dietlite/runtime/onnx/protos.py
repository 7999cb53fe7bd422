"""ONNX's protobuf messages. Only their module is loaded: all of `onnx` takes longer than the rest of a start."""

from collections.abc import Sequence
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from numpy.typing import NDArray


def _load_messages() -> Any:
    package = find_spec("onnx")
    if not package or not package.origin:
        raise ModuleNotFoundError(name="onnx")
    spec = spec_from_file_location("onnx_ml_pb2", Path(package.origin).with_name("onnx_ml_pb2.py"))
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


_messages = _load_messages()
ModelProto = _messages.ModelProto
_AttributeProto = _messages.AttributeProto
_TensorProto = _messages.TensorProto

FLOAT = _TensorProto.FLOAT
_DATA_TYPES = {"float32": FLOAT, "int8": _TensorProto.INT8, "uint8": _TensorProto.UINT8, "int64": _TensorProto.INT64}
_ATTRIBUTE_FIELDS = {  # the field that holds a value of each Python type, and ONNX's code for that type
    int: ("i", _AttributeProto.INT),
    float: ("f", _AttributeProto.FLOAT),
    str: ("s", _AttributeProto.STRING),
    list: ("ints", _AttributeProto.INTS),
}


def tensor(name: str, array: NDArray[Any]) -> dict[str, Any]:
    """Returns the fields of a TensorProto."""
    little_endian = array.astype(array.dtype.newbyteorder("<"), copy=False)
    data_type = _DATA_TYPES[array.dtype.name]
    return {"name": name, "dims": array.shape, "data_type": data_type, "raw_data": little_endian.tobytes()}


def attribute(name: str, value: int | float | str | list[int]) -> dict[str, Any]:
    """Returns the fields of an AttributeProto."""
    field, type_code = _ATTRIBUTE_FIELDS[type(value)]
    content = value.encode() if isinstance(value, str) else value
    return {"name": name, "type": type_code, field: content}


def float_value_info(name: str, shape: Sequence[str | int]) -> dict[str, Any]:
    """Returns the fields of a ValueInfoProto for floats. An axis that has a name may have any size."""
    axes = []
    for size in shape:
        field = "dim_param" if isinstance(size, str) else "dim_value"
        axes.append({field: size})
    return {"name": name, "type": {"tensor_type": {"elem_type": FLOAT, "shape": {"dim": axes}}}}
