"""The paper's intent head, which compares sentences and intents by dot product."""

from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor, nn

from dietlite.models.architecture import DietArchitecture
from dietlite.models.batching.batch import NO_LABEL, Batch, Targets
from dietlite.models.heads.base import Head, HeadSpec
from dietlite.models.losses import Unpadded, dot_product_loss, two_sided_loss
from dietlite.models.network import Encoded


class IntentSimilarity(nn.Module):
    """Embeds sentences with `embed`, and compares them with a learnt vector for each intent."""

    def __init__(self, embed: Callable[[Tensor], Tensor], labels: Tensor, architecture: DietArchitecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.embed = embed
        self.labels = nn.Parameter(labels)

    @classmethod
    def learnt(cls, width: int, label_width: int, spec: HeadSpec) -> Self:
        """With a linear layer that embeds a vector of `width` in a space of `label_width`."""
        embed = nn.Linear(width, label_width)
        labels = nn.init.xavier_uniform_(torch.empty(len(spec.labels.intents), label_width))
        return cls(embed, labels, spec.architecture)

    def forward(self, sentences: Tensor) -> Tensor:
        """`[sentences, width]` to `[sentences, intents]`."""
        return self.embed(sentences) @ self.labels.T

    def named_loss(self, name: str, sentences: Tensor, batch: Batch, targets: Targets) -> dict[str, Tensor]:
        """The loss of the sentences that have an intent, under `name`. It is empty if none has one."""
        labelled = batch.select(targets.intents != NO_LABEL, most=len(sentences))
        if not len(labelled.rows):
            return {}
        sentences = labelled.of(sentences)
        intents = labelled.of(targets.intents).clamp(min=0)  # padding has NO_LABEL
        unpadded = Unpadded(labelled.unpadded)
        negatives = self.architecture.negatives
        smoothing = self.architecture.label_smoothing
        if self.architecture.two_sided_loss:
            classes = torch.arange(len(self.labels), device=intents.device)
            embedded = self.embed(sentences)
            return {name: two_sided_loss(embedded, self.labels, intents, negatives, classes, unpadded, smoothing)}
        return {name: dot_product_loss(self(sentences), intents, negatives, smoothing, unpadded=unpadded)}


class IntentHead(IntentSimilarity, Head):
    """Reads the intent from the transformer's vector for the sentence."""

    @classmethod
    def create(cls, spec: HeadSpec) -> Self | None:
        if not spec.labels.intents:
            return None
        return cls.learnt(spec.architecture.width, spec.architecture.label_width, spec)

    def losses(self, encoded: Encoded, targets: Targets) -> dict[str, Tensor]:
        return self.named_loss("intent", encoded.sentences, encoded.batch, targets)

    def scores(self, encoded: Encoded) -> dict[str, Tensor]:
        return {"intent": self(encoded.sentences)}
