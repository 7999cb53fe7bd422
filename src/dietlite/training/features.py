"""Builds the features that a config asks for."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from dietlite.errors import ConfigError
from dietlite.features.cache import CachedEncoder
from dietlite.features.convert import Precomputed
from dietlite.features.encoder import Encoder
from dietlite.features.featurizer import Featurizer
from dietlite.features.hub import locate
from dietlite.features.sparse import SparseVocabulary
from dietlite.features.vector_files import read_vectors
from dietlite.schema import Example
from dietlite.text.tokenizer import normalize, tokenize
from dietlite.training.config import CONVERT, Config, FeaturesConfig

if TYPE_CHECKING:
    from dietlite.models.pretrained import Pretrained

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Features:
    names: list[str]  # as results show them
    featurizer: Featurizer  # as the saved model has it
    frozen: Featurizer  # for training: with the cache, and without an encoder that trains
    tuned: "Pretrained | None"
    bundle: bool


def build_features(config: Config, examples: Sequence[Example]) -> Features:
    settings, tuning = config.features, config.model.training.encoder_learning_rate is not None
    words = (normalize(token.text) for example in examples for token in tokenize(example.text))
    sparse = SparseVocabulary.fit(words, settings.max_ngram) if settings.sparse else None
    vectors = None
    if settings.vectors:
        vectors = read_vectors(Path(settings.vectors)) if isinstance(settings.vectors, str) else settings.vectors()
    names, plain = [*(["sparse"] if sparse else []), *([vectors.name] if vectors else [])], Featurizer(sparse, vectors)

    if settings.convert and settings.encoder != CONVERT:
        log.warning("features.convert is not used by this job: only features=convert and sparse+convert read it.")
    source = settings.encoder_in_use
    if source is None:
        return Features(names, plain, plain, None, bundle=False)
    if isinstance(source, str) and settings.encoder == CONVERT and settings.convert:
        featurizer = replace(plain, encoder=Precomputed(Path(source)))
        return Features([*names, Precomputed.name], featurizer, featurizer, None, bool(settings.bundle))
    if not isinstance(source, str):
        custom = _custom(source)
        frozen = replace(plain, encoder=_cached(custom, settings))
        return Features([*names, custom.name], replace(plain, encoder=custom), frozen, None, bundle=False)

    encoder = _pretrained(source, config)
    names.append(encoder.name + (", fine-tuned" if tuning else ""))
    if settings.encoder == CONVERT:
        log.warning("features.convert names no ConveRT vectors, so %s stands in.", encoder.name)
        names[-1] += ", a stand-in for ConveRT"
    featurizer = replace(plain, encoder=encoder)
    if tuning:
        return Features(names, featurizer, plain, encoder, bundle=True)
    bundle = Path(encoder.origin.source).is_absolute() if settings.bundle is None else settings.bundle
    return Features(names, featurizer, replace(plain, encoder=_cached(encoder, settings)), None, bundle)


def _pretrained(source: str, config: Config) -> "Pretrained":
    origin = locate(source, config.features.revision)

    from dietlite.models.pretrained import Pretrained  # importing transformers takes seconds

    return Pretrained(origin, config.features.pooling).to(config.trainer.accelerator)


def _custom(make: Callable[[], Encoder]) -> Encoder:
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


def _cached(encoder: Encoder, settings: FeaturesConfig) -> Encoder:
    return CachedEncoder(encoder, settings.cache_gigabytes, settings.pooling) if settings.cache_gigabytes else encoder
