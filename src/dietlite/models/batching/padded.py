"""Batches in a few fixed shapes, put together on the device. Nothing here needs a value to be read back to the host."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from dietlite.models.batching.batch import NO_LABEL, Batch, Chosen, Targets
from dietlite.models.batching.grid import Grid

_SENTENCES_STEP, _FEWEST_CELLS = 32, 16


@dataclass(frozen=True)
class PaddedBatch(Batch):
    """Each sentence has equally many cells for tokens, and its `lengths` count those. Padding has negative ids."""

    is_token: Tensor  # [sentences, cells]

    @property
    def size(self) -> Tensor:
        return self.is_token[:, 0].sum()

    def grid(self) -> Grid:
        return Grid.of_padded(self.is_token)

    def choose(self, wanted: Tensor, most: int) -> Chosen:
        return Chosen((~wanted).int().argsort(stable=True)[:most], wanted.sum().clamp(max=most))

    def draw_tokens(self) -> Tensor:
        tokens = self.choose(self.is_token.flatten(), len(self.words))
        assert tokens.real is not None
        return tokens.rows[(torch.rand(len(self.words), device=self.words.device) * tokens.real).long()]

    def without_padding(self, values: Tensor, fill: float) -> Tensor:
        return values.masked_fill(~self.is_token.view(-1, 1), fill)

    def count_features(self) -> Tensor:
        return torch.zeros_like(self.words).index_add(0, self.token_of_entry, (self.sparse_ids >= 0).long())

    def sum_rows(self, table: Tensor, ids: Tensor, tokens: Tensor, kept: Tensor | None, sparse: bool) -> Tensor:
        kept = ids >= 0 if kept is None else kept & (ids >= 0)
        rows = table.index_select(0, ids.where(ids >= 0, ~ids)) * kept[:, None]
        return table.new_zeros(len(self.words), table.shape[1]).index_add(0, tokens, rows)

    def sum_tokens(self, values: Tensor) -> Tensor:
        return self._by_sentence(values).sum(dim=1)

    def mean_tokens(self, values: Tensor, power: float = 1) -> Tensor:
        return self.sum_tokens(values) / self.is_token.sum(dim=1, keepdim=True).clamp(min=1).to(values.dtype) ** power

    def neighbours(self, values: Tensor, offsets: Sequence[int]) -> Tensor:
        reach, cells = max(map(abs, offsets)), self.is_token.shape[1]
        wide = pad(self._by_sentence(values), (0, 0, reach, reach))
        return torch.cat([wide.narrow(1, reach + offset, cells) for offset in offsets], dim=2).flatten(0, 1)

    def _by_sentence(self, values: Tensor) -> Tensor:
        return self.without_padding(values, 0).unflatten(0, self.is_token.shape)


class Shape(NamedTuple):
    """How many sentences, and the room that each one has."""

    sentences: int
    cells: int
    entries: int
    hints: int


class _Runs:
    """Each sentence's stretch of a packed tensor."""

    def __init__(self, sentence_of_item: Tensor, sentences: int, device: torch.device) -> None:
        self.on_host = sentence_of_item.bincount(minlength=sentences)
        self.counts = self.on_host.to(device)
        self.starts = self.counts.cumsum(0) - self.counts
        self._total = max(len(sentence_of_item), 1)

    def take(self, picks: Tensor, room: int) -> tuple[Tensor, Tensor]:
        """`[picks * room]` positions, and `[picks, room]`: whether each is the sentence's own."""
        place = torch.arange(room, device=picks.device)
        is_own = (place < self.counts[picks, None]) & (picks[:, None] >= 0)
        return ((self.starts[picks, None] + place) % self._total).flatten(), is_own


class Shelf:
    """Keeps all sentences on the device, packed as one batch."""

    def __init__(self, sentences: Batch, targets: Targets, device: torch.device) -> None:
        of_token, count = sentences.sentence_of_token, len(sentences.lengths)
        owners = (of_token, of_token[sentences.token_of_entry], of_token[sentences.token_of_hint])
        self._tokens, self._entries, self._hints = (_Runs(owner, count, device) for owner in owners)
        self._all, self._targets = sentences.to(device), targets.to(device)

    def shape_for(self, picks: Sequence[int], fewest: int) -> Shape:
        """Cells double. All sentences that fit into them fit into the rest too, so that there are few shapes."""
        longest = max(self._all.lengths[pick] for pick in picks)
        cells = max(1 << (longest - 1).bit_length(), _FEWEST_CELLS)
        fits = self._tokens.on_host <= cells
        entries, hints = (int((runs.on_host * fits).max()) for runs in (self._entries, self._hints))
        return Shape(-(-max(len(picks), fewest) // _SENTENCES_STEP) * _SENTENCES_STEP, cells, entries, hints)

    def take(self, picks: Tensor, shape: Shape) -> tuple[PaddedBatch, Targets]:
        """`picks` has an index for each of the shape's sentences, and -1 for padding."""
        whole, targets = self._all, self._targets
        tokens, is_token = self._tokens.take(picks, shape.cells)
        batch = PaddedBatch(
            [shape.cells] * shape.sentences,
            torch.arange(len(tokens), device=picks.device) // shape.cells,
            whole.words[tokens],
            *self._features(self._entries, whole.sparse_ids, whole.token_of_entry, picks, shape.entries, shape.cells),
            *self._features(self._hints, whole.hint_ids, whole.token_of_hint, picks, shape.hints, shape.cells),
            whole.word_vectors[tokens],
            whole.sentence_vectors[picks],
            is_token,
        )
        details = {
            kind: one[tokens].masked_fill(~is_token.flatten(), NO_LABEL) for kind, one in targets.details.items()
        }
        return batch, Targets(targets.intents[picks].masked_fill(picks < 0, NO_LABEL), targets.tags[tokens], details)

    def _features(
        self, runs: _Runs, ids: Tensor, tokens: Tensor, picks: Tensor, room: int, cells: int
    ) -> tuple[Tensor, Tensor]:
        """Padding repeats other sentences' features. On one id and token, a GPU's additions would queue up."""
        items, is_own = runs.take(picks, room)
        cell = (tokens[items].view(is_own.shape) - self._tokens.starts[picks, None]) % cells
        first_cell = cells * torch.arange(len(picks), device=picks.device)[:, None]
        return ids[items].where(is_own.flatten(), ~ids[items]), (first_cell + cell).flatten()
