"""The settings that shape a network and its losses. docs/configuration.md explains each."""

from dataclasses import field
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import ConfigDict, Field, model_validator
from pydantic.dataclasses import dataclass

Count = Annotated[int, Field(strict=True, ge=0)]
Size = Annotated[int, Field(strict=True, ge=1)]
Rate = Annotated[float, Field(strict=True, ge=0, lt=1)]
CLOSED = ConfigDict(extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True, config=CLOSED)
class Tasks:
    """What a model predicts. A linear model has no other architecture."""

    intent_loss: bool
    entity_loss: bool
    multi_intent: bool = field(default=False, kw_only=True)

    @model_validator(mode="after")
    def _has_a_task(self) -> Self:
        if not (self.intent_loss or self.entity_loss):
            raise ValueError("intent_loss and entity_loss are both false, so there is nothing to predict")
        if self.multi_intent and not self.intent_loss:
            raise ValueError("multi_intent needs intent_loss")
        return self


@dataclass(frozen=True, config=CLOSED)
class Architecture(Tasks):
    """The settings that every kind of network has."""

    # The settings that give the weights their meaning. `init_from` takes these from the earlier model.
    INHERITED: ClassVar[tuple[str, ...]] = ("width",)

    width: Size
    dropout: Rate


@dataclass(frozen=True, config=CLOSED)
class DietArchitecture(Architecture):
    """DIET's settings. Each default is what a saved model or a config file without that setting means."""

    INHERITED: ClassVar[tuple[str, ...]] = (
        *("sparse_width", "sparse_matches_dense", "sparse_relu", "normalize_inputs"),
        *("layers", "width", "heads", "feed_forward", "max_offset"),
        *("mix_neighbours", "absolute_positions", "final_gelu"),
        *("label_width", "pool_tokens", "shallow_width", "probe_share"),
    )

    mask_loss: bool

    sparse_width: Size
    sparse_matches_dense: bool
    sparse_dropout: Rate
    word_dropout: Rate
    embedding_dropout: Rate
    normalize_inputs: bool

    layers: Count
    heads: Size
    feed_forward: Size
    max_offset: Count
    mix_neighbours: bool
    absolute_positions: bool
    final_gelu: bool

    label_width: Size
    negatives: Size | None
    label_smoothing: Rate
    pool_tokens: bool
    shallow_width: Count

    crf: Literal["dietlite", "pytorch-crf"]
    constrained_loss: bool

    sparse_relu: bool = False
    two_sided_loss: bool = False
    probe_share: Rate = 0.0
    transformer: dict[str, Any] | None = None  # a `_target_` in place of the transformer's layers

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.width % self.heads and not self.transformer:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        if self.multi_intent and (self.negatives or self.two_sided_loss):
            raise ValueError("multi_intent has no negatives, so it needs negatives=null and two_sided_loss=false")
        return self
