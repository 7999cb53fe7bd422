"""A batch of sentences as tensors.

Tokens are packed: each has one row, sentence after sentence, without padding. A token has any number of sparse features
and of hints (matches of a regex or a lookup table). Those are packed too. An entry is one sparse feature of a token.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding_bag

from dietlite.features.sentence import Sentence
from dietlite.models.batching.grid import Grid

NO_LABEL = -1


class Selection(NamedTuple):
    """A selection of a tensor's rows."""

    rows: Tensor  # their indices
    unpadded: Tensor | None = None  # in a padded batch, how many of them count; the rest are padding

    def of(self, values: Tensor) -> Tensor:
        """Returns the selected rows of `values`."""
        return values.index_select(0, self.rows)


@dataclass(frozen=True)
class Targets:
    """The gold labels of a batch, as indices. `NO_LABEL` stands where there is none."""

    intents: Tensor  # [sentences]
    tags: Tensor  # [tokens]
    details: Mapping[str, Tensor]  # [tokens], for roles and for groups
    intent_sets: Tensor | None = None  # [sentences, intents], with `model.multi_intent`: 1 for each that applies

    def to(self, device: torch.device) -> Self:
        """Returns a copy on `device`."""
        details = {kind: targets.to(device) for kind, targets in self.details.items()}
        intent_sets = None if self.intent_sets is None else self.intent_sets.to(device)
        return type(self)(self.intents.to(device), self.tags.to(device), details, intent_sets)


@dataclass(frozen=True)
class Batch:
    """The features of some sentences.

    The networks know the layout only through these methods, so they also run on a `PaddedBatch`.
    """

    lengths: list[int]  # [sentences]
    sentence_of_token: Tensor  # [tokens]
    words: Tensor  # [tokens], a hash that is equal for equal words
    sparse_ids: Tensor  # [entries]
    token_of_entry: Tensor  # [entries]
    hint_ids: Tensor  # [hints]
    token_of_hint: Tensor  # [hints]
    word_vectors: Tensor  # [tokens, dense width]
    sentence_vectors: Tensor  # [sentences, dense width]

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> Self:
        """Packs featurized sentences into a batch. Each needs at least one token."""
        lengths = [len(sentence.tokens) for sentence in sentences]
        first_tokens = np.cumsum(lengths) - lengths

        words: list[int] = []
        ids_by_token: list[NDArray[np.int64]] = []
        for sentence in sentences:
            words.extend(map(hash, sentence.words))
            ids_by_token.extend(sentence.sparse)
        entries_per_token = [len(ids) for ids in ids_by_token]

        # A hint is a pair: a token's position in its sentence, and the hint's id.
        hints = np.concatenate([sentence.hints for sentence in sentences])
        hints_per_sentence = [len(sentence.hints) for sentence in sentences]

        arrays = {
            "sentence_of_token": np.repeat(np.arange(len(lengths)), lengths),
            "words": np.array(words),
            "sparse_ids": np.concatenate(ids_by_token),
            "token_of_entry": np.repeat(np.arange(len(ids_by_token)), entries_per_token),
            "hint_ids": hints[:, 1].copy(),
            "token_of_hint": hints[:, 0] + np.repeat(first_tokens, hints_per_sentence),
            "word_vectors": np.concatenate([sentence.word_vectors for sentence in sentences]),
            "sentence_vectors": np.stack([sentence.sentence_vector for sentence in sentences]),
        }
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        return cls(lengths, **tensors)

    def to(self, device: torch.device, dtype: torch.dtype | None = None) -> Self:
        """Returns a copy on `device`. `dtype` applies to the floating-point tensors only."""
        moved: dict[str, Any] = {}
        for name, value in vars(self).items():
            if isinstance(value, Tensor):
                moved[name] = value.to(device, dtype if value.is_floating_point() else None)
        return replace(self, **moved)

    def with_more_dense(self, words: Tensor, sentences: Tensor) -> Self:
        """Returns a copy with `[tokens, width]` and `[sentences, width]` appended to the dense features."""
        return replace(
            self,
            word_vectors=torch.cat([self.word_vectors, words], dim=1),
            sentence_vectors=torch.cat([self.sentence_vectors, sentences], dim=1),
        )

    @property
    def size(self) -> int | Tensor:
        """The number of sentences."""
        return len(self.lengths)

    def grid(self) -> Grid:
        """Returns the layout in which attention reads the tokens."""
        return Grid.of_packed(self.lengths, self.words.device)

    def select(self, wanted: Tensor, most: int) -> Selection:
        """Selects the rows at which `wanted` is true. A padded batch always returns `most` rows."""
        return Selection(wanted.nonzero()[:, 0])

    def draw_tokens(self) -> Tensor:
        """Draws the index of a random token for each token: `[tokens]`."""
        return torch.randint(len(self.words), self.words.shape, device=self.words.device)

    def fill_padding(self, values: Tensor, fill: float) -> Tensor:
        """Sets the padding's rows of `[tokens, width]` to `fill`. A packed batch has none."""
        return values

    def count_features(self) -> Tensor:
        """Counts each token's sparse features: `[tokens]`."""
        return self.token_of_entry.bincount(minlength=len(self.words))

    def sum_embeddings(self, table: Tensor, ids: Tensor, tokens: Tensor, kept: Tensor | None, sparse: bool) -> Tensor:
        """Sums the embeddings of each token's features: `[tokens, width]`.

        `ids` are rows of `table`, and `tokens` says to which token each belongs. Only the `kept` ones count, if that is
        given. With `sparse`, the table gets a sparse gradient.
        """
        if kept is not None:
            entries = kept.nonzero()[:, 0]
            ids = ids[entries]
            tokens = tokens[entries]
        return sum_bags(table, ids, tokens, len(self.words), sparse)

    def sum_tokens(self, values: Tensor) -> Tensor:
        """Sums over each sentence: `[tokens, width]` to `[sentences, width]`."""
        sums = values.new_zeros(len(self.lengths), values.shape[1])
        return sums.index_add(0, self.sentence_of_token, values)

    def max_tokens(self, values: Tensor) -> Tensor:
        """Takes each column's maximum over each sentence: `[tokens, width]` to `[sentences, width]`."""
        maxima = values.new_zeros(len(self.lengths), values.shape[1])
        sentences = self.sentence_of_token[:, None].expand_as(values)
        return maxima.scatter_reduce(0, sentences, values, "amax", include_self=False)

    def mean_tokens(self, values: Tensor, power: float = 1) -> Tensor:
        """Sums over each sentence, and divides by its length to this `power`: `[sentences, width]`."""
        sums = self.sum_tokens(values)
        lengths = values.new_tensor(self.lengths)[:, None]
        return sums / lengths**power

    def neighbours(self, values: Tensor, offsets: Sequence[int]) -> Tensor:
        """Joins the values at these offsets from each token: `[tokens, width]` to `[tokens, offsets * width]`.

        An offset that leaves the sentence gives zeros.
        """
        count = len(values)
        sentence = self.sentence_of_token
        rows = torch.arange(count, device=values.device)[:, None] + sentence.new_tensor(offsets)
        is_in_batch = (rows >= 0) & (rows < count)
        is_in_sentence = is_in_batch & (sentence[rows % count] == sentence[:, None])

        with_zero_row = torch.cat([values, values.new_zeros(1, values.shape[1])])
        rows = rows.where(is_in_sentence, count)
        return with_zero_row.index_select(0, rows.flatten()).view(count, -1)


def sum_bags(table: Tensor, ids: Tensor, bag_of_id: Tensor, bags: int, sparse: bool) -> Tensor:
    """`[bags, width]`: the sum of the rows `ids` for each bag. `bag_of_id` must be sorted."""
    if sparse:
        return _SparseSums.apply(table, ids, bag_of_id, bags)
    return _sums(table, ids, bag_of_id, bags)


def _sums(table: Tensor, ids: Tensor, bag_of_id: Tensor, bags: int) -> Tensor:
    offsets = torch.searchsorted(bag_of_id, torch.arange(bags, device=ids.device))
    return embedding_bag(ids, table, offsets, mode="sum")


class _SparseSums(torch.autograd.Function):
    """Sums with a sparse gradient that has each row once.

    torch's own repeats a row for each of its uses, which is slow to write and to add up.
    """

    @staticmethod
    def forward(context: Any, table: Tensor, ids: Tensor, bag_of_id: Tensor, bags: int) -> Tensor:
        context.save_for_backward(ids, bag_of_id)
        context.shape = table.shape
        return _sums(table.detach(), ids, bag_of_id, bags)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        """The gradient of a row is a sum too: over the bags that have it."""
        ids, bag_of_id = context.saved_tensors
        sorted_ids, order = ids.sort(stable=True)
        rows, counts = sorted_ids.unique_consecutive(return_counts=True)
        values = embedding_bag(bag_of_id[order], gradient.contiguous(), counts.cumsum(0) - counts, mode="sum")
        of_table = torch.sparse_coo_tensor(rows[None], values, context.shape, is_coalesced=True, check_invariants=False)
        return of_table, None, None, None
