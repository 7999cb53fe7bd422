"""A run's settings as typed dataclasses, all checked together before any work starts.

The defaults are in conf/. A field's default here is what a run folder or a user's config file without it means.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import field
from functools import partial, wraps
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, Literal, Self

import torch
from pydantic import (
    Discriminator,
    Field,
    PlainValidator,
    Tag,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
    validate_call,
)
from pydantic.dataclasses import dataclass

from dietlite.data.splits import Splits
from dietlite.errors import ConfigError, listed
from dietlite.features.encoders.protocol import Encoder
from dietlite.features.vectors import WordVectors
from dietlite.models.architecture import CLOSED, Architecture, ClassifierArchitecture, Count, Rate, Size
from dietlite.text.tags import Scheme

CONVERT = "convert"  # as `features.encoder`, it defers to `features.convert`

Positive = Annotated[float, Field(strict=True, gt=0)]


def _bind(node: Any) -> Callable[[], Any]:
    """Finds the function that `_target_` names and checks the other keys as its arguments, without calling it."""
    if not isinstance(node, dict) or "_target_" not in node:
        raise ValueError("expected a _target_, which names a function")
    arguments = {key: value for key, value in node.items() if value != "???"}  # Hydra's mark for "not given"
    name = arguments.pop("_target_")
    try:
        function = resolve_name(name)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise ValueError(f"cannot import the _target_ {name}: {error}") from error
    if not inspect.isfunction(function):
        raise ValueError(f"the _target_ {name} is not a function")
    return validate_call(wraps(function)(lambda **checked: partial(function, **checked)))(**arguments)


def _name_or_target(node: Any) -> str | Callable[[], Any]:
    if isinstance(node, dict):
        return _bind(node)
    if not isinstance(node, str) or not node.strip():
        raise ValueError(f"expected a name, a path or a _target_, found {node!r}")
    return node


def _count_or_auto(value: Any) -> Any:
    if value != "auto" and not (type(value) is int and value >= 0):
        raise ValueError(f"expected a count of examples or auto, found {value!r}")
    return value


EncoderSource = Annotated[str | Callable[[], Encoder], PlainValidator(_name_or_target)]


@dataclass(frozen=True, config=CLOSED)
class DatasetConfig:
    name: str
    tagging: Scheme
    hold_out: Annotated[Count | Literal["auto"], PlainValidator(_count_or_auto)]
    corpus: Annotated[Callable[[], Splits], PlainValidator(_bind)]

    @model_validator(mode="before")
    @classmethod
    def _gather_corpus(cls, node: Any) -> Any:
        """All other keys belong to `_target_`."""
        if not isinstance(node, dict):
            return node
        arguments = dict(node)
        defaults = {"name": node.get("_target_", ""), "tagging": "bilou", "hold_out": 0}
        return {key: arguments.pop(key, default) for key, default in defaults.items()} | {"corpus": arguments}


@dataclass(frozen=True, config=CLOSED)
class FeaturesConfig:
    sparse: bool
    max_ngram: Count
    vectors: Annotated[str | Callable[[], WordVectors], PlainValidator(_name_or_target)] | None
    encoder: EncoderSource | None
    revision: Annotated[str, Field(coerce_numbers_to_str=True)] | None
    pooling: Literal["mean", "cls"]
    bundle: bool | None
    cache_gigabytes: Annotated[float, Field(strict=True, ge=0)]
    convert: EncoderSource | None
    stand_in: str | None
    shapes: bool = False
    patterns: bool = False
    cut_words: bool = False
    layers: Literal["last", "all"] = "last"

    @property
    def encoder_in_use(self) -> str | Callable[[], Encoder] | None:
        return self.convert or self.stand_in if self.encoder == CONVERT else self.encoder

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
class Recipe:
    epochs: Size
    min_steps: Count
    batch_size: Size
    last_batch_size: Size | None
    min_batches: Size
    balanced_batches: bool
    learning_rate: Positive
    sparse_learning_rate: Positive | None
    encoder_learning_rate: Positive | None
    warmup: Rate
    cosine_decay: bool
    weight_decay: Rate
    l2: Rate
    max_steps: Size | None = None
    patience: Size | None = None
    restyled: Rate = 0.0
    gibberish: Rate = 0.0
    temperature: Positive = 1.0
    tune_subwords: bool = False
    probe_below: Size | None = None


@dataclass(frozen=True, kw_only=True, config=CLOSED)
class ModelConfig(Architecture):
    training: Recipe


@dataclass(frozen=True, config=CLOSED)
class ClassifierConfig(ClassifierArchitecture):
    training: Recipe


def _family(model: Any) -> str:
    """`_describe` leaves these names out."""
    return (
        "classifier" if isinstance(model, ClassifierConfig) or (isinstance(model, dict) and "kind" in model) else "diet"
    )


AnyModel = Annotated[
    Annotated[ModelConfig, Tag("diet")] | Annotated[ClassifierConfig, Tag("classifier")], Discriminator(_family)
]


@dataclass(frozen=True, config=CLOSED)
class CostsConfig:
    energy: bool = False
    runs: Size = 5
    country: str = "FRA"


@dataclass(frozen=True, config=CLOSED)
class SearchConfig:
    population: Annotated[int, Field(strict=True, ge=2)] | None
    interval: Size
    epochs: tuple[Size, Size]
    batch_size: tuple[Size, Size]
    learning_rate: tuple[Positive, Positive]

    @field_validator("epochs", "batch_size", "learning_rate")
    @classmethod
    def _rises(cls, ends: tuple[float, float]) -> tuple[float, float]:
        if ends[0] > ends[1]:
            raise ValueError(f"expected [lowest,highest], found {list(ends)}")
        return ends


@dataclass(frozen=True, config=CLOSED)
class TrainerConfig:
    accelerator: Literal["auto", "cpu", "cuda"]
    max_epochs: Size | None
    devices: Size = 1
    graph: bool = False

    @field_validator("accelerator")
    @classmethod
    def _choose_device(cls, accelerator: str) -> str:
        if accelerator == "cuda" and not torch.cuda.is_available():
            raise ValueError(f"cuda was asked for, but torch {torch.__version__} finds no GPU. Use cpu or auto")
        # Lightning's own choice could be Apple's GPU, which has no sparse gradients.
        return "cuda" if accelerator != "cpu" and torch.cuda.is_available() else "cpu"


@dataclass(frozen=True, config=CLOSED)
class InferenceConfig:
    threshold: Annotated[float, Field(strict=True, ge=0, le=1)] | None
    extract: bool | None
    calibrate: bool


@dataclass(frozen=True, config=CLOSED)
class Config:
    dataset: DatasetConfig
    features: FeaturesConfig
    model: AnyModel
    trainer: TrainerConfig
    seed: Annotated[Count, Field(lt=2**32)]
    init_from: Path | None = None
    inference: InferenceConfig | None = None  # None learns no roles, groups, synonyms or patterns either
    costs: CostsConfig = field(default_factory=CostsConfig)
    search: SearchConfig | None = None

    @model_validator(mode="after")
    def _can_tune(self) -> Self:
        encoder = self.features.encoder
        if self.model.training.encoder_learning_rate and (not isinstance(encoder, str) or encoder == CONVERT):
            raise ValueError(
                "fine-tuning needs an encoder of the transformers library. Add features=bert, features=minilm or "
                "features.encoder=NAME"
            )
        if isinstance(self.model, ClassifierConfig) and self.features.sparse:
            raise ValueError("token_classifier reads no sparse features, so features.sparse must be false")
        if self.search and self.search.population and self.costs.energy:
            raise ValueError("costs.energy is for one model. Measure it in a run without search.population")
        return self

    @model_validator(mode="after")
    def _suits_the_machine(self) -> Self:
        devices, gpus = self.trainer.devices, torch.cuda.device_count()
        if self.trainer.accelerator == "cuda" and devices > gpus:
            raise ValueError(f"trainer.devices is {devices}, but torch finds {gpus} GPUs")
        if devices > 1 and self.costs.energy:
            raise ValueError("costs.energy meters one process, so it needs trainer.devices=1")
        is_plain = isinstance(self.model, ModelConfig) and self.model.crf == "dietlite" and devices == 1
        if self.trainer.graph and (not is_plain or self.model.training.encoder_learning_rate):
            raise ValueError("trainer.graph is for DIET with frozen features and model.crf=dietlite, on one device")
        return self


def parse_config(settings: Mapping[str, Any]) -> Config:
    try:
        return TypeAdapter(Config).validate_python(settings)
    except ValidationError as error:
        raise ConfigError(listed("Wrong settings", [_describe(problem) for problem in error.errors()])) from None


def _describe(problem: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in problem["loc"] if part not in ("corpus", "diet", "classifier")) or "model"
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}."
    if problem["type"].startswith("missing"):
        return f"{key}: this is required. Add {key}=..."
    if problem["type"].startswith("unexpected"):
        return f"{key}: there is no such setting."
    return f"{key}: {problem['msg'].removeprefix('Input ')}, but is {problem['input']!r}."
