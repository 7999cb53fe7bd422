"""Which examples make up each batch of an epoch."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from random import Random

_MOST_SENTENCES, _MOST_TOKENS = 64, 1024


def fitted_batch_size(size: int, examples: int, min_batches: int) -> int:
    """Large batches save time on large data, but would leave small data too few steps. There they shrink by half."""
    return min(size, max(examples // min_batches, -(-size // 2)))


def count_epochs(steps_an_epoch: int, usual: int, min_steps: int, max_steps: int | None) -> int:
    """Small data gets more than the usual, and large data fewer."""
    most = usual if max_steps is None else min(usual, max(max_steps // steps_an_epoch, 1))
    return max(most, -(-min_steps // steps_an_epoch))


def batch_size_at(epoch: int, epochs: int, first: int, last: int) -> int:
    """Grows evenly from `first` in epoch 0 to `last` in the final epoch."""
    return first + (last - first) * epoch // max(epochs - 1, 1)


def shuffled_batches(count: int, size: int, random: Random) -> list[list[int]]:
    """All of about the same size, so that no last, small batch takes a noisy step."""
    order, batches = random.sample(range(count), count), -(-count // size)
    return [order[start::batches] for start in range(batches)]


def balanced_batches(labels: Sequence[Hashable], size: int, random: Random) -> list[list[int]]:
    """Deals each label's share of a batch in turn, and at least one example, until all have been dealt.

    A label that has run out starts again, but only joins every other round. So rare labels recur.
    """
    piles: dict[Hashable, list[int]] = defaultdict(list)
    for index in random.sample(range(len(labels)), len(labels)):
        piles[labels[index]].append(index)
    dealt = dict.fromkeys(piles, 0)
    unfinished, resting = set(piles), set()
    order: list[int] = []
    while unfinished:
        for label in random.sample(list(piles), len(piles)):
            if label in resting or not unfinished:
                resting.discard(label)
                continue
            pile, start = piles[label], dealt[label]
            stop = start + len(pile) * size // len(labels) + 1
            order += pile[start:stop]
            dealt[label] = stop if stop < len(pile) else 0
            if stop >= len(pile):
                unfinished.discard(label)
            if label not in unfinished:
                resting.add(label)
    return [order[start : start + size] for start in range(0, len(order), size)]


def batches_by_length(lengths: Sequence[int]) -> Iterator[list[int]]:
    """For validation: of like length, and bounded in size."""
    batch: list[int] = []
    for length, index in sorted((length, index) for index, length in enumerate(lengths) if length):
        if batch and (len(batch) == _MOST_SENTENCES or (len(batch) + 1) * length > _MOST_TOKENS):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
