"""The LightningModule: the steps of training, validation, testing and prediction, for any kind of network."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, Self, cast

import torch
from numpy.typing import NDArray
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRSchedulerConfig
from torch import Tensor, nn
from torch.optim import Optimizer

from dietlite.errors import ConfigError, ModelError
from dietlite.evaluation.scores import MEAN_F1, logged_scores
from dietlite.labels import Output
from dietlite.models.batching.batch import Batch
from dietlite.models.embedder import EmbeddingTable
from dietlite.pipeline.doc import Doc
from dietlite.pipeline.network import annotate
from dietlite.pipeline.pipeline import Pipeline
from dietlite.runtime.torch_runtime import build_network
from dietlite.schema import Prediction
from dietlite.storage.encoders import GivenEncoder
from dietlite.storage.migrations import migrate_checkpoint
from dietlite.storage.saved_model import holds_only_a_model, write_model
from dietlite.training.batches import BatchLoader, LabelledBatch
from dietlite.training.blueprint import FILES_KEY, Blueprint
from dietlite.training.checkpoint_files import read_checkpoint
from dietlite.training.datamodule import NluDataModule
from dietlite.training.extra_heads import ExtraHeads
from dietlite.training.metrics import RecentLosses, ScoresMetric
from dietlite.training.optimizers import (
    DenseGradients,
    JointOptimizer,
    add_conditional_l2_gradient,
    build_optimizer,
    clip_gradients,
    drop_empty_gradient,
    empty_loss,
)
from dietlite.training.schedule import Schedule, schedule_of

if TYPE_CHECKING:
    from dietlite.models.pretrained import Pretrained


class DietModule(LightningModule):
    """The `LightningModule` that trains a network on the batches of an `NluDataModule`.

    Args:
        blueprint: The data module's `blueprint`. A subclass is made in the same way.

    Attributes:
        network: The plain `nn.Module`.
    """

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.save_hyperparameters(blueprint.hyperparameters())
        self.blueprint = blueprint
        self.recipe = blueprint.recipe
        self.seed = blueprint.seed
        model = blueprint.pipeline

        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.seed)
            self.network = build_network(blueprint.network, model.featurizer.sizes, model.labels)
            self.extra_heads = ExtraHeads(blueprint.extra_heads, self.network.output_width, model.labels)
        _copy_weights(blueprint.first_weights, self.network)
        self.tuned: Pretrained | None = None  # an encoder that trains too; a frozen one has done its work beforehand
        if self.recipe.encoder_learning_rate:
            self.tuned = cast("Pretrained", model.featurizer.encoder)
            self.tuned.start_tuning(self.recipe.tune_subwords, blueprint.frozen_layers)

        self.metric = ScoresMetric(model.labels)
        self.validation_scores: dict[str, float] = {}  # the latest, by their logged names
        self.total_epochs: int | None = None  # set by a search, whose Trainer runs only a part of the training
        self.skips_batch = False  # set for the batches that a resumed epoch has behind it
        self._after_network = model.after_network()
        self._recent = RecentLosses(steps=1)
        self._dense_gradients = DenseGradients()

    def forward(self, batch: LabelledBatch) -> Output:
        """The intents' probabilities and the likeliest tags, as arrays."""
        with torch.no_grad():
            return self.network(self._inputs(batch))

    def _inputs(self, batch: LabelledBatch) -> Batch:
        inputs = batch.inputs
        if inputs.word_vectors.dtype != self.dtype:  # as with precision=64-true
            inputs = inputs.to(self.device, cast(torch.dtype, self.dtype))
        if not self.tuned:
            return inputs
        texts = [row.sentence.text for row in batch.rows]
        tokens = [row.sentence.tokens for row in batch.rows]
        return inputs.with_more_dense(*self.tuned(texts, tokens))

    # Training

    def setup(self, stage: str) -> None:
        if self.trainer.precision in ("bf16-true", "16-true"):
            raise ConfigError("Weights in 16 bits would lose the optimizer's small steps. Use bf16-mixed or 16-mixed.")
        # DDP expects dense gradients of any table but torch's own, and Apple's GPUs lack sparse ones.
        can_be_sparse = self.trainer.world_size == 1 and self.trainer.strategy.root_device.type in ("cpu", "cuda")
        for table in self._tables():
            table.sparse_gradient = can_be_sparse

    def configure_optimizers(self) -> OptimizerLRSchedulerConfig:
        optimizer = self._build_optimizer()
        schedule = Schedule(optimizer, self.trainer, self.recipe, self.total_epochs)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_train_epoch_start(self) -> None:
        # A resumed run then draws the same numbers as an unbroken one.
        rank = f"/{self.global_rank}" if self.global_rank else ""
        torch.manual_seed(Random(f"{self.seed}/{self.current_epoch}/torch{rank}").getrandbits(32))
        self._recent = RecentLosses(self._steps_per_log)
        if schedule := schedule_of(self.trainer):
            schedule.start_epoch()

    def training_step(self, batch: LabelledBatch, batch_idx: int) -> Tensor:
        if self.skips_batch:
            return self._no_loss()
        encoded = self.network.encode(self._inputs(batch), for_loss=True)
        losses = self.network.losses(encoded, batch.targets) | self.extra_heads(encoded, batch)
        if not losses:  # no example of this batch has a label
            return self._no_loss()
        total = torch.stack(list(losses.values())).sum()
        self.note_losses({**losses, "total": total}, len(batch))
        return total * batch.weight

    def note_losses(self, losses: dict[str, Tensor], batch_size: int) -> None:
        """Notes a step's losses, and logs the recent means in the steps whose logs Lightning writes."""
        detached = {name: loss.detach() for name, loss in losses.items()}
        self._recent.add(detached, batch_size, self.trainer.optimizers[0].param_groups[0]["lr"])
        if self._is_logged(self.global_step + 1) or "loss/total" not in self.trainer.callback_metrics:
            self._log_recent(on_step=True)

    def on_train_batch_end(self, outputs: Any, batch: Any, batch_idx: int) -> None:
        """Logs after an epoch's last batch too, so that callbacks find the values in `on_train_epoch_end`."""
        is_last = batch_idx + 1 == self.trainer.num_training_batches or self.global_step == self.trainer.max_steps
        if is_last and not self._is_logged(self.global_step):
            self._log_recent(on_step=False)

    def on_before_optimizer_step(self, optimizer: Optimizer) -> None:
        drop_empty_gradient(self)
        if self.recipe.l2_everywhere:
            self._dense_gradients.add_l2(self._penalized(), self.recipe.l2)
        elif self.recipe.l2:
            add_conditional_l2_gradient(self._penalized(), self.recipe.l2)
        if not self.recipe.sparse_learning_rate:
            self._dense_gradients.densify(table.weight for table in self._tables())

    def configure_gradient_clipping(
        self, optimizer: Optimizer, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        """Clips the gradients. Lightning's own method cannot take sparse ones."""
        if gradient_clip_val:
            clip_gradients(self.parameters(), gradient_clip_val, by_value=gradient_clip_algorithm == "value")

    def _build_optimizer(self) -> JointOptimizer:
        tables = [table.weight for table in self._tables()] if self.recipe.sparse_learning_rate else []
        weights = [*self.network.parameters(), *self.extra_heads.parameters()]
        dense = [weight for weight in weights if not any(weight is table for table in tables)]
        encoder = list(self.tuned.parameters()) if self.tuned else []
        return build_optimizer(self.recipe, dense, encoder, tables)

    @property
    def _steps_per_log(self) -> int:
        return self.trainer.log_every_n_steps  # type: ignore[attr-defined]

    def _is_logged(self, step: int) -> bool:
        return self._steps_per_log > 0 and step % self._steps_per_log == 0

    def _log_recent(self, on_step: bool) -> None:
        for name, value in self._recent.to_log().items():
            self.log(name, value, on_step=on_step, on_epoch=not on_step, prog_bar=name == "loss/total", batch_size=1)

    def _no_loss(self) -> Tensor:
        return empty_loss(self)

    def _tables(self) -> list[EmbeddingTable]:
        return [module for module in self.network.modules() if isinstance(module, EmbeddingTable)]

    def _penalized(self) -> Iterator[Tensor]:
        """The weights that the L2 penalty applies to: the matrices outside the transformer's blocks."""
        for name, weight in self.network.named_parameters():
            if weight.ndim == 2 and ".blocks." not in name:
                yield weight

    # Validation, testing and prediction

    def on_validation_epoch_start(self) -> None:
        self.metric.reset()

    def validation_step(self, batch: LabelledBatch, batch_idx: int) -> None:
        is_check = self.trainer.sanity_checking
        counts = self.trainer.num_sanity_val_batches if is_check else self.trainer.num_val_batches
        if (scores := self._score(batch, "valid", batch_idx + 1 == counts[0])) and not is_check:
            self.validation_scores = scores
            if schedule := schedule_of(self.trainer):
                schedule.after_validation(scores[MEAN_F1])

    def on_test_epoch_start(self) -> None:
        self.metric.reset()

    def test_step(self, batch: LabelledBatch, batch_idx: int) -> None:
        self._score(batch, "test", batch_idx + 1 == self.trainer.num_test_batches[0])

    def predict_step(self, batch: LabelledBatch) -> Sequence[Prediction]:
        return _Predictions(self._predict(batch))

    def _predict(self, batch: LabelledBatch) -> list[Prediction]:
        docs = self._annotate(batch) if batch.weight else []
        self._after_network(docs)
        return [doc.to_prediction() for doc in docs]

    def _annotate(self, batch: LabelledBatch) -> list[Doc]:
        """Runs the network on a batch, and returns docs with its intents and entities."""
        docs = [row.doc.featurized_copy() for row in batch.rows]
        annotate(docs, self(batch), self.blueprint.pipeline.labels)
        return docs

    def _score(self, batch: LabelledBatch, split: str, is_last: bool) -> dict[str, float]:
        """Counts a batch. After the last one it logs the scores, so that callbacks find them at the epoch's end."""
        examples = [row.example for row in batch.rows] if batch.weight else []
        self.metric.update(examples, self._predict(batch))
        if not is_last:
            return {}
        scores = logged_scores(split, self.metric.scores())
        for name, value in scores.items():
            self.log(name, value, prog_bar=name.endswith("mean_f1"), batch_size=1, sync_dist=True)
        return scores

    # Saving and loading

    def save(self, path: str | os.PathLike[str], data: NluDataModule | None = None) -> None:
        """Writes the model for `dietlite.load`.

        Args:
            path: Its folder. A model that is there already is replaced.
            data: The data on whose validation split it is calibrated. By default, that with which it last ran.
        """
        folder = Path(path).expanduser().absolute()
        if folder.exists() and not holds_only_a_model(folder):
            raise ModelError(f"{folder} holds something else than a model, so it is kept. Choose another path.")
        if self._trainer is None or self.trainer.is_global_zero:
            data = data or getattr(self._trainer, "datamodule", None)
            write_model(self.calibrated_pipeline(data), folder, self.blueprint.bundle)

    def calibrated_pipeline(self, data: object) -> Pipeline:
        """The model with the present weights, calibrated on the validation split of `data` as it will be served."""
        untrained = self.blueprint.pipeline
        # Calibration changes components, and training may go on with the old ones.
        pipeline = replace(untrained, components={name: copy(one) for name, one in untrained.components.items()})
        if self.blueprint.calibrate and isinstance(data, NluDataModule):
            batches = data.valid_batches()
            with _evaluating(self):
                docs = [doc for batch in BatchLoader(batches) for doc in self._annotate(batch.to(self.device))]
            pipeline.after_network().calibrate(docs, [row.example for rows in batches for row in rows])
        weights = {name: _to_array(weight) for name, weight in self.network.state_dict().items()}
        return pipeline.with_components(replace(self.blueprint.network, weights=weights))

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        if self.trainer.is_global_zero:  # the other processes' checkpoints are not written
            checkpoint[FILES_KEY] = self.blueprint.files

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        migrate_checkpoint(checkpoint, is_fine_tuning=self.tuned is not None)

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls,
        checkpoint_path: str | os.PathLike[str],
        map_location: Any = "cpu",
        *,
        strict: bool = True,
        weights_only: bool = True,
        encoder: GivenEncoder = None,
        trust_code: bool = False,
        **arguments: Any,
    ) -> Self:
        """Makes a module from a checkpoint alone, without its data.

        Args:
            checkpoint_path: The checkpoint's file.
            map_location: The device for its tensors.
            strict: Whether it must have exactly the module's weights.
            weights_only: As in `torch.load`. False lets the file run code.
            encoder: As in `dietlite.load`.
            trust_code: Lets it import the code of your own that its settings name.
            **arguments: Further arguments of a subclass's `__init__`.
        """
        path = Path(checkpoint_path).expanduser()
        checkpoint = read_checkpoint(path) if weights_only else torch.load(path, "cpu", weights_only=False)
        if FILES_KEY not in checkpoint:
            raise ModelError(
                f"{path} does not describe its model, as an earlier release wrote it. Make the module with "
                "dietlite.lightning.build and the run's settings, and pass ckpt_path= to the Trainer."
            )
        module = cls(Blueprint.from_checkpoint(checkpoint, encoder, trust_code), **arguments)
        module.on_load_checkpoint(checkpoint)
        module.load_state_dict(checkpoint["state_dict"], strict=strict)
        return module.to(map_location or "cpu")


class _Predictions(list[Prediction]):
    """Hides predictions from Lightning, which moves a step's result to the CPU and fails on frozen dataclasses."""

    def to(self, device: torch.device) -> Self:
        return self


def _to_array(weight: Tensor) -> Any:
    """Converts a weight to float32 for saving, whatever the precision of training."""
    return (weight.float() if weight.is_floating_point() else weight).cpu().contiguous().numpy()


@torch.no_grad()
def _copy_weights(earlier: Mapping[str, NDArray[Any]], network: nn.Module) -> None:
    """Copies the weights of the same name. A table that has grown gets the earlier one in its top left corner."""
    for name, weight in network.state_dict().items():
        if name in earlier:
            corner = tuple(slice(size) for size in earlier[name].shape)
            weight[corner] = torch.from_numpy(earlier[name])


@contextmanager
def _evaluating(module: nn.Module) -> Iterator[None]:
    """Switches dropout off. Afterwards each part has its own mode again, since a frozen one stays in `eval`."""
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, mode in modes.items():
            part.training = mode
