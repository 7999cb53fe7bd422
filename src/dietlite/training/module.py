"""The training and validation steps of either network."""

from collections.abc import Iterator
from random import Random
from typing import TYPE_CHECKING, Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.optim import Optimizer

from dietlite.inference.replies import Replier
from dietlite.labels import Output
from dietlite.models.batching.batch import Batch
from dietlite.models.embedder import Table
from dietlite.training.callbacks.stopping import Plateau
from dietlite.training.config import Recipe
from dietlite.training.datamodule import LabelledBatch
from dietlite.training.optimizers import Densifier, RowAdagrad, add_l2_gradient, rate_factor
from dietlite.training.saving import Network

if TYPE_CHECKING:
    from dietlite.models.pretrained import Pretrained


class DietModule(LightningModule):
    """`tuned` is a pretrained encoder that trains with the network. A frozen one has done its work beforehand."""

    def __init__(
        self,
        network: Network,
        tuned: "Pretrained | None",
        reply: Replier,
        recipe: Recipe,
        plateau: Plateau,
        epochs: int,
        seed: int,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False  # the sparse tables may have an optimizer of their own
        self.network = network
        self.tuned = tuned
        if tuned:
            # Most of a small encoder's weights are its subwords' table, of which the data would reach a few rows.
            tuned.train().model.get_input_embeddings().requires_grad_(recipe.tune_subwords)
        self.reply = reply
        self.recipe = recipe
        self.plateau = plateau
        self.validation = plateau.validation
        self.epochs = epochs
        self.seed = seed
        self.passing_over = False  # set for the batches that a resumed epoch has behind it
        self._densify = Densifier()

    def setup(self, stage: str) -> None:
        for module in self.modules():
            if isinstance(module, Table):  # DDP expects dense gradients of any table but torch's own
                module.sparse_gradient = self.trainer.world_size == 1

    def configure_optimizers(self) -> list[Optimizer]:
        recipe = self.recipe
        tables = self._tables() if recipe.sparse_learning_rate else []
        others = [weight for weight in self.network.parameters() if not any(weight is table for table in tables)]
        adam = torch.optim.AdamW(others, recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True)
        if self.tuned:
            adam.add_param_group({"params": self.tuned.parameters(), "lr": recipe.encoder_learning_rate})
        if tables and recipe.sparse_learning_rate:
            return [adam, RowAdagrad(tables, recipe.sparse_learning_rate)]
        return [adam]

    def on_train_epoch_start(self) -> None:
        # A resumed run then draws the same numbers as an unbroken one.
        own = f"/{self.global_rank}" if self.global_rank else ""
        torch.manual_seed(Random(f"{self.seed}/{self.current_epoch}/torch{own}").getrandbits(32))

    def training_step(self, batch: Any, index: int) -> dict[str, Tensor] | None:
        if self.passing_over:
            return None
        self._set_rates(epochs_done=self.current_epoch + (index + 0.5) / self.trainer.num_training_batches)
        return self._learn(batch)

    def _learn(self, batch: Any) -> dict[str, Tensor] | None:
        losses = self.network.losses(self._inputs(batch), batch.targets)
        if not losses and self.trainer.world_size == 1:  # no example of this batch has a label
            return None
        # Other processes wait for this one's gradient, even if it has nothing to add.
        total = torch.stack(list(losses.values()) or [0 * next(self.network.parameters()).sum()]).sum()
        self.manual_backward(total * batch.weight)
        self._update()
        return {name: loss.detach() for name, loss in {**losses, "total": total}.items()}

    def on_validation_epoch_start(self) -> None:
        self.validation.reset()

    def validation_step(self, batch: LabelledBatch) -> None:
        rows = batch.rows if batch.weight else []
        predictions = self.reply([row.sentence for row in rows], self(batch)) if rows else []
        self.validation.update([row.example for row in rows], predictions)

    @torch.no_grad()
    def forward(self, batch: LabelledBatch) -> Output:
        return self.network(self._inputs(batch))

    def _inputs(self, batch: LabelledBatch) -> Batch:
        if not self.tuned:
            return batch.inputs
        sentences = [row.sentence for row in batch.rows]
        return batch.inputs.with_more_dense(
            *self.tuned([one.text for one in sentences], [one.tokens for one in sentences])
        )

    def _set_rates(self, epochs_done: float) -> None:
        factor = rate_factor(epochs_done / self.epochs, self.recipe.warmup, self.recipe.cosine_decay)
        factor *= self.plateau.rate_factor(epochs_done)
        # From the recipe, not from the optimizer: a search changes it between checkpoints.
        rates = [self.recipe.learning_rate, self.recipe.encoder_learning_rate], [self.recipe.sparse_learning_rate]
        for optimizer, own in zip(self.trainer.optimizers, rates, strict=False):
            for group, rate in zip(optimizer.param_groups, own, strict=False):
                now = (rate or 0) * factor
                group["lr"] = group["lr"].fill_(now) if isinstance(group["lr"], Tensor) else now

    def _update(self) -> None:
        if self.recipe.l2:
            add_l2_gradient(self._penalized(), self.recipe.l2)
        if not self.recipe.sparse_learning_rate:
            self._densify(self._tables())
        for optimizer in self.trainer.optimizers:
            optimizer.step()
            optimizer.zero_grad()

    def _tables(self) -> list[Tensor]:
        return [module.weight for module in self.modules() if isinstance(module, Table)]

    def _penalized(self) -> Iterator[Tensor]:
        """The matrices outside the transformer's blocks."""
        return (
            weight for name, weight in self.network.named_parameters() if weight.ndim == 2 and ".blocks." not in name
        )
