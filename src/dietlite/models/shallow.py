"""A second opinion beside the transformer. It is not in the paper.

Alone it is about a point worse than the transformer, but it makes other mistakes, so their mean beats both.
"""

import torch
from torch import Tensor, nn

from dietlite.models.batching.batch import Batch
from dietlite.models.dropout import Dropout
from dietlite.models.embedder import Embedder
from dietlite.models.heads import IntentHead

_WINDOW = (-2, -1, 0, 1, 2)
_DROPOUT = 0.3


class Shallow(nn.Module):
    """Reads the intent from the bag of a sentence's features, and each tag from a window around its token."""

    def __init__(self, embedder: Embedder, width: int, intents: int, tags: int) -> None:
        super().__init__()
        self.embedder = embedder
        self.intent_head = IntentHead(embedder.width, width, intents) if intents else None
        self.tag_head = None
        if tags:
            # A window of an encoder's wide vectors would cost more than the whole transformer.
            is_wide = embedder.width > 2 * width
            self.narrow = nn.Linear(embedder.width, width) if is_wide else nn.Identity()
            seen = (len(_WINDOW) + 1) * (width if is_wide else embedder.width)
            self.tag_head = nn.Sequential(nn.Linear(seen, width), nn.ReLU(), Dropout(_DROPOUT), nn.Linear(width, tags))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """What its heads read, for each token and for each sentence."""
        tokens, bag = self.embedder(batch)
        if self.tag_head:
            tokens = self.narrow(tokens)
            topic = batch.mean_tokens(tokens).index_select(0, batch.sentence_of_token)
            tokens = torch.cat([batch.neighbours(tokens, _WINDOW), topic], dim=1)
        return tokens, bag
