"""Opens the pretrained encoder that a config asks for, frozen or to be fine-tuned."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, cast

from dietlite.errors import ConfigError
from dietlite.features.encoders.cache import CachedEncoder
from dietlite.features.encoders.convert import Precomputed
from dietlite.features.encoders.hub import locate
from dietlite.features.encoders.protocol import Encoder
from dietlite.features.encoders.sentence_transformers import own_pooling
from dietlite.files import to_json
from dietlite.pipeline.pipeline import Pipeline
from dietlite.schema import Example
from dietlite.storage.encoders import Storable
from dietlite.text.language import guess_language
from dietlite.text.spelling import letters_of
from dietlite.training.config.data import CONVERT, FeaturesConfig

if TYPE_CHECKING:
    from dietlite.models.pretrained import Pretrained

log = logging.getLogger(__name__)

_FEW_EXAMPLES = 10  # of an intent


@dataclass(frozen=True)
class EncoderUse:
    """An encoder, and how a run uses it."""

    name: str  # as results show it
    encoder: Encoder  # as the saved model has it
    frozen: Encoder | None  # with the cache; None if it is fine-tuned
    bundle: bool = False  # whether the saved model holds it

    @property
    def takes_any_text(self) -> bool:
        """False for a file of precomputed vectors, which knows only its own texts."""
        return not isinstance(self.encoder, Precomputed)


def choose_encoder(
    settings: FeaturesConfig, earlier: Pipeline | None, fine_tune: bool, device: str | None
) -> EncoderUse | None:
    """The earlier model's encoder, or else that of the settings, if there is one.

    Without a `device` for torch, it runs in onnxruntime if it can.
    """
    if settings.convert and settings.encoder != CONVERT:
        log.warning("features.convert is not used by this job: only features=convert and sparse+convert read it.")
    encoder = earlier.featurizer.encoder if earlier else _open(settings, in_torch=device is not None)
    if encoder is None:
        return None
    if isinstance(encoder, Precomputed):
        return EncoderUse(encoder.name, encoder, encoder, bundle=bool(settings.bundle))
    if not isinstance(encoder, Storable):
        if settings.bundle:
            log.warning("features.bundle has no effect: %s is code in Python, which a model cannot hold.", encoder.name)
        return EncoderUse(encoder.name, encoder, _cached(encoder, settings, settings.pooling or "mean"))
    pretrained = cast("Pretrained", encoder)
    if device:
        # One that trains is moved by Lightning. Here, each process of DDP would get its copy on the first one's GPU.
        pretrained = pretrained.to("cpu" if fine_tune else device)
    return _use_pretrained(pretrained, settings, earlier, fine_tune)


def suggest_encoder(examples: Sequence[Example]) -> None:
    """Logs the advice to use an encoder, if the intents have very few examples."""
    sizes = Counter(example.intent for example in examples if example.intent)
    if len(sizes) < 2 or median(sizes.values()) >= _FEW_EXAMPLES:
        return
    language = guess_language(letters_of(word) for example in examples for word in example.text.split())
    log.warning(
        "Most intents have under %d examples, so many messages will have words that no example has. A pretrained "
        "encoder helps much with those: run the same command with features=sparse+%s overwrite=true.",
        _FEW_EXAMPLES,
        "minilm" if language.code == "en" else "multilingual",
    )


def make_custom(make: Callable[[], Encoder]) -> Encoder:
    """Calls the `_target_` of a user's own encoder, and checks that the result is one."""
    encoder = make()
    lacking = []
    for attribute, kind in {"name": str, "revision": str, "width": int}.items():
        if not isinstance(getattr(encoder, attribute, None), kind):
            lacking.append(f"{attribute} ({kind.__name__})")
    if not callable(getattr(encoder, "encode", None)):
        lacking.append("encode(texts, tokens)")
    if lacking:
        kind_name = type(encoder).__name__
        raise ConfigError(f"The encoder's _target_ returned a {kind_name}, which lacks {', '.join(lacking)}.")
    return encoder


def _open(settings: FeaturesConfig, in_torch: bool) -> Encoder | None:
    source = settings.encoder_in_use
    if source is None:
        return None
    if not isinstance(source, str):
        return make_custom(source)
    if settings.encoder == CONVERT and settings.convert:
        return Precomputed(Path(source))
    origin = locate(source, settings.revision)
    pooling = own_pooling(origin, settings.pooling, settings.prompt, settings.modules)._replace(layers=settings.layers)

    from dietlite.runtime.onnx.encoder import OnnxEncoder, runs_without_torch

    if not in_torch and runs_without_torch(origin.folder):
        return OnnxEncoder(origin, pooling)

    from dietlite.models.pretrained import Pretrained  # importing transformers takes seconds

    return Pretrained(origin, pooling)


def _use_pretrained(
    encoder: "Pretrained", settings: FeaturesConfig, earlier: Pipeline | None, fine_tune: bool
) -> EncoderUse:
    name = f"{encoder.name}, fine-tuned" if fine_tune else encoder.name
    if settings.encoder == CONVERT:
        log.warning("features.convert names no ConveRT vectors, so %s stands in.", encoder.name)
        name += ", a stand-in for ConveRT"
    elif earlier and settings.encoder and Path(str(settings.encoder)).name != Path(encoder.name).name:
        log.warning("The model of init_from keeps its encoder %s, so %s is not used.", encoder.name, settings.encoder)
    if fine_tune:
        return EncoderUse(name, encoder, frozen=None, bundle=True)
    if earlier and earlier.bundled:  # it may have been fine-tuned, and then differs from the cache's of its name
        return EncoderUse(name, encoder, frozen=encoder, bundle=True)
    is_local = Path(encoder.origin.source).is_absolute()
    bundle = is_local if settings.bundle is None else settings.bundle
    return EncoderUse(name, encoder, _cached(encoder, settings, _variant(encoder)), bundle)


def _variant(encoder: "Pretrained") -> str:
    """The rest of the cache's key: the pooling and the runtime, since onnxruntime rounds otherwise than torch."""
    return to_json([type(encoder).__name__, encoder.pooling.record()])


def _cached(encoder: Encoder, settings: FeaturesConfig, variant: str) -> Encoder:
    if not settings.cache_gigabytes:
        return encoder
    return CachedEncoder(encoder, settings.cache_gigabytes, variant)
