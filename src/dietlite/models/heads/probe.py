"""Logistic regression on the pretrained sentence vector. It is not in the paper.

With few examples, a network that also has the sparse features learns those by heart, and neglects that vector.
"""

from typing import Self

import torch
from torch import Tensor

from dietlite.models.batching.batch import Batch, Targets
from dietlite.models.embedder import normalize_dense
from dietlite.models.heads.base import Head, HeadSpec
from dietlite.models.heads.intent import IntentSimilarity
from dietlite.models.network import Encoded


class ProbeHead(IntentSimilarity, Head):
    """Has `model.probe_share` of the vote on the intent."""

    @classmethod
    def create(cls, spec: HeadSpec) -> Self | None:
        intents = len(spec.labels.intents)
        width = spec.sizes.dense_width
        if not (spec.architecture.probe_share and intents and width):
            return None
        head = cls(normalize_dense, torch.zeros(intents, width), spec.architecture)
        head.share = spec.architecture.probe_share
        return head

    def losses(self, encoded: Encoded, targets: Targets) -> dict[str, Tensor]:
        return self.named_loss("probe_intent", _pretrained(encoded.batch), targets)

    def scores(self, encoded: Encoded) -> dict[str, Tensor]:
        return {"intent": self(_pretrained(encoded.batch))}


def _pretrained(batch: Batch) -> Encoded:
    return Encoded(batch, batch.word_vectors, batch.sentence_vectors)
