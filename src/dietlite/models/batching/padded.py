"""Batches that are padded to a fixed shape, as a CUDA graph needs them. No step reads a value back to the host."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from dietlite.models.batching.batch import NO_LABEL, Batch, Selection, Targets
from dietlite.models.batching.grid import Grid, round_up

_SENTENCES_STEP = 32  # a batch's size is a multiple of this
_SHORTEST_LENGTH = 16


@dataclass(frozen=True)
class PaddedBatch(Batch):
    """A batch whose sentences are all padded to one length, which is what `lengths` holds.

    A feature that is padding has a negative id, `~id`. The methods do what those of `Batch` do, and skip the padding.
    """

    is_token: Tensor  # [sentences, length]

    @property
    def size(self) -> Tensor:
        """The number of sentences that are not padding."""
        return self.is_token[:, 0].sum()

    def grid(self) -> Grid:
        """Returns a grid with a row for each sentence."""
        return Grid.of_padded(self.is_token)

    def select(self, wanted: Tensor, most: int) -> Selection:
        """Selects `most` rows, the wanted ones first."""
        wanted_first = (~wanted).int().argsort(stable=True)
        return Selection(wanted_first[:most], wanted.sum().clamp(max=most))

    def draw_tokens(self) -> Tensor:
        """Draws the index of a random token for each row, never that of padding."""
        tokens = self.select(self.is_token.flatten(), len(self.words))
        assert tokens.unpadded is not None
        draws = torch.rand(len(self.words), device=self.words.device) * tokens.unpadded
        return tokens.rows[draws.long()]

    def fill_padding(self, values: Tensor, fill: float) -> Tensor:
        """Sets the padding's rows of `[tokens, width]` to `fill`."""
        return values.masked_fill(~self.is_token.view(-1, 1), fill)

    def count_features(self) -> Tensor:
        """Counts each token's sparse features: `[tokens]`."""
        counts = torch.zeros_like(self.words)
        return counts.index_add(0, self.token_of_entry, (self.sparse_ids >= 0).long())

    def sum_embeddings(self, table: Tensor, ids: Tensor, tokens: Tensor, kept: Tensor | None, sparse: bool) -> Tensor:
        """Sums the embeddings of each token's features. The gradient is always dense, which has a fixed shape."""
        is_feature = ids >= 0
        kept = is_feature if kept is None else kept & is_feature
        rows = table.index_select(0, ids.where(is_feature, ~ids)) * kept[:, None]
        sums = table.new_zeros(len(self.words), table.shape[1])
        return sums.index_add(0, tokens, rows)

    def sum_tokens(self, values: Tensor) -> Tensor:
        """Sums over each sentence: `[tokens, width]` to `[sentences, width]`."""
        return self._by_sentence(values).sum(dim=1)

    def mean_tokens(self, values: Tensor, power: float = 1) -> Tensor:
        """Sums over each sentence, and divides by its length to this `power`: `[sentences, width]`."""
        sums = self.sum_tokens(values)
        lengths = self.is_token.sum(dim=1, keepdim=True).clamp(min=1).to(values.dtype)
        return sums / lengths**power

    def neighbours(self, values: Tensor, offsets: Sequence[int]) -> Tensor:
        """Joins the values at these offsets from each token, with zeros outside the sentence."""
        reach = max(abs(offset) for offset in offsets)
        length = self.is_token.shape[1]
        with_margins = pad(self._by_sentence(values), (0, 0, reach, reach))
        shifted = [with_margins.narrow(1, reach + offset, length) for offset in offsets]
        return torch.cat(shifted, dim=2).flatten(0, 1)

    def _by_sentence(self, values: Tensor) -> Tensor:
        """`[tokens, width]` to `[sentences, length, width]`, with zeros for padding."""
        return self.fill_padding(values, 0).unflatten(0, self.is_token.shape)


class BatchShape(NamedTuple):
    """The shape of a padded batch: its number of sentences, and what each of them is padded to."""

    sentences: int
    tokens: int
    entries: int
    hints: int


class DeviceDataset:
    """Keeps all training examples on the device, and gathers padded batches from them there."""

    def __init__(self, sentences: Batch, targets: Targets, device: torch.device) -> None:
        count = len(sentences.lengths)
        sentence_of_token = sentences.sentence_of_token
        self._tokens = _Segments(sentence_of_token, count, device)
        self._entries = _Segments(sentence_of_token[sentences.token_of_entry], count, device)
        self._hints = _Segments(sentence_of_token[sentences.token_of_hint], count, device)
        self._inputs = sentences.to(device)
        self._targets = targets.to(device)

    def shape_for(self, indices: Sequence[int], batch_size: int) -> BatchShape:
        """Returns the shape for a batch of these examples, with room for at least `batch_size` of them.

        Each shape costs a recording, so there are few. The length is a power of two, and it decides the room for
        entries and hints: enough for every example that is no longer.
        """
        longest = max(self._inputs.lengths[index] for index in indices)
        power_of_two = 1 << (longest - 1).bit_length()
        length = max(power_of_two, _SHORTEST_LENGTH)
        fits = self._tokens.sizes_on_host <= length
        return BatchShape(
            sentences=round_up(max(len(indices), batch_size), _SENTENCES_STEP),
            tokens=length,
            entries=int((self._entries.sizes_on_host * fits).max()),
            hints=int((self._hints.sizes_on_host * fits).max()),
        )

    def take(self, indices: Tensor, shape: BatchShape) -> tuple[PaddedBatch, Targets]:
        """Gathers a batch. `indices` has an example's index for each of the shape's sentences, or -1 for padding."""
        inputs = self._inputs
        tokens, is_token = self._tokens.take(indices, shape.tokens)
        sparse_ids, token_of_entry = self._take_features(
            self._entries, inputs.sparse_ids, inputs.token_of_entry, indices, shape.entries, shape.tokens
        )
        hint_ids, token_of_hint = self._take_features(
            self._hints, inputs.hint_ids, inputs.token_of_hint, indices, shape.hints, shape.tokens
        )
        batch = PaddedBatch(
            lengths=[shape.tokens] * shape.sentences,
            sentence_of_token=torch.arange(len(tokens), device=indices.device) // shape.tokens,
            words=inputs.words[tokens],
            sparse_ids=sparse_ids,
            token_of_entry=token_of_entry,
            hint_ids=hint_ids,
            token_of_hint=token_of_hint,
            word_vectors=inputs.word_vectors[tokens],
            sentence_vectors=inputs.sentence_vectors[indices],
            is_token=is_token,
        )
        return batch, self._take_targets(indices, tokens, is_token)

    def _take_targets(self, indices: Tensor, tokens: Tensor, is_token: Tensor) -> Targets:
        details = {}
        for kind, labels in self._targets.details.items():
            details[kind] = labels[tokens].masked_fill(~is_token.flatten(), NO_LABEL)
        intents = self._targets.intents[indices].masked_fill(indices < 0, NO_LABEL)
        return Targets(intents, self._targets.tags[tokens], details)

    def _take_features(
        self, segments: "_Segments", ids: Tensor, tokens: Tensor, indices: Tensor, room: int, length: int
    ) -> tuple[Tensor, Tensor]:
        """Returns `room` features for each example: their ids, and the token of the batch that each belongs to.

        The padding is other examples' features, marked as `~id`. If it all had one id and one token, a GPU's additions
        to that row would have to wait for each other.
        """
        features, is_own = segments.take(indices, room)
        positions = (tokens[features].view(is_own.shape) - self._tokens.starts[indices, None]) % length
        first_tokens = length * torch.arange(len(indices), device=indices.device)[:, None]
        marked_ids = ids[features].where(is_own.flatten(), ~ids[features])
        return marked_ids, (first_tokens + positions).flatten()


class _Segments:
    """Where each sentence's items (tokens, entries or hints) lie in a packed tensor."""

    def __init__(self, sentence_of_item: Tensor, sentences: int, device: torch.device) -> None:
        self.sizes_on_host = sentence_of_item.bincount(minlength=sentences)
        self.sizes = self.sizes_on_host.to(device)
        self.starts = self.sizes.cumsum(0) - self.sizes
        self._total = max(len(sentence_of_item), 1)

    def take(self, indices: Tensor, room: int) -> tuple[Tensor, Tensor]:
        """Returns `room` items from each sentence's start on, flat, and which are its own: `[sentences, room]`."""
        steps = torch.arange(room, device=indices.device)
        is_own = (steps < self.sizes[indices, None]) & (indices[:, None] >= 0)
        items = (self.starts[indices, None] + steps) % self._total
        return items.flatten(), is_own
