"""The settings that shape a network and its losses."""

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
    """What a model predicts. A linear model has no other architecture.

    Attributes:
        intent_loss: Learn the intents. A task for which the data has no labels is left out.
        entity_loss: Learn the entities.
        multi_intent: A text can have any number of intents.
    """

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
    """The settings that every kind of network has.

    Attributes:
        width: The width of the network's states.
        dropout: The dropout inside the network.
    """

    # The settings that give the weights their meaning. `init_from` takes these from the earlier model.
    INHERITED: ClassVar[tuple[str, ...]] = ("width",)

    width: Size
    dropout: Rate


@dataclass(frozen=True, config=CLOSED)
class DietArchitecture(Architecture):
    """DIET's settings. Each field's default is what a saved model or a config file without that setting means.

    Attributes:
        mask_loss: Also learn to predict masked tokens.
        sparse_width: The width of the layer over the sparse features.
        sparse_matches_dense: Beside pretrained vectors, give that layer their width instead.
        sparse_relu: A ReLU after that layer.
        sparse_dropout: The chance to drop one sparse feature.
        word_dropout: The chance to drop all of a word's sparse features.
        embedding_dropout: The dropout after the layer over the sparse features.
        normalize_inputs: Scale sparse features to length 1, and layer-normalize pretrained vectors.
        layers: The transformer's layers. It may have none.
        heads: Its attention heads.
        feed_forward: The width of its feed-forward layers.
        max_offset: Relative attention tells offsets apart up to this distance. With 0, attention is not relative.
        mix_neighbours: Before the transformer, add a linear map of each token's two neighbours.
        absolute_positions: Add sinusoids to the transformer's input.
        final_gelu: A GELU at the transformer's output.
        transformer: A `_target_` of your own, in place of the transformer's layers.
        label_width: The width of the space in which sentences and intents are compared.
        negatives: The wrong intents that are drawn for each example. `null` takes all.
        two_sided_loss: As in the authors' code, the intent and mask losses also draw other inputs as negatives.
        label_smoothing: The label smoothing of the intent loss.
        pool_tokens: The sentence is CLS plus the mean of its tokens, not CLS alone.
        shallow_width: The width of a second, shallow network, which reads a bag of features for the intent and five
            tokens for a tag. It has its own losses, and a third of the weight in the mean of the logits. 0 leaves it
            out.
        probe_share: The weight in the intent's logits of a logistic regression on the pretrained sentence vector. 0
            leaves it out.
        crf: `dietlite`, or the slower `pytorch-crf`.
        constrained_loss: The CRF's loss counts valid tag sequences only. Decoding always does.
    """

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
    transformer: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.width % self.heads and not self.transformer:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        if self.multi_intent and (self.negatives or self.two_sided_loss):
            raise ValueError("multi_intent has no negatives, so it needs negatives=null and two_sided_loss=false")
        return self
