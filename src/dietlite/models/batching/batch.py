"""Sentences as tensors. Tokens are packed: one row each, sentence after sentence, without padding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from dietlite.features.featurizer import Sentence
from dietlite.models.batching.grid import Grid

NO_LABEL = -1


class Chosen(NamedTuple):
    """Some rows of a tensor. In a padded batch, only the first `real` of them are meant."""

    rows: Tensor
    real: Tensor | None = None

    def of(self, values: Tensor) -> Tensor:
        return values.index_select(0, self.rows)


@dataclass(frozen=True)
class Targets:
    intents: Tensor  # [sentences]
    tags: Tensor  # [tokens]
    details: Mapping[str, Tensor]  # [tokens], for roles and for groups

    def to(self, device: torch.device) -> Self:
        details = {kind: targets.to(device) for kind, targets in self.details.items()}
        return type(self)(self.intents.to(device), self.tags.to(device), details)


@dataclass(frozen=True)
class Batch:
    """Its methods are all that the networks know of the layout. `PaddedBatch` has another."""

    lengths: list[int]  # [sentences]
    sentence_of_token: Tensor  # [tokens]
    words: Tensor  # [tokens], equal where the words are
    sparse_ids: Tensor  # [entries]
    token_of_entry: Tensor  # [entries]
    hint_ids: Tensor  # [hints]
    token_of_hint: Tensor  # [hints]
    word_vectors: Tensor  # [tokens, dense width]
    sentence_vectors: Tensor  # [sentences, dense width]

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> Self:
        """Each sentence needs at least one token."""
        lengths = [len(sentence.tokens) for sentence in sentences]
        sparse = [ids for sentence in sentences for ids in sentence.sparse]
        hints = np.concatenate([sentence.hints for sentence in sentences])
        first_tokens = np.cumsum(lengths) - lengths
        arrays = {
            "sentence_of_token": np.repeat(np.arange(len(lengths)), lengths),
            "words": np.array([hash(word) for sentence in sentences for word in sentence.words]),
            "sparse_ids": np.concatenate(sparse),
            "token_of_entry": np.repeat(np.arange(len(sparse)), [len(ids) for ids in sparse]),
            "hint_ids": hints[:, 1].copy(),
            "token_of_hint": hints[:, 0] + np.repeat(first_tokens, [len(sentence.hints) for sentence in sentences]),
            "word_vectors": np.concatenate([sentence.word_vectors for sentence in sentences]),
            "sentence_vectors": np.stack([sentence.sentence_vector for sentence in sentences]),
        }
        return cls(lengths, **{name: torch.from_numpy(array) for name, array in arrays.items()})

    def to(self, device: torch.device, dtype: torch.dtype | None = None) -> Self:
        moved: dict[str, Any] = {
            name: value.to(device, dtype if value.is_floating_point() else None)
            for name, value in vars(self).items()
            if isinstance(value, Tensor)
        }
        return replace(self, **moved)

    def with_more_dense(self, words: Tensor, sentences: Tensor) -> Self:
        """Appends `[tokens, width]` and `[sentences, width]` to the dense features."""
        return replace(
            self,
            word_vectors=torch.cat([self.word_vectors, words], dim=1),
            sentence_vectors=torch.cat([self.sentence_vectors, sentences], dim=1),
        )

    @property
    def size(self) -> int | Tensor:
        """How many sentences it has."""
        return len(self.lengths)

    def grid(self) -> Grid:
        return Grid.of_packed(self.lengths, self.words.device)

    def choose(self, wanted: Tensor, most: int) -> Chosen:
        """The rows at which `wanted` is true. `most` is the room that a padded batch makes for them."""
        return Chosen(wanted.nonzero()[:, 0])

    def draw_tokens(self) -> Tensor:
        """`[tokens]`: the index of a random token for each."""
        return torch.randint(len(self.words), self.words.shape, device=self.words.device)

    def without_padding(self, values: Tensor, fill: float) -> Tensor:
        """`[tokens, width]`, with `fill` where there is no token."""
        return values

    def count_features(self) -> Tensor:
        """`[tokens]`: how many sparse features each has."""
        return self.token_of_entry.bincount(minlength=len(self.words))

    def sum_rows(self, table: Tensor, ids: Tensor, tokens: Tensor, kept: Tensor | None, sparse: bool) -> Tensor:
        """`[tokens, width]`: for each token, the sum of the rows of its `kept` ids. `sparse` is about the gradient."""
        if kept is not None:
            entries = kept.nonzero()[:, 0]
            ids, tokens = ids[entries], tokens[entries]
        offsets = torch.searchsorted(tokens, torch.arange(len(self.words), device=ids.device))
        return torch.nn.functional.embedding_bag(ids, table, offsets, mode="sum", sparse=sparse)

    def sum_tokens(self, values: Tensor) -> Tensor:
        """`[tokens, width]` to `[sentences, width]`."""
        return values.new_zeros(len(self.lengths), values.shape[1]).index_add(0, self.sentence_of_token, values)

    def mean_tokens(self, values: Tensor, power: float = 1) -> Tensor:
        """`[tokens, width]` to `[sentences, width]`: the sum, divided by the length to this power."""
        return self.sum_tokens(values) / values.new_tensor(self.lengths)[:, None] ** power

    def neighbours(self, values: Tensor, offsets: Sequence[int]) -> Tensor:
        """`[tokens, width]` to `[tokens, offsets * width]`: the values at each offset, and zeros past the sentence."""
        count, sentence = len(values), self.sentence_of_token
        rows = torch.arange(count, device=values.device)[:, None] + sentence.new_tensor(offsets)
        inside = (rows >= 0) & (rows < count) & (sentence[rows % count] == sentence[:, None])
        padded = torch.cat([values, values.new_zeros(1, values.shape[1])])
        return padded.index_select(0, rows.where(inside, count).flatten()).view(count, -1)
