"""A second, shallow network beside the transformer. It is not in the paper.

Alone it is about a point worse than the transformer. But it makes other mistakes, so their mean beats both.
"""

from typing import Self

import torch
from torch import Tensor, nn

from dietlite.models.batching.batch import Batch, Targets
from dietlite.models.constants import SHALLOW_SHARE, SHALLOW_WINDOW
from dietlite.models.dropout import Dropout
from dietlite.models.embedder import Embedder
from dietlite.models.heads.base import Emissions, Head, HeadSpec
from dietlite.models.heads.intent import IntentSimilarity
from dietlite.models.linear import Linear
from dietlite.models.network import Encoded

_DROPOUT = 0.3


class ShallowHead(Head):
    """Reads the intent from the bag of a sentence's features, and each tag from a window around its token."""

    share = SHALLOW_SHARE

    def __init__(self, spec: HeadSpec) -> None:
        super().__init__()
        width = spec.architecture.width
        self.embedder = Embedder(spec.sizes, spec.architecture.shallow_width, spec.architecture)
        self.intent_head = IntentSimilarity.learnt(self.embedder.width, width, spec) if spec.labels.intents else None
        self.tag_head = None
        if spec.labels.tags.entities:
            # A window of an encoder's wide vectors would cost more than the whole transformer.
            is_wide = self.embedder.width > 2 * width
            self.narrow = Linear(self.embedder.width, width) if is_wide else nn.Identity()
            token_width = width if is_wide else self.embedder.width
            self.tag_head = nn.Sequential(
                Linear((len(SHALLOW_WINDOW) + 1) * token_width, width),
                nn.ReLU(),
                Dropout(_DROPOUT),
                Linear(width, len(spec.labels.tags.names)),
            )

    @classmethod
    def create(cls, spec: HeadSpec) -> Self | None:
        return cls(spec) if spec.architecture.shallow_width else None

    def losses(self, encoded: Encoded, targets: Targets) -> dict[str, Tensor | Emissions]:
        tokens, bag = self.embedder(encoded.batch)
        losses: dict[str, Tensor | Emissions] = {}
        if self.intent_head:
            losses |= self.intent_head.named_loss("shallow_intent", Encoded(encoded.batch, tokens, bag), targets)
        if self.tag_head:
            losses["shallow_entity"] = Emissions(self.tag_head(self._windows(tokens, encoded.batch)))
        return losses

    def scores(self, encoded: Encoded) -> dict[str, Tensor]:
        tokens, bag = self.embedder(encoded.batch)
        scores = {}
        if self.intent_head:
            scores["intent"] = self.intent_head(Encoded(encoded.batch, tokens, bag))
        if self.tag_head:
            scores["entity"] = self.tag_head(self._windows(tokens, encoded.batch))
        return scores

    def _windows(self, tokens: Tensor, batch: Batch) -> Tensor:
        """For each token, the vectors in its window and the mean of its sentence, side by side."""
        tokens = self.narrow(tokens)
        sentence_mean = batch.mean_tokens(tokens).index_select(0, batch.sentence_of_token)
        return torch.cat([batch.neighbours(tokens, SHALLOW_WINDOW), sentence_mean], dim=1)
