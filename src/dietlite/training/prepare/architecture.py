"""The architecture that a run really trains, which depends on the data and on `init_from`."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from dietlite.inference.saved import SavedModel
from dietlite.models.architecture import Architecture, DietArchitecture
from dietlite.schema import Example
from dietlite.training.config.model import ModelConfig

log = logging.getLogger(__name__)


def fit_architecture(model: ModelConfig, train: Sequence[Example], earlier: SavedModel | None) -> Architecture:
    """The configured architecture, with an earlier model's sizes, and without the probe where that would do harm."""
    architecture = model.architecture
    if earlier:
        sizes = {key: earlier.architecture[key] for key in architecture.INHERITED if key in earlier.architecture}
        if changed := [f"model.{key}={size}" for key, size in sizes.items() if size != getattr(architecture, key)]:
            log.info("The earlier model's weights need %s", ", ".join(changed))
        architecture = replace(architecture, **sizes)

    # From many examples, the network learns more than the probe can.
    intents = [example.intent for example in train if example.intent]
    enough = model.training.probe_below
    if isinstance(architecture, DietArchitecture) and enough and len(intents) >= enough * len(set(intents)):
        architecture = replace(architecture, probe_share=0.0)
    return architecture
