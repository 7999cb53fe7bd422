"""Warm start: opens the saved model that `init_from` names."""

import logging
from pathlib import Path

from dietlite.errors import ConfigError
from dietlite.pipeline.network import Network
from dietlite.pipeline.pipeline import Pipeline
from dietlite.storage.encoders import GivenEncoder
from dietlite.storage.saved_model import initialize, read_model, require_weights
from dietlite.targets import locate
from dietlite.training.config import Config
from dietlite.training.config.data import CONVERT, FeaturesConfig
from dietlite.training.encoders import make_custom

log = logging.getLogger(__name__)


def open_previous(config: Config) -> Pipeline | None:
    """Reads the model of `init_from`, if there is one, and checks that training can go on from it."""
    if config.init_from is None:
        return None
    path = config.init_from.expanduser()
    # A model cannot make a run import any code: its own components are those of the settings, or they are left out,
    # and its transformer is made only once it is known to be that of the settings.
    targets = config.inference.components if config.inference else {}
    classes = {name: locate(target) for name, target in targets.items()}
    previous = read_model(path, _given_encoder(config.features), to_train=True, own_classes=classes)
    require_weights(previous, "trained further")
    _check_fit(previous, config, path)
    log.info("Going on from %s, with its features", config.init_from)
    return initialize(previous, path)  # which refuses a damaged one


def _check_fit(previous: Pipeline, config: Config, path: Path) -> None:
    network = previous.find(Network)
    if network is None:
        raise ConfigError(f"{path} is a linear model, so it has no network to go on from. Train from the start.")
    transformer = network.architecture.get("transformer")
    if transformer != config.model.transformer:
        raise ConfigError(
            f"{path} was trained with model.transformer={transformer or 'null'}, and its weights fit no other. "
            "Give the same, or train from the start."
        )
    for kind in ("vectors", "encoder"):
        if getattr(config.features, kind) and not getattr(previous.featurizer, kind):
            raise ConfigError(
                f"{path} was trained without features.{kind}, and its weights fit no other features. "
                "Leave out features=, or train from the start."
            )
    if network.kind != config.model.kind:
        raise ConfigError(f"{path} is of the kind {network.kind}. Add model={network.kind}.")
    if previous.labels.multi_intent != config.model.architecture.multi_intent:
        setting = f"model.multi_intent={str(previous.labels.multi_intent).lower()}"
        raise ConfigError(f"{path} was trained with {setting}. Give the same, or train from the start.")


def _given_encoder(features: FeaturesConfig) -> GivenEncoder:
    """The user's own code or file of vectors, which the earlier model cannot find by itself."""
    source = features.encoder_in_use
    if callable(source):
        return make_custom(source)
    return source if features.encoder == CONVERT and features.convert else None
