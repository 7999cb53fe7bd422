"""The settings under `model`."""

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
    """The part of `model.training` that needs no network. Augmentation adds its shares of the examples in each epoch.

    Attributes:
        epochs: The passes over the examples.
        restyled: Augmentation: the share of copies with other case and punctuation.
        variants: Augmentation: the share with other entity values, and with values alone as answers. Small data gets
            more.
        gibberish: Augmentation: the share of random keystrokes, as the intent `nlu_fallback`.
        off_topic: Half of the gibberish is unknown words among common ones. It is for `inference.ridge=false`.
        help_rare_intents: Opposite intents lend each other sentences, and each intent gets as many restyled copies as
            any other.
        temperature: The softmax temperature of the intents, where validation examples are too few to fit one.
    """

    epochs: Size
    restyled: Rate = 0.0
    gibberish: Rate = 0.0
    off_topic: bool = True
    variants: Rate = 0.0
    help_rare_intents: bool = False
    temperature: Positive = 1.0


@dataclass(frozen=True, config=CLOSED, kw_only=True)
class Recipe(BaseRecipe):
    """`model.training`: how long, how fast and in which batches the model trains.

    Attributes:
        min_steps: Small data gets more epochs, until they have this many steps.
        max_steps: Large data gets fewer epochs, until they fit into this many steps.
        patience: After this many validations without a better score, one last epoch takes the rate to 0. `null` never
            stops early. A run has about ten validations.
        batch_size: The sentences in a batch.
        last_batch_size: Batches grow evenly to this size. `null` keeps the size.
        min_batches: Batches shrink, by half at most, so that an epoch has this many.
        balanced_batches: Each batch has its share of each intent, and rare intents recur.
        learning_rate: The learning rate of the dense weights.
        sparse_learning_rate: The rate of row-wise Adagrad on the sparse layers. `null` treats them as dense weights.
        encoder_learning_rate: AdamW's rate for the pretrained encoder. `null` keeps it frozen.
        tune_subwords: Fine-tuning also changes the encoder's table of subwords.
        warmup: The share of training in which the rates rise.
        cosine_decay: The rates then fall to 0.
        weight_decay: AdamW's weight decay.
        l2: The paper's L2 penalty.
        l2_everywhere: That penalty acts on every weight in every step, not only where the gradient is positive.
        probe_below: The probe is left out unless the intents have fewer examples than this, on average. `null` always
            keeps it.
        optimizer: A `_target_` of your own, for the dense weights.
        scheduler: A `_target_` of your own, for their rate.
        scheduler_interval: The scheduler steps after each `epoch`, or each `step`.
    """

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
    """The settings under `model`. `architecture` has all keys that are not named here, which depend on `kind`.

    Attributes:
        extra_heads: Further losses of your own, each as `+model.extra_heads.NAME._target_=CLASS`.
    """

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
