"""Lays a pretrained encoder's windows out in rectangles, with as little padding as the encoder allows."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from dietlite.features.encoders.subwords import BATCH_SUBWORDS, Window

_MOST_PADDED = 1.5  # where each window needs a row of its own: the longest of a batch against its shortest

# The kinds of encoder that take positions and a mask for each pair of cells, so that windows can share a row.
_COUNT_FROM_ZERO = ("albert", "bert", "distilbert")
_COUNT_FROM_PADDING = ("camembert", "mpnet", "roberta", "xlm-roberta")  # from one after the id of padding


class Rectangle(NamedTuple):
    """Rows of `length` cells. Each holds some windows, one after the other, and then padding."""

    rows: Sequence[Sequence[Window]]
    length: int

    @property
    def size(self) -> int:
        """The number of cells."""
        return len(self.rows) * self.length

    def placed(self) -> Iterator[tuple[Window, int]]:
        """Each window with its first cell, counted row after row."""
        for index, row in enumerate(self.rows):
            cell = index * self.length
            for window in row:
                yield window, cell
                cell += len(window.ids)


class WindowLayout:
    """Packs windows into batches for the encoder that has this config of the transformers library."""

    def __init__(self, config: Any, padding_id: int) -> None:
        self._padding_id = padding_id
        is_plain = not getattr(config, "is_decoder", False)
        self.shares_rows = is_plain and config.model_type in (*_COUNT_FROM_ZERO, *_COUNT_FROM_PADDING)
        self._first_position = config.pad_token_id + 1 if config.model_type in _COUNT_FROM_PADDING else 0

    def rectangles(self, windows: Sequence[Window]) -> Iterator[Rectangle]:
        """Packs the windows into rectangles. Each is one batch for the encoder."""
        batch: list[Window] = []
        subwords = 0
        for window in sorted(windows, key=lambda window: -len(window.ids)):
            is_too_short = batch and not self.shares_rows and len(window.ids) * _MOST_PADDED < len(batch[0].ids)
            if is_too_short or (batch and subwords + len(window.ids) > BATCH_SUBWORDS):
                yield self._fill_rows(batch)
                batch = []
                subwords = 0
            batch.append(window)
            subwords += len(window.ids)
        yield self._fill_rows(batch)

    def inputs(self, rectangle: Rectangle, device: torch.device, dtype: torch.dtype) -> dict[str, Tensor]:
        """The encoder's arguments. Each window sees only itself."""
        ids = np.full(rectangle.size, self._padding_id)
        positions = np.zeros_like(ids)
        owners = np.full_like(ids, -1)
        for window, first in rectangle.placed():
            cells = slice(first, first + len(window.ids))
            ids[cells] = window.ids
            positions[cells] = self._first_position + np.arange(len(window.ids))
            owners[cells] = first
        table = torch.from_numpy(np.stack([ids, positions, owners])).to(device)
        input_ids, position_ids, owner = table.unflatten(1, (-1, rectangle.length))
        if not self.shares_rows:
            return {"input_ids": input_ids, "attention_mask": (owner >= 0).long()}
        is_hidden = owner[:, None, :, None] != owner[:, None, None, :]
        mask = is_hidden.to(dtype) * -1e4  # it is added to the scores, and fits any precision
        return {"input_ids": input_ids, "position_ids": position_ids, "attention_mask": mask}

    def _fill_rows(self, longest_first: Sequence[Window]) -> Rectangle:
        """Puts each window into the first row that has room for it."""
        length = len(longest_first[0].ids)
        if not self.shares_rows:
            return Rectangle([[window] for window in longest_first], length)
        rows: list[list[Window]] = []
        room: list[int] = []
        for window in longest_first:
            index = next((index for index, free in enumerate(room) if free >= len(window.ids)), len(rows))
            if index == len(rows):
                rows.append([])
                room.append(length)
            rows[index].append(window)
            room[index] -= len(window.ids)
        return Rectangle(rows, length)
