"""The LightningDataModule: from a corpus to each epoch's batches."""

from collections.abc import Sequence
from functools import cached_property
from math import ceil
from random import Random
from typing import Any

from pytorch_lightning import LightningDataModule

from dietlite.errors import DataError
from dietlite.pipeline.component import TrainingData
from dietlite.schema import Example
from dietlite.training.assembly import fit_components
from dietlite.training.augmentation import TrainingExamples, augment
from dietlite.training.batches import BatchLoader
from dietlite.training.blueprint import Blueprint
from dietlite.training.config import Config
from dietlite.training.inputs import Inputs, Sources, read_inputs
from dietlite.training.rows import Row, Rows, make_rows, to_rows
from dietlite.training.sampling import (
    balanced_batches,
    batch_size_at,
    batches_by_length,
    batches_in_order,
    count_epochs,
    fitted_batch_size,
    shuffled_batches,
)


class NluDataModule(LightningDataModule):
    """The tags and batches of a corpus. `dietlite.lightning.build` makes one.

    Attributes:
        splits: The `train`, `valid` and `test` examples.
        blueprint: What a `DietModule` for this data is made from.
    """

    def __init__(self, config: Config, inputs: Inputs, examples: TrainingExamples, data: TrainingData) -> None:
        super().__init__()
        self.splits = inputs.splits
        self.labels = inputs.labels
        self.blueprint = Blueprint.of(config, inputs, data.pipeline)
        self.recipe = config.model.training
        self.seed = config.seed
        self.batch_size = fitted_batch_size(self.recipe.batch_size, len(examples.train), self.recipe.min_batches)
        self.total_epochs: int | None = None  # set by a search, whose Trainer runs only a part of the training
        self._examples = examples
        self._data = data
        self._fixed_epochs = config.trainer.max_epochs
        self._deals_indices = config.trainer.graph

    @cached_property
    def rows(self) -> Rows:
        """All examples with their features and their labels' numbers."""
        return make_rows(self._examples, self.splits, self._data)

    def setup(self, stage: str | None = None) -> None:
        """Computes the features, once."""
        _ = self.rows
        if self.trainer:  # each epoch has batches of its own, and their count may differ
            self.trainer.reload_dataloaders_every_n_epochs = 1  # type: ignore[attr-defined]

    @property
    def batches_per_epoch(self) -> int:
        """The number of batches in an epoch, at the first batch size."""
        return ceil(len(self._examples.draw(Random(0))) / self.batch_size)

    @property
    def epochs(self) -> int:
        """How many epochs the settings give this data, for `Trainer(max_epochs=data.epochs)`."""
        if self._fixed_epochs:
            return self._fixed_epochs
        recipe = self.recipe
        return count_epochs(self.batches_per_epoch, recipe.epochs, recipe.min_steps, recipe.max_steps)

    def train_dataloader(self) -> Any:
        """The batches of the Trainer's current epoch. They depend on the seed and the epoch alone."""
        repeats_batches = getattr(self.trainer, "overfit_batches", 0)
        epoch = self.trainer.current_epoch if self.trainer and not repeats_batches else 0
        last_size = self.recipe.last_batch_size or self.batch_size
        size = batch_size_at(epoch, self._epochs_of_growth(), self.batch_size, last_size)
        drawn = self._examples.draw(Random(f"{self.seed}/{epoch}/made up"))
        random = Random(f"{self.seed}/{epoch}")
        if self.recipe.balanced_batches:
            batches = balanced_batches([self.rows.train[index].example.intent for index in drawn], size, random)
        else:
            batches = shuffled_batches(len(drawn), size, random)
        indices = [[drawn[at] for at in batch] for batch in batches]
        if self._deals_indices:  # a CUDA graph puts its batches together on the device
            return _IndexLoader(indices)
        return self._loader([[self.rows.train[index] for index in batch] for batch in indices])

    def val_dataloader(self) -> Any:
        """The validation batches. There are none without a validation split."""
        return self._loader(self.valid_batches()) if self.rows.valid else []

    def test_dataloader(self) -> BatchLoader:
        """The test split, batched by length."""
        return self._loader(_by_length(self._test_rows()))

    def predict_dataloader(self, texts: Sequence[str] | None = None) -> BatchLoader:
        """Batches for `Trainer.predict`, in the order of their texts.

        Args:
            texts: The messages, of which none may be blank. By default they are the test split.
        """
        rows = self._test_rows() if texts is None else self._rows_of(texts)
        if blank := [row.example.text for row in rows if not row.tags]:
            raise DataError(f"The text {blank[0]!r} is blank, so the network has nothing to read. Leave it out.")
        batches = batches_in_order([len(row.tags) for row in rows])
        return self._loader([[rows[index] for index in batch] for batch in batches])

    def valid_batches(self) -> list[list[Row]]:
        """The validation rows, batched by length."""
        return _by_length(self.rows.valid)

    def _epochs_of_growth(self) -> int:
        """The number of epochs over which the batch size grows, which is the length of the training."""
        if self.total_epochs or not self.trainer:
            return self.total_epochs or self.epochs
        if (self.trainer.max_epochs or 0) > 0:
            return self.trainer.max_epochs or 0
        if self.trainer.max_steps > 0:
            return ceil(self.trainer.max_steps * self.trainer.accumulate_grad_batches / self.batches_per_epoch)
        return self.epochs

    def _test_rows(self) -> list[Row]:
        if not self.rows.test:
            raise DataError("There is no test split. Give one with test=, or dataset.test=.")
        return self.rows.test

    def _rows_of(self, texts: Sequence[str]) -> list[Row]:
        return to_rows([Example(text) for text in texts], self._data)

    def _loader(self, batches: Sequence[Sequence[Row]]) -> BatchLoader:
        if not self.trainer:
            return BatchLoader(batches)
        return BatchLoader(batches, self.trainer.global_rank, self.trainer.world_size)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"trainer": None}


def prepare_data(config: Config, sources: Sources) -> NluDataModule:
    """The steps of a run up to the network's training."""
    inputs = read_inputs(config, sources)
    examples = augment(config, inputs)
    return NluDataModule(config, inputs, examples, fit_components(config, inputs, examples))


class _IndexLoader:
    """Lightning would take a plain list of lists for several loaders."""

    def __init__(self, batches: list[list[int]]) -> None:
        self._batches = batches

    def __len__(self) -> int:
        return len(self._batches)

    def __iter__(self) -> Any:
        return iter(self._batches)


def _by_length(rows: Sequence[Row]) -> list[list[Row]]:
    batches = batches_by_length([len(row.tags) for row in rows])
    return [[rows[index] for index in batch] for batch in batches]
