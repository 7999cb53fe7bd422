"""`init_from`: going on from a saved model. Its words and labels keep their numbers, and new ones come after them."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import torch
from numpy.typing import NDArray
from torch import nn

from dietlite.errors import ConfigError
from dietlite.inference.encoders import GivenEncoder
from dietlite.inference.runtime import load_runtime
from dietlite.inference.saved import SavedModel, read_model, require_weights
from dietlite.training.config.data import CONVERT, FeaturesConfig
from dietlite.training.config.model import ModelConfig
from dietlite.training.prepare.encoders import make_custom

log = logging.getLogger(__name__)

Item = TypeVar("Item")


def open_earlier(path: Path | None, features: FeaturesConfig, model: ModelConfig) -> SavedModel | None:
    """Reads the model at `path`, if one is given, and checks that training can go on from it with these settings."""
    if path is None:
        return None
    earlier = read_model(path.expanduser(), _given_encoder(features), to_train=True)
    require_weights(earlier, "trained further")
    # The settings must name the same code, so that a model cannot make a run import any.
    if earlier.architecture.get("transformer") != model.transformer:
        raise ConfigError(
            f"{path} was trained with model.transformer={earlier.architecture.get('transformer') or 'null'}, and its "
            "weights fit no other. Give the same, or train from the start."
        )
    load_runtime(earlier, trust_code=True)  # refuses a damaged one
    for kind in ("vectors", "encoder"):
        if getattr(features, kind) and not getattr(earlier.featurizer, kind):
            raise ConfigError(
                f"{path} was trained without features.{kind}, and its weights fit no other features. "
                "Leave out features=, or train from the start."
            )
    if earlier.kind != model.kind:
        raise ConfigError(f"{path} is of the kind {earlier.kind}. Add model={earlier.kind}.")
    if earlier.labels.multi_intent != model.architecture.multi_intent:
        setting = f"model.multi_intent={str(earlier.labels.multi_intent).lower()}"
        raise ConfigError(f"{path} was trained with {setting}. Give the same, or train from the start.")
    log.info("Going on from %s, with its features", path)
    return earlier


def _given_encoder(features: FeaturesConfig) -> GivenEncoder:
    """The user's own code or file of vectors, which the earlier model cannot find by itself."""
    source = features.encoder_in_use
    if callable(source):
        return make_custom(source)
    return source if features.encoder == CONVERT and features.convert else None


def extended(earlier: Iterable[Item], later: Iterable[Item]) -> tuple[Item, ...]:
    """The earlier items in their order, and then the later ones that are new."""
    return tuple(dict.fromkeys([*earlier, *later]))


@torch.no_grad()
def copy_weights(earlier: Mapping[str, NDArray[Any]], network: nn.Module) -> None:
    """Copies the weights of the same name. A table that has grown gets the earlier one in its top left corner."""
    for name, weight in network.state_dict().items():
        if name in earlier:
            corner = tuple(slice(size) for size in earlier[name].shape)
            weight[corner] = torch.from_numpy(earlier[name])
