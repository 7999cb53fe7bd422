"""Intents and entities from example sentences.

The names in `__all__` are the public Python interface, with those of `dietlite.lightning`. Everything in the other
submodules is internal and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dietlite.data.splits import Splits
from dietlite.errors import ConfigError, DataError, DietliteError, ModelError, TrainingError
from dietlite.features.encoders.protocol import Encoder
from dietlite.features.vectors import WordVectors
from dietlite.model import Model, load
from dietlite.pipeline.component import Component, TrainingData
from dietlite.pipeline.doc import Doc
from dietlite.schema import Entity, Example, Intent, Part, Prediction, Response, Span
from dietlite.text.tokenizer import Token

if TYPE_CHECKING:
    from dietlite.evaluation.evaluate import evaluate
    from dietlite.formats import read
    from dietlite.training.hydra_app.api import fit

__all__ = [
    "Component",
    "ConfigError",
    "DataError",
    "DietliteError",
    "Doc",
    "Encoder",
    "Entity",
    "Example",
    "Intent",
    "Model",
    "ModelError",
    "Part",
    "Prediction",
    "Response",
    "Span",
    "Splits",
    "Token",
    "TrainingData",
    "TrainingError",
    "WordVectors",
    "evaluate",
    "fit",
    "load",
    "read",
]

# These are imported on first use, so that predicting needs no Hydra, and does not wait for the readers.
_MODULE_OF = {"evaluate": "evaluation.evaluate", "fit": "training.hydra_app.api", "read": "formats"}


def __getattr__(name: str) -> Any:
    if name in _MODULE_OF:
        return getattr(import_module(f"dietlite.{_MODULE_OF[name]}"), name)
    raise AttributeError(f"module 'dietlite' has no attribute {name!r}")
