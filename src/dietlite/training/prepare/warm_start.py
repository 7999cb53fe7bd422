"""`init_from`: going on from a saved model. Its words and labels keep their numbers, and new ones come after them."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import torch
from numpy.typing import NDArray
from torch import nn

from dietlite.errors import ConfigError
from dietlite.inference.onnx.runtime import load_runtime
from dietlite.inference.saved import SavedModel, read_model, require_weights
from dietlite.training.config import CONVERT, Config
from dietlite.training.prepare.encoders import make_custom
from dietlite.training.saving import kind_of

log = logging.getLogger(__name__)

Item = TypeVar("Item")

# The settings under which the weights mean what they do.
_INHERITED = (
    *("sparse_width", "sparse_matches_dense", "normalize_inputs"),
    *("layers", "width", "heads", "feed_forward", "max_offset", "mix_neighbours", "absolute_positions", "final_gelu"),
    *("label_width", "pool_tokens", "shallow_width", "probe_share"),
)


def open_earlier(config: Config) -> tuple[Config, SavedModel | None]:
    """The model, and `config` with that model's sizes."""
    if config.init_from is None:
        return config, None
    features, source = config.features, config.features.encoder_in_use
    vector_file = source if isinstance(source, str) and features.encoder == CONVERT and features.convert else None
    given = make_custom(source) if callable(source) else vector_file
    earlier = read_model(config.init_from.expanduser(), given, to_train=True)
    require_weights(earlier, "trained further")
    load_runtime(earlier)  # refuses a damaged one
    for asked, kind in ((features.vectors, "vectors"), (features.encoder, "encoder")):
        if asked and not getattr(earlier.featurizer, kind):
            raise ConfigError(
                f"{config.init_from} was trained without features.{kind}, and its weights fit no other features. "
                "Leave out features=, or train from the start."
            )
    if earlier.kind != kind_of(config.model):
        raise ConfigError(f"{config.init_from} is of the kind {earlier.kind}. Add model={earlier.kind}.")
    sizes = {key: earlier.architecture[key] for key in _INHERITED if key in earlier.architecture}
    changed = [f"model.{key}={value}" for key, value in sizes.items() if value != getattr(config.model, key)]
    log.info("Going on from %s, with its features%s", config.init_from, "".join(f", {one}" for one in changed))
    return replace(config, model=replace(config.model, **sizes)), earlier


def extended(earlier: Iterable[Item], later: Iterable[Item]) -> tuple[Item, ...]:
    return tuple(dict.fromkeys([*earlier, *later]))


@torch.no_grad()
def copy_weights(earlier: Mapping[str, NDArray[Any]], network: nn.Module) -> None:
    """A table that has grown gets the earlier one in its top left corner."""
    for name, weight in network.state_dict().items():
        if name in earlier:
            weight[tuple(map(slice, earlier[name].shape))] = torch.from_numpy(earlier[name])
