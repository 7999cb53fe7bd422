"""The settings under `dataset`, `features` and `inference`."""

from collections.abc import Callable
from dataclasses import field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, model_validator
from pydantic.dataclasses import dataclass

from dietlite.data.splits import Splits
from dietlite.errors import ConfigError
from dietlite.features.encoders.protocol import Encoder
from dietlite.features.vectors import WordVectors
from dietlite.models.architecture import CLOSED, Count
from dietlite.text.tags import Scheme
from dietlite.training.config.fields import NamedTargets, Positive, bind_function, name_or_function
from dietlite.values.options import read_settings

CONVERT = "convert"  # as `features.encoder`, it defers to `features.convert`
_DATASET_OPTIONS = ("shots", "names", "descriptions", "unlabelled", "private")
_BANKING77 = "dietlite.data.corpora.banking77"
_PUBLISHED_SHOTS = 10

EncoderSource = Annotated[str | Callable[[], Encoder], PlainValidator(name_or_function)]


def _count_or_auto(value: Any) -> Any:
    if value != "auto" and not (type(value) is int and value >= 0):
        raise ValueError(f"expected a count of examples or auto, found {value!r}")
    return value


@dataclass(frozen=True, config=CLOSED)
class DatasetConfig:
    """`corpus` is the `_target_`, with all keys that are not named here as its arguments."""

    name: str
    tagging: Scheme
    hold_out: Annotated[Count | Literal["auto"], PlainValidator(_count_or_auto)]
    fraction: Annotated[float, Field(strict=True, gt=0, le=1)] | None
    corpus: Annotated[Callable[..., Splits], PlainValidator(bind_function)]
    shots: Count | None = None
    names: bool = False
    descriptions: bool = False
    unlabelled: Path | None = None
    private: bool = False

    @model_validator(mode="before")
    @classmethod
    def _gather_corpus(cls, node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        defaults = {"name": node.get("_target_", ""), "tagging": "bilou", "hold_out": 0, "fraction": None}
        own = defaults | {key: value for key, value in node.items() if key in {*defaults, *_DATASET_OPTIONS}}
        corpus = {key: value for key, value in node.items() if key not in own}
        if corpus.get("_target_") == _BANKING77 and own.get("shots") == _PUBLISHED_SHOTS:
            corpus["shots"] = own.pop("shots")  # its ten shots are those that the papers use
        return own | {"corpus": corpus}


@dataclass(frozen=True, config=CLOSED)
class FeaturesConfig:
    """docs/features.md explains each."""

    sparse: bool
    max_ngram: Count
    vectors: Annotated[str | Callable[[], WordVectors], PlainValidator(name_or_function)] | None
    encoder: EncoderSource | None
    revision: Annotated[str, Field(coerce_numbers_to_str=True)] | None
    pooling: Literal["mean", "cls"] | None
    bundle: bool | None
    cache_gigabytes: Annotated[float, Field(strict=True, ge=0)]
    convert: EncoderSource | None
    stand_in: str | None
    shapes: bool = False
    patterns: bool = False
    cut_words: bool = False
    layers: Literal["last", "all"] = "last"
    frozen_layers: Count | None = None
    spelling: bool = False
    expect: bool = False

    @property
    def encoder_in_use(self) -> str | Callable[[], Encoder] | None:
        """`encoder`, or for ConveRT the vectors or the stand-in that were given."""
        if self.encoder == CONVERT:
            return self.convert or self.stand_in
        return self.encoder

    @model_validator(mode="after")
    def _has_some(self) -> Self:
        if self.encoder == CONVERT and not self.encoder_in_use:
            raise ValueError(
                "ConveRT's publisher withdrew it in 2020, so it cannot be downloaded. If you have it, give its vectors "
                "with features.convert=FILE.npz, as docs/features.md describes. Otherwise use features=sparse+minilm, "
                "another small sentence encoder"
            )
        if not (self.sparse or self.vectors or self.encoder):
            raise ValueError(
                "no kind of feature is switched on. Add one, such as features=minilm or features.encoder=NAME"
            )
        return self


@dataclass(frozen=True, config=CLOSED)
class InferenceConfig:
    """How the saved model replies. docs/own-data.md explains each."""

    threshold: Annotated[float, Field(strict=True, ge=0, le=1)] | None
    extract: bool | None
    calibrate: bool
    ridge: bool | Literal["auto"] = False  # stored runs have auto, which is the same as true
    lists: bool = False
    whole_words: bool = False
    entity_temperature: Positive = 1.0
    builtin: list[str] | str | None = None
    types: dict[str, str] | None = None
    locale: str | None = None
    timezone: str | None = None
    components: NamedTargets = field(default_factory=dict)  # the user's own

    @model_validator(mode="after")
    def _check_builtin_values(self) -> Self:
        try:
            read_settings(self.builtin, self.types, self.locale, self.timezone, prefix="inference.")
        except ConfigError as error:
            raise ValueError(str(error).removesuffix(".")) from None
        return self
