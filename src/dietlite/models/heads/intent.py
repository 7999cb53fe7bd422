"""The paper's intent head, which compares sentences and intents by dot product."""

from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor, nn

from dietlite.models.architecture import DietArchitecture
from dietlite.models.batching.batch import NO_LABEL, Targets
from dietlite.models.heads.base import Head, HeadSpec
from dietlite.models.linear import Linear, linear
from dietlite.models.losses import Unpadded, dot_product_loss, multi_intent_loss, two_sided_loss
from dietlite.models.network import Encoded

_FIRST_BIAS = -3.0  # of an intent's score, as most intents do not apply to a given text


class IntentSimilarity(nn.Module):
    """Embeds sentences with `embed`, and compares them with a learnt vector for each intent.

    With `multi_intent`, it compares each token instead: an intent applies if any one token speaks for it.
    """

    def __init__(self, embed: Callable[[Tensor], Tensor], labels: Tensor, architecture: DietArchitecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.embed = embed
        self.labels = nn.Parameter(labels)
        if architecture.multi_intent:
            self.bias = nn.Parameter(torch.full((len(labels),), _FIRST_BIAS))

    @classmethod
    def learnt(cls, width: int, label_width: int, spec: HeadSpec) -> Self:
        """With a linear layer that embeds a vector of `width` in a space of `label_width`."""
        embed = Linear(width, label_width)
        labels = nn.init.xavier_uniform_(torch.empty(len(spec.labels.intents), label_width))
        return cls(embed, labels, spec.architecture)

    def forward(self, encoded: Encoded) -> Tensor:
        """`[sentences, intents]`."""
        if self.architecture.multi_intent:
            return encoded.batch.max_tokens(self._compare(encoded.tokens)) + self.bias
        return self._compare(encoded.sentences)

    def named_loss(self, name: str, encoded: Encoded, targets: Targets) -> dict[str, Tensor]:
        """The loss of the sentences that have an intent, under `name`. It is empty if none has one."""
        smoothing = self.architecture.label_smoothing
        if targets.intent_sets is not None:
            return {name: multi_intent_loss(self(encoded), targets.intent_sets, smoothing)}
        labelled = encoded.batch.select(targets.intents != NO_LABEL, most=len(encoded.sentences))
        if not len(labelled.rows):
            return {}
        sentences = labelled.of(encoded.sentences)
        intents = labelled.of(targets.intents).clamp(min=0)  # padding has NO_LABEL
        unpadded = Unpadded(labelled.unpadded)
        negatives = self.architecture.negatives
        if self.architecture.two_sided_loss:
            classes = torch.arange(len(self.labels), device=intents.device)
            embedded = self.embed(sentences)
            return {name: two_sided_loss(embedded, self.labels, intents, negatives, classes, unpadded, smoothing)}
        return {name: dot_product_loss(self._compare(sentences), intents, negatives, smoothing, unpadded=unpadded)}

    def _compare(self, vectors: Tensor) -> Tensor:
        return linear(self.embed(vectors), self.labels)


class IntentHead(IntentSimilarity, Head):
    """Reads the intent from the transformer's vector for the sentence."""

    @classmethod
    def create(cls, spec: HeadSpec) -> Self | None:
        if not spec.labels.intents:
            return None
        return cls.learnt(spec.architecture.width, spec.architecture.label_width, spec)

    def losses(self, encoded: Encoded, targets: Targets) -> dict[str, Tensor]:
        return self.named_loss("intent", encoded, targets)

    def scores(self, encoded: Encoded) -> dict[str, Tensor]:
        return {"intent": self(encoded)}
