"""What a step gets: featurized examples as tensors, and the loader that makes them."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import accumulate
from typing import Self

import torch

from dietlite.models.batching.batch import Batch, Targets
from dietlite.training.rows import Row


class LabelledBatch:
    """Some rows, as the network's inputs and targets. With several processes, each takes its part of the rows.

    It is no dataclass, since Lightning would take one apart to convert its tensors.
    """

    def __init__(self, rows: Sequence[Row], rank: int = 0, processes: int = 1) -> None:
        own = rows[rank::processes]
        self.rows = own or rows[:1]  # each process must take every step
        self.weight = len(own) * processes / len(rows)  # against an even part; 0 if it only repeats another's row
        self._size = len(rows)

    @cached_property
    def inputs(self) -> Batch:
        """The rows' features."""
        return Batch.of([row.sentence for row in self.rows])

    @cached_property
    def targets(self) -> Targets:
        """The rows' labels."""
        details = {}
        for kind in self.rows[0].details:
            details[kind] = torch.tensor([choice for row in self.rows for choice in row.details[kind]])
        intent_sets = None
        if self.rows[0].intent_set:
            intent_sets = torch.tensor([row.intent_set for row in self.rows])
        return Targets(
            intents=torch.tensor([row.intent for row in self.rows]),
            tags=torch.tensor([tag for row in self.rows for tag in row.tags]),
            details=details,
            intent_sets=intent_sets,
        )

    def halves(self) -> tuple[Self, Self]:
        """Splits two or more rows into the shorter and the longer ones, with about as many tokens in each half."""
        rows = sorted(self.rows, key=lambda row: len(row.tags))
        tokens_so_far = list(accumulate(len(row.tags) + 1 for row in rows))  # with CLS
        middle = min(bisect_left(tokens_so_far, tokens_so_far[-1] / 2) + 1, len(rows) - 1)
        return type(self)(rows[:middle]), type(self)(rows[middle:])

    def __len__(self) -> int:
        """The size of the whole batch, over all processes."""
        return self._size

    def to(self, device: torch.device) -> Self:
        """The batch on `device`. Lightning calls it before each step."""
        if device.type == "cpu":
            return self
        moved = copy(self)
        moved.inputs = self.inputs.to(device)
        moved.targets = self.targets.to(device)
        return moved


class BatchLoader:
    """Makes each batch's tensors when its step comes.

    It is not a `DataLoader`, since under DDP Lightning would distribute a `DataLoader`'s batches among the processes.
    Here every process takes every step, on its part of the batch.
    """

    def __init__(self, batches: Sequence[Sequence[Row]], rank: int = 0, processes: int = 1) -> None:
        self._batches = batches
        self._rank = rank
        self._processes = processes

    def __len__(self) -> int:
        return len(self._batches)

    def __iter__(self) -> Iterator[LabelledBatch]:
        for rows in self._batches:
            yield LabelledBatch(rows, self._rank, self._processes)
