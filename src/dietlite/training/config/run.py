"""All settings of a run, and the rules that span several sections."""

from dataclasses import field
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator
from pydantic.dataclasses import dataclass

from dietlite.models.architecture import CLOSED, Count, DietArchitecture, Size
from dietlite.models.kinds import MODEL_KINDS
from dietlite.training.config.data import CONVERT, DatasetConfig, FeaturesConfig, InferenceConfig
from dietlite.training.config.fields import NamedTargets, Positive
from dietlite.training.config.model import LinearModelConfig, ModelConfig
from dietlite.training.config.trainer import TrainerConfig

# The Trainer's arguments that a search sets for each turn, or that would end a turn too soon.
_SET_BY_A_SEARCH = (
    *("max_steps", "min_steps", "min_epochs", "max_time", "fast_dev_run"),
    *("check_val_every_n_epoch", "val_check_interval", "enable_checkpointing", "log_every_n_steps"),
)


@dataclass(frozen=True, config=CLOSED)
class CostsConfig:
    """The settings under `costs`.

    Attributes:
        energy: Also meter time, energy and CO2.
        runs: Over how many epochs, and passes of inference, the means are taken.
        country: The country's ISO code of three letters. It decides how much CO2 the energy stands for.
    """

    energy: bool = False
    runs: Size = 5
    country: str = "FRA"


@dataclass(frozen=True, config=CLOSED)
class SearchConfig:
    """The settings under `search`, for population-based training.

    Attributes:
        population: How many models to train. `null` trains one, with the settings as given.
        interval: The epochs between two selections.
        epochs: The lowest and the highest count of epochs that a member may have.
        batch_size: The lowest and the highest batch size.
        learning_rate: The lowest and the highest learning rate.
    """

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


@dataclass(frozen=True, config=CLOSED, kw_only=True)
class _BaseConfig:
    """The settings that every run has.

    Attributes:
        seed: The random seed. On one CPU with one count of threads, it gives the same weights each time. With an
            encoder, that takes the same cached vectors too.
        overwrite: Replace the run in `hydra.run.dir`, once the new model is whole.
        optimized_metric: What a job returns to a sweeper. `null` is `valid/mean_f1`.
    """

    dataset: DatasetConfig
    features: FeaturesConfig
    seed: Annotated[Count, Field(lt=2**32)]
    optimized_metric: str | list[str] | None = None
    varied: dict[str, Any] = field(default_factory=dict)  # no setting: the overrides that tell this run from others


@dataclass(frozen=True, config=CLOSED, kw_only=True)
class LinearConfig(_BaseConfig):
    """The settings of a run with `model=linear`, which has no Trainer."""

    model: LinearModelConfig
    inference: InferenceConfig

    @model_validator(mode="after")
    def _has_its_parts(self) -> Self:
        if not self.inference.ridge:
            raise ValueError("inference.ridge: model=linear finds its intents with that, so it must be true")
        if not self.features.sparse:
            raise ValueError(
                "features.sparse: model=linear always reads the words, so it must be true. Choose features such as "
                "sparse or sparse+minilm"
            )
        for name in ("pooling", "revision", "bundle"):
            if getattr(self.features, name) and not self.features.encoder:
                raise ValueError(f"features.{name} is for an encoder. Add one, such as features=sparse+minilm")
        if self.features.encoder and not self.model.architecture.intent_loss:
            raise ValueError("features.encoder: model=linear uses it only for intents, and model.intent_loss is false")
        return self


@dataclass(frozen=True, config=CLOSED, kw_only=True)
class Config(_BaseConfig):
    """The settings of a run that trains a network, in the sections of conf/config.yaml.

    Attributes:
        init_from: A saved model to go on from, as a warm start.
        callbacks: Lightning's callbacks, each as `+callbacks.NAME._target_=CLASS`. `callbacks=best` keeps the best
            epoch's weights.
        logger: Further loggers, each as `+logger.NAME._target_=CLASS`, or `logger=csv`.
    """

    model: ModelConfig
    trainer: TrainerConfig
    init_from: Path | None = None
    inference: InferenceConfig | None = None  # None learns no roles, groups, synonyms or patterns either
    costs: CostsConfig = field(default_factory=CostsConfig)
    search: SearchConfig | None = None
    callbacks: NamedTargets = field(default_factory=dict)
    logger: NamedTargets = field(default_factory=dict)

    @field_validator("search")
    @classmethod
    def _is_off_without_a_population(cls, search: SearchConfig | None) -> SearchConfig | None:
        return search if search and search.population else None

    @model_validator(mode="after")
    def _features_suit_the_model(self) -> Self:
        encoder = self.features.encoder
        is_fine_tuning = self.model.training.encoder_learning_rate is not None
        if is_fine_tuning and (not isinstance(encoder, str) or encoder == CONVERT):
            raise ValueError(
                "model: fine-tuning needs an encoder of the transformers library. Add features=bert, features=minilm "
                "or features.encoder=NAME"
            )
        if self.features.frozen_layers is not None and not is_fine_tuning:
            raise ValueError("features.frozen_layers is for fine-tuning. Add model=diet_finetune")
        if self.features.frozen_layers is not None and self.model.training.tune_subwords:
            raise ValueError(
                "features.frozen_layers keeps the embeddings, so model.training.tune_subwords must be false. "
                "To train them, add features.frozen_layers=null"
            )
        if self.features.sparse and not MODEL_KINDS[self.model.kind].module_class().reads_sparse_features:
            raise ValueError(f"model: {self.model.kind} reads no sparse features, so features.sparse must be false")
        return self

    @model_validator(mode="after")
    def _can_learn_from_unlabelled_messages(self) -> Self:
        if self.dataset.unlabelled and not (self.inference and self.inference.ridge):
            raise ValueError("dataset.unlabelled is learnt by the ridge regression. Add inference.ridge=true")
        return self

    @model_validator(mode="after")
    def _can_search(self) -> Self:
        if not self.search:
            return self
        if self.costs.energy:
            raise ValueError("costs.energy is for one model. Measure it in a run without search.population")
        recipe = self.model.training
        in_the_way = [f"trainer.{name}" for name in _SET_BY_A_SEARCH if name in self.trainer.arguments]
        in_the_way += [f"callbacks.{name}" for name in self.callbacks]
        if recipe.scheduler:
            in_the_way.append("model.training.scheduler")
        if recipe.optimizer and "lr" in recipe.optimizer:
            in_the_way.append("model.training.optimizer.lr")
        if in_the_way:
            raise ValueError(
                "search.population sets each member's rate, and stops, validates and saves it after each turn. "
                f"So it does not go with {', '.join(in_the_way)}"
            )
        return self

    @model_validator(mode="after")
    def _suits_the_trainer(self) -> Self:
        if self.trainer.devices > 1 and self.costs.energy:
            raise ValueError("costs.energy meters one process, so it needs trainer.devices=1")
        if not self.trainer.graph:
            return self
        architecture = self.model.architecture
        recipe = self.model.training
        is_plain_diet = isinstance(architecture, DietArchitecture) and architecture.crf == "dietlite"
        if not is_plain_diet or recipe.encoder_learning_rate or self.trainer.devices > 1:
            raise ValueError("trainer.graph is for DIET with frozen features and model.crf=dietlite, on one device")
        if architecture.multi_intent:
            raise ValueError("trainer.graph does not go with model.multi_intent")
        if self.model.transformer or self.model.extra_heads or recipe.optimizer or recipe.scheduler:
            raise ValueError("trainer.graph can record only dietlite's own transformer, heads, optimizer and schedule")
        return self


AnyConfig = Config | LinearConfig
