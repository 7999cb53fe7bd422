"""The encoder that a config asks for, in each of its parts in a run."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

from dietlite.errors import ConfigError
from dietlite.features.encoders.cache import CachedEncoder
from dietlite.features.encoders.convert import Precomputed
from dietlite.features.encoders.hub import locate
from dietlite.features.encoders.protocol import Encoder, Pooling
from dietlite.inference.encoders import Storable
from dietlite.inference.saved import SavedModel
from dietlite.training.config import CONVERT, Config, FeaturesConfig

if TYPE_CHECKING:
    from dietlite.models.pretrained import Pretrained

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EncoderUse:
    name: str  # as results show it
    encoder: Encoder  # as the saved model has it
    frozen: Encoder | None  # with the cache; None if it trains
    tuned: "Pretrained | None" = None
    bundle: bool = False


def choose_encoder(config: Config, earlier: SavedModel | None) -> EncoderUse | None:
    settings = config.features
    if settings.convert and settings.encoder != CONVERT:
        log.warning("features.convert is not used by this job: only features=convert and sparse+convert read it.")
    encoder = earlier.featurizer.encoder if earlier else _open(settings)
    if encoder is None:
        return None
    if isinstance(encoder, Precomputed):
        return EncoderUse(encoder.name, encoder, encoder, bundle=bool(settings.bundle))
    if not isinstance(encoder, Storable):
        if settings.bundle:
            log.warning("features.bundle has no effect: %s is code in Python, which a model cannot hold.", encoder.name)
        return EncoderUse(encoder.name, encoder, _cached(encoder, settings, Pooling(settings.pooling)))
    return _use_pretrained(cast("Pretrained", encoder), config, was_bundled=bool(earlier and earlier.bundled))


def _open(settings: FeaturesConfig) -> Encoder | None:
    source = settings.encoder_in_use
    if not isinstance(source, str):
        return make_custom(source) if source else None
    if settings.encoder == CONVERT and settings.convert:
        return Precomputed(Path(source))
    origin = locate(source, settings.revision)

    from dietlite.models.pretrained import Pretrained  # importing transformers takes seconds

    return Pretrained(origin, Pooling(settings.pooling, settings.layers))


def _use_pretrained(encoder: "Pretrained", config: Config, was_bundled: bool) -> EncoderUse:
    settings, tuning = config.features, config.model.training.encoder_learning_rate is not None
    name = encoder.to(config.trainer.accelerator).name + (", fine-tuned" if tuning else "")
    if settings.encoder == CONVERT:
        log.warning("features.convert names no ConveRT vectors, so %s stands in.", encoder.name)
        name += ", a stand-in for ConveRT"
    elif config.init_from and settings.encoder and Path(str(settings.encoder)).name != Path(encoder.name).name:
        log.warning("The model of init_from keeps its encoder %s, so %s is not used.", encoder.name, settings.encoder)
    if tuning:
        return EncoderUse(name, encoder, None, encoder, bundle=True)
    if was_bundled:  # it may have been fine-tuned, and then differs from what the cache has under its name
        return EncoderUse(name, encoder, encoder, bundle=True)
    bundle = Path(encoder.origin.source).is_absolute() if settings.bundle is None else settings.bundle
    return EncoderUse(name, encoder, _cached(encoder, settings, encoder.pooling), bundle=bundle)


def make_custom(make: Callable[[], Encoder]) -> Encoder:
    encoder = make()
    kinds = {"name": str, "revision": str, "width": int}
    wrong = [
        f"{key} ({kind.__name__})" for key, kind in kinds.items() if not isinstance(getattr(encoder, key, 0.0), kind)
    ]
    if wrong := wrong + ([] if callable(getattr(encoder, "encode", None)) else ["encode(texts, tokens)"]):
        raise ConfigError(
            f"The encoder's _target_ returned a {type(encoder).__name__}, which lacks {', '.join(wrong)}."
        )
    return encoder


def _cached(encoder: Encoder, settings: FeaturesConfig, pooling: Pooling) -> Encoder:
    variant = "/".join(pooling).removesuffix("/last")
    return CachedEncoder(encoder, settings.cache_gigabytes, variant) if settings.cache_gigabytes else encoder
