"""ONNX's messages. Importing all of `onnx` would take longer than the rest of a start, so only they are loaded."""

from collections.abc import Sequence
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from numpy.typing import NDArray


def _load_messages() -> Any:
    if not (package := find_spec("onnx")) or not package.origin:
        raise ModuleNotFoundError(name="onnx")
    spec = spec_from_file_location("onnx_ml_pb2", Path(package.origin).with_name("onnx_ml_pb2.py"))
    assert spec and spec.loader
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


_messages = _load_messages()
ModelProto, _Attribute, _Tensor = _messages.ModelProto, _messages.AttributeProto, _messages.TensorProto
FLOAT = _Tensor.FLOAT
_TYPES = {"float32": FLOAT, "int8": _Tensor.INT8, "int64": _Tensor.INT64}
_FIELDS = {int: ("i", "INT"), float: ("f", "FLOAT"), str: ("s", "STRING"), list: ("ints", "INTS")}


def tensor(name: str, array: NDArray[Any]) -> dict[str, Any]:
    """The fields of a TensorProto."""
    content = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
    return {"name": name, "dims": array.shape, "data_type": _TYPES[array.dtype.name], "raw_data": content}


def attribute(name: str, value: int | float | str | list[int]) -> dict[str, Any]:
    field, kind = _FIELDS[type(value)]
    return {"name": name, "type": getattr(_Attribute, kind), field: value.encode() if isinstance(value, str) else value}


def floats(name: str, shape: Sequence[str | int]) -> dict[str, Any]:
    """The fields of a ValueInfoProto. A size that is a name is free."""
    sizes = [{"dim_param" if isinstance(size, str) else "dim_value": size} for size in shape]
    return {"name": name, "type": {"tensor_type": {"elem_type": FLOAT, "shape": {"dim": sizes}}}}
