"""Chooses what computes a saved network: onnxruntime, or torch if the network has a part of the user's own."""

from collections.abc import Sequence
from typing import Protocol

from dietlite.errors import ModelError
from dietlite.features.featurizer import Sentence
from dietlite.inference.saved import SavedModel
from dietlite.labels import Output
from dietlite.models.kinds import MODEL_KINDS


class Runtime(Protocol):
    """Computes a network's output."""

    embedding_width: int | None  # None for an export of format 3 or earlier, which gives no embeddings

    def run(self, sentences: Sequence[Sentence]) -> Output:
        """The sentences have the same count of tokens, and at least one."""


def load_runtime(model: SavedModel, trust_code: bool = False) -> Runtime:
    """Refuses a damaged model, and one that names code unless `trust_code` is set."""
    if not isinstance(model.kind, str) or model.kind not in MODEL_KINDS:
        raise ModelError(f"This release cannot run a model of kind {model.kind!r}. Upgrade dietlite.")
    try:
        if model.custom_code:
            return _in_torch(model, trust_code)

        from dietlite.runtime.onnx.runtime import OnnxRuntime  # `import dietlite` need not wait for onnxruntime

        return OnnxRuntime(model)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise ModelError(f"The model is damaged: its manifest does not describe its weights. {error}") from error


def _in_torch(model: SavedModel, trust_code: bool) -> Runtime:
    if not trust_code:
        raise ModelError(
            f"The model has a transformer of its own, {model.custom_code}, and loading it runs that code. "
            "If you trust the model, pass trust_code=True, or --trust-code on the command line."
        )
    try:
        from dietlite.inference.torch_runtime import TorchRuntime
    except ModuleNotFoundError as error:
        raise ModelError(f"The model's own transformer needs {error.name}. Install dietlite in full.") from error
    return TorchRuntime(model)
