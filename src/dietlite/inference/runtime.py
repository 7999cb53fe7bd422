"""What computes a saved network."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Protocol

from dietlite.errors import ModelError
from dietlite.features.featurizer import Sentence
from dietlite.inference.decoding import Output
from dietlite.inference.saved import SavedModel

# By name, so that this package imports no torch. A model picks from this table; it cannot name code of its own.
_RUNTIMES = {"diet": "dietlite.models.runtime:TorchRuntime"}


class Runtime(Protocol):
    def run(self, sentences: Sequence[Sentence]) -> Output:
        """Each sentence has at least one token."""


def load_runtime(model: SavedModel) -> Runtime:
    if model.kind not in list(_RUNTIMES):
        raise ModelError(f"This release cannot run a model of kind {model.kind!r}. Upgrade dietlite.")
    return resolve_name(_RUNTIMES[model.kind])(model)
