"""How many epochs there are, and which examples make up each batch."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from math import ceil
from random import Random

# The bounds of a batch that is only predicted.
_MOST_SENTENCES = 64
_MOST_TOKENS = 1024


def fitted_batch_size(size: int, examples: int, min_batches: int) -> int:
    """Shrinks the batch size, by half at most, so that an epoch of small data has `min_batches` batches."""
    return min(size, max(examples // min_batches, ceil(size / 2)))


def count_epochs(steps_per_epoch: int, usual: int, min_steps: int, max_steps: int | None) -> int:
    """The `usual` epochs, raised until they have `min_steps` steps, or lowered until they fit into `max_steps`."""
    epochs = usual
    if max_steps is not None:
        epochs = min(epochs, max(max_steps // steps_per_epoch, 1))
    return max(epochs, ceil(min_steps / steps_per_epoch))


def batch_size_at(epoch: int, epochs: int, first: int, last: int) -> int:
    """The batch size in this epoch. It grows linearly from `first` in epoch 0 to `last` in the final one."""
    final = max(epochs - 1, 1)
    return first + (last - first) * min(epoch, final) // final


def shuffled_batches(count: int, size: int, random: Random) -> list[list[int]]:
    """Random batches of indices. All have about the same size, so that no small last batch takes a noisy step."""
    order = random.sample(range(count), count)
    batches = ceil(count / size)
    return [order[start::batches] for start in range(batches)]


def balanced_batches(labels: Sequence[Hashable], size: int, random: Random) -> list[list[int]]:
    """The paper's balanced batching: each batch has each label's share of examples, and at least one.

    A label that has run out starts again, in every other round, until all labels have run out. So rare labels are
    oversampled.
    """
    indices_of: dict[Hashable, list[int]] = defaultdict(list)
    for index in random.sample(range(len(labels)), len(labels)):
        indices_of[labels[index]].append(index)
    dealt = dict.fromkeys(indices_of, 0)
    unfinished = set(indices_of)
    resting = set()
    order: list[int] = []
    while unfinished:
        for label in random.sample(list(indices_of), len(indices_of)):
            if label in resting or not unfinished:
                resting.discard(label)
                continue
            indices = indices_of[label]
            share = len(indices) * size // len(labels) + 1
            order += indices[dealt[label] : dealt[label] + share]
            dealt[label] += share
            if dealt[label] >= len(indices):
                dealt[label] = 0
                unfinished.discard(label)
            if label not in unfinished:
                resting.add(label)
    return [order[start : start + size] for start in range(0, len(order), size)]


def batches_by_length(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Batches of indices for scoring, shortest sentences first. A sentence without tokens is left out."""
    filled = [index for index, length in enumerate(lengths) if length]
    return _bounded(sorted(filled, key=lengths.__getitem__), lengths)


def batches_in_order(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Batches of indices for predicting, in the order of the sentences."""
    return _bounded(range(len(lengths)), lengths)


def _bounded(indices: Iterable[int], lengths: Sequence[int]) -> Iterator[list[int]]:
    batch: list[int] = []
    longest = 0
    for index in indices:
        longest = max(longest, lengths[index])
        if batch and (len(batch) == _MOST_SENTENCES or (len(batch) + 1) * longest > _MOST_TOKENS):
            yield batch
            batch = []
            longest = lengths[index]
        batch.append(index)
    if batch:
        yield batch
