"""From a lesson to batches: each epoch's rows and batch size, and how many epochs there are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from random import Random
from typing import Self

import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader

from dietlite.models.batch import Batch, Targets
from dietlite.training.config import Config
from dietlite.training.labels import Row, to_rows, warn_of_unlearnt
from dietlite.training.lesson import Lesson
from dietlite.training.sampling import (
    balanced_batches,
    batch_size_at,
    batches_by_length,
    count_epochs,
    fitted_batch_size,
    shuffled_batches,
)

_STEPS_A_CHECKPOINT = 40


@dataclass(frozen=True)
class LabelledBatch:
    rows: Sequence[Row]
    inputs: Batch
    targets: Targets

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        targets = Targets(
            intents=torch.tensor([row.intent for row in rows]),
            tags=torch.tensor([tag for row in rows for tag in row.tags]),
            details={kind: torch.tensor([at for row in rows for at in row.details[kind]]) for kind in rows[0].details},
        )
        return cls(rows, Batch.of([row.sentence for row in rows]), targets)

    def to(self, device: torch.device, non_blocking: bool = False) -> Self:
        return replace(self, inputs=self.inputs.to(device), targets=self.targets.to(device))


class NluData(LightningDataModule):
    """Featurizes everything when it is made."""

    def __init__(self, lesson: Lesson, config: Config) -> None:
        super().__init__()
        self.recipe, self.seed = config.model.training, config.seed
        splits, pools = lesson.splits, (lesson.restyled, lesson.gibberish)
        # The test texts too, so that one without vectors stops the run now, and not after training.
        texts = [example.text for part in (lesson.examples, splits.valid, splits.test, *pools) for example in part]
        sentences = dict(zip(texts, lesson.features.frozen(texts), strict=True))
        self.train_rows = to_rows(lesson.examples, sentences, lesson.labels)
        self.valid_rows = to_rows(splits.valid, sentences, lesson.labels)
        warn_of_unlearnt(self.train_rows, lesson.labels)
        self._restyled = to_rows(lesson.restyled, sentences, lesson.labels)
        self._gibberish = to_rows(lesson.gibberish, sentences, lesson.labels)

        self.batch_size = fitted_batch_size(self.recipe.batch_size, len(self.train_rows), self.recipe.min_batches)
        steps_an_epoch = ceil(len(self._rows_of(epoch=0)) / self.batch_size)
        limits = (self.recipe.epochs, self.recipe.min_steps, self.recipe.max_steps)
        self.epochs = config.trainer.max_epochs or count_epochs(steps_an_epoch, *limits)
        # Small data has hundreds of epochs, which take less time than saving them would.
        self.epochs_a_checkpoint = 1 if config.trainer.max_epochs else max(_STEPS_A_CHECKPOINT // steps_an_epoch, 1)

    def train_dataloader(self) -> DataLoader[Row]:
        """Lightning asks again for each epoch. The batches depend on the seed and the epoch alone."""
        epoch = self.trainer.current_epoch if self.trainer else 0
        size = batch_size_at(epoch, self.epochs, self.batch_size, self.recipe.last_batch_size or self.batch_size)
        rows, random = self._rows_of(epoch), Random(f"{self.seed}/{epoch}")
        if self.recipe.balanced_batches:
            return _loader(rows, balanced_batches([row.intent for row in rows], size, random))
        return _loader(rows, shuffled_batches(len(rows), size, random))

    def val_dataloader(self) -> DataLoader[Row]:
        return _loader(self.valid_rows, list(batches_by_length([len(row.tags) for row in self.valid_rows])))

    def _rows_of(self, epoch: int) -> list[Row]:
        rows, random = list(self.train_rows), Random(f"{self.seed}/{epoch}/made up")
        for pool, share in ((self._restyled, self.recipe.restyled), (self._gibberish, self.recipe.gibberish)):
            rows += random.sample(pool, min(ceil(share * len(self.train_rows)), len(pool)))
        return rows


def _loader(rows: list[Row], batches: list[list[int]]) -> DataLoader[Row]:
    # With a generator of its own, a loader leaves the random numbers of training alone.
    return DataLoader(rows, batch_sampler=batches, collate_fn=LabelledBatch.of, generator=torch.Generator())  # type: ignore[arg-type]
