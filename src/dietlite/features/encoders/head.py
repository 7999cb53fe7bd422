"""The Dense and Normalize modules that turn a sentence-transformers model's pooled vector into its sentence vector."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load

from dietlite.errors import DataError
from dietlite.features.encoders.hub import Origin, fetch_modules
from dietlite.features.encoders.protocol import Module

Floats = NDArray[np.float32]

ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {"Tanh": np.tanh, "Identity": np.asarray}  # as torch.nn names them
_LEAST_LENGTH = 1e-12  # as in torch's `normalize`


def weights_path(folder: Path, module_path: str) -> Path:
    """Where a Dense module's weights are, in an encoder's folder."""
    if Path(module_path).name != module_path or module_path in ("", ".."):
        raise DataError(f"{folder}: expected each Dense module in a subfolder of its own, found {module_path!r}.")
    return folder / module_path / "model.safetensors"


class SentenceHead:
    """Runs the modules in NumPy. It holds their files too, so that it can be saved after its folder has gone."""

    def __init__(self, origin: Origin, modules: Sequence[Module]) -> None:
        self.modules = modules
        self._files = {module.path: _read_weights(origin, module) for module in modules if module.kind == "Dense"}
        self.layers = {path: _weight_and_bias(content) for path, content in self._files.items()}

    def __call__(self, vectors: Floats) -> Floats:
        """`[..., width]` to `[..., the last Dense module's width]`."""
        for module in self.modules:
            if module.kind == "Dense":
                weight, bias = self.layers[module.path]
                vectors = ACTIVATIONS[module.activation](vectors @ weight.T + bias)
            else:
                vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), _LEAST_LENGTH)
        return vectors

    def save(self, folder: Path) -> None:
        """Writes the weights into an encoder's folder."""
        for module_path, content in self._files.items():
            (folder / module_path).mkdir()
            weights_path(folder, module_path).write_bytes(content)


def _read_weights(origin: Origin, module: Module) -> bytes:
    path = weights_path(origin.folder, module.path)
    if not path.is_file():
        fetch_modules(origin)
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != module.sha256:
        raise DataError(f"{path} has changed since training. Restore it.")
    return content


def _weight_and_bias(content: bytes) -> tuple[Floats, Floats]:
    tensors = load(content)
    weight = tensors["linear.weight"].astype(np.float32)
    return weight, tensors.get("linear.bias", np.zeros(len(weight))).astype(np.float32)
