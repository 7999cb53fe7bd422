"""dietlite's parts, for a Lightning `Trainer` of your own. docs/research.md shows their use.

    module, data = build({"dataset": "atis"})
    Trainer(max_epochs=3).fit(module, data)
    module.save("model")

The names in `__all__` are public.
"""

from dietlite.training.callbacks.validation import BestWeights
from dietlite.training.datamodule import NluDataModule
from dietlite.training.extra_heads import HeadInput
from dietlite.training.hydra_app.api import build
from dietlite.training.module import DietModule

__all__ = ["BestWeights", "DietModule", "HeadInput", "NluDataModule", "build"]
