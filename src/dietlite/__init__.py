"""Intents and entities from example sentences.

The names in `__all__` are the public Python interface. Everything in the submodules is internal and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dietlite.data.splits import Splits
from dietlite.errors import ConfigError, DataError, DietliteError, ModelError, TrainingError
from dietlite.features.encoders.protocol import Encoder
from dietlite.features.vectors import WordVectors
from dietlite.inference.model import Model, load
from dietlite.schema import Entity, Example, Intent, Prediction, Response, Span
from dietlite.text.tokenizer import Token

if TYPE_CHECKING:
    from dietlite.data.readers import read
    from dietlite.hydra_app.main import fit

__all__ = [
    "ConfigError",
    "DataError",
    "DietliteError",
    "Encoder",
    "Entity",
    "Example",
    "Intent",
    "Model",
    "ModelError",
    "Prediction",
    "Response",
    "Span",
    "Splits",
    "Token",
    "TrainingError",
    "WordVectors",
    "fit",
    "load",
    "read",
]


def __getattr__(name: str) -> Any:
    if name == "fit":  # on demand, so that inference does not import Hydra
        return import_module("dietlite.train").fit
    if name == "read":
        return import_module("dietlite.data.readers").read
    raise AttributeError(f"module 'dietlite' has no attribute {name!r}")
