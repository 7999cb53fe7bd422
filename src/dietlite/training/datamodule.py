"""From a lesson to batches: each epoch's rows and batch size, and how many epochs there are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from random import Random
from typing import Any, Self

import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader

from dietlite.models.batching.batch import Batch, Targets
from dietlite.training.config import Config
from dietlite.training.prepare.labels import Row, to_rows, warn_of_unlearnt
from dietlite.training.prepare.lesson import Lesson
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
    whole: int  # the size of the batch, of which several processes each have a part
    weight: float  # of this part against an even one; 0 if it only repeats another process's row

    def __len__(self) -> int:
        return self.whole

    @classmethod
    def of(cls, whole: Sequence[Row], rank: int = 0, processes: int = 1) -> Self:
        own = whole[rank::processes]
        rows = own or whole[:1]  # each process must take every step
        targets = Targets(
            intents=torch.tensor([row.intent for row in rows]),
            tags=torch.tensor([tag for row in rows for tag in row.tags]),
            details={kind: torch.tensor([at for row in rows for at in row.details[kind]]) for kind in rows[0].details},
        )
        return cls(
            rows, Batch.of([row.sentence for row in rows]), targets, len(whole), len(own) * processes / len(whole)
        )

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
        self.rows, self._pools = list(self.train_rows), []  # all that training may draw
        for pool, share in zip(pools, (self.recipe.restyled, self.recipe.gibberish), strict=True):
            start = len(self.rows)
            self.rows += to_rows(pool, sentences, lesson.labels)
            self._pools.append((range(start, len(self.rows)), share))
        self._by_index = config.trainer.graph

        self.batch_size = fitted_batch_size(self.recipe.batch_size, len(self.train_rows), self.recipe.min_batches)
        steps_an_epoch = ceil(len(self._picks_of(epoch=0)) / self.batch_size)
        limits = (self.recipe.epochs, self.recipe.min_steps, self.recipe.max_steps)
        self.epochs = config.trainer.max_epochs or count_epochs(steps_an_epoch, *limits)
        # Small data has hundreds of epochs, which take less time than saving them would.
        self.epochs_a_checkpoint = 1 if config.trainer.max_epochs else max(_STEPS_A_CHECKPOINT // steps_an_epoch, 1)

    def train_dataloader(self) -> DataLoader[Any]:
        """Lightning asks again for each epoch. The batches depend on the seed and the epoch alone."""
        epoch = self.trainer.current_epoch if self.trainer else 0
        size = batch_size_at(epoch, self.epochs, self.batch_size, self.recipe.last_batch_size or self.batch_size)
        picks, random = self._picks_of(epoch), Random(f"{self.seed}/{epoch}")
        if self.recipe.balanced_batches:
            batches = balanced_batches([self.rows[pick].intent for pick in picks], size, random)
        else:
            batches = shuffled_batches(len(picks), size, random)
        if self._by_index:
            return _loader([[picks[at] for at in batch] for batch in batches], list)
        return self._shared_out([[self.rows[picks[at]] for at in batch] for batch in batches])

    def val_dataloader(self) -> DataLoader[Any]:
        return self._shared_out(list(self.valid_batches()))

    def valid_batches(self) -> Iterator[list[Row]]:
        for batch in batches_by_length([len(row.tags) for row in self.valid_rows]):
            yield [self.valid_rows[at] for at in batch]

    def _picks_of(self, epoch: int) -> list[int]:
        picks, random = list(range(len(self.train_rows))), Random(f"{self.seed}/{epoch}/made up")
        for pool, share in self._pools:
            picks += random.sample(pool, min(ceil(share * len(self.train_rows)), len(pool)))
        return picks

    def _shared_out(self, batches: list[list[Row]]) -> DataLoader[Any]:
        """Several processes take the steps that one would, each with its part of every batch."""
        rank, processes = (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)
        return _loader(batches, partial(LabelledBatch.of, rank=rank, processes=processes))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"trainer": None}


def _loader(batches: Any, prepare: Any) -> DataLoader[Any]:
    # With a generator of its own, a loader leaves the random numbers of training alone.
    return DataLoader(batches, batch_size=None, collate_fn=prepare, generator=torch.Generator())
