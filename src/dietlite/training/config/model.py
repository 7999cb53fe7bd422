"""The settings under `model`. docs/configuration.md explains each."""

from dataclasses import field
from typing import Any, Literal, Self

from pydantic import TypeAdapter, ValidationInfo, field_validator, model_validator
from pydantic.dataclasses import dataclass

from dietlite.models.architecture import CLOSED, Architecture, Count, Rate, Size, Tasks
from dietlite.models.kinds import DEFAULT_KIND, LINEAR_KIND, MODEL_KINDS
from dietlite.training.config.fields import CheckedTarget, NamedTargets, Positive, check_target

_OWN_LOSSES = ("total", "intent", "entity", "mask", "role", "group", "shallow_intent", "shallow_entity", "probe_intent")


@dataclass(frozen=True, config=CLOSED)
class BaseRecipe:
    """The part of `model.training` that needs no network."""

    epochs: Size
    restyled: Rate = 0.0
    gibberish: Rate = 0.0
    off_topic: bool = True
    variants: Rate = 0.0
    help_rare_intents: bool = False
    temperature: Positive = 1.0


@dataclass(frozen=True, config=CLOSED, kw_only=True)
class Recipe(BaseRecipe):
    """`model.training`: how long, how fast and in which batches the model trains."""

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
    l2_everywhere: bool = False
    max_steps: Size | None = None
    patience: Size | None = None
    tune_subwords: bool = False
    probe_below: Size | None = None
    optimizer: CheckedTarget | None = None
    scheduler: CheckedTarget | None = None
    scheduler_interval: Literal["epoch", "step"] = "epoch"

    @model_validator(mode="after")
    def _has_a_scheduler_to_step(self) -> Self:
        if self.scheduler_interval == "step" and not self.scheduler:
            raise ValueError("scheduler_interval is for model.training.scheduler, and there is none")
        return self


@dataclass(frozen=True, config=CLOSED)
class ModelConfig:
    """`architecture` has all keys that are not named here. Which those are depends on `kind`."""

    kind: str
    architecture: Architecture
    training: Recipe
    extra_heads: NamedTargets = field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _gather_architecture(cls, node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        own = {key: node[key] for key in ("kind", "training", "extra_heads") if key in node}
        architecture = {key: value for key, value in node.items() if key not in own}
        return {"kind": DEFAULT_KIND, **own, "architecture": architecture}

    @field_validator("kind")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        if kind not in MODEL_KINDS:
            raise ValueError(f"expected one of {', '.join([*MODEL_KINDS, LINEAR_KIND])}, found {kind!r}")
        return kind

    @field_validator("architecture", mode="plain")
    @classmethod
    def _is_of_its_kind(cls, node: Any, info: ValidationInfo) -> Any:
        if "kind" not in info.data:  # that mistake is reported already
            return node
        network_class = MODEL_KINDS[info.data["kind"]].module_class()
        architecture = TypeAdapter(network_class.architecture_type).validate_python(node)
        if node.get("transformer") is not None:
            check_target(node["transformer"])
        return architecture

    @field_validator("extra_heads")
    @classmethod
    def _have_names_of_their_own(cls, heads: dict[str, Any]) -> dict[str, Any]:
        if taken := [name for name in heads if name in _OWN_LOSSES]:
            raise ValueError(f"loss/{taken[0]} is one of dietlite's own losses. Give the head another name")
        return heads

    @property
    def transformer(self) -> dict[str, Any] | None:
        """The user's own transformer, where the kind of model can have one."""
        return getattr(self.architecture, "transformer", None)


@dataclass(frozen=True, config=CLOSED)
class LinearModelConfig:
    """The settings of `model=linear`. `architecture` has all keys that are not named here."""

    architecture: Tasks
    training: BaseRecipe

    @model_validator(mode="before")
    @classmethod
    def _gather_architecture(cls, node: Any) -> Any:
        architecture = {key: value for key, value in node.items() if key not in ("kind", "training")}
        return {"training": node.get("training"), "architecture": architecture}
