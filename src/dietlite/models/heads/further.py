"""The heads that the paper lacks: a shallow network, a linear probe, and entities' roles and groups."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from dietlite.labels import Labels
from dietlite.models.batching.batch import NO_LABEL, Batch, Targets
from dietlite.models.constants import SHALLOW_SHARE, SHALLOW_WINDOW
from dietlite.models.embedder import Embedder, normalize_dense
from dietlite.models.heads import Emissions, Head, HeadSpec
from dietlite.models.heads.paper import IntentSimilarity
from dietlite.models.layers import Dropout, Linear
from dietlite.models.network import Encoded

_SHALLOW_DROPOUT = 0.3


class ShallowHead(Head):
    """A second network, as an ensemble with the transformer.

    It reads the intent from the bag of a sentence's features, and each tag from a window around its token. Alone it is
    about a point worse than the transformer. But it makes other mistakes, so the mean of their logits beats both.
    """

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
                Dropout(_SHALLOW_DROPOUT),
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


class ProbeHead(IntentSimilarity, Head):
    """Logistic regression on the pretrained sentence vector. Its logits have the weight `model.probe_share`.

    With few examples, a network that also has the sparse features overfits to those, and neglects that vector.
    """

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


class DetailHeads(nn.ModuleDict, Head):
    """A linear layer for roles and one for groups, where the labels have them. It reads an entity's tokens."""

    def __init__(self, width: int, labels: Labels) -> None:
        super().__init__({kind: nn.Linear(width, len(choices)) for kind, choices in labels.details.items()})

    @classmethod
    def create(cls, spec: HeadSpec) -> Self | None:
        return cls(spec.architecture.width, spec.labels) if spec.labels.details else None

    def losses(self, encoded: Encoded, targets: Targets) -> dict[str, Tensor]:
        """Each is summed over a sentence's tokens, as the CRF's loss is."""
        losses = {}
        for kind, scores in self.scores(encoded).items():
            total = cross_entropy(scores, targets.details[kind], ignore_index=NO_LABEL, reduction="sum")
            losses[kind] = total / encoded.batch.size
        return losses

    def scores(self, encoded: Encoded) -> dict[str, Tensor]:
        return {kind: layer(encoded.tokens) for kind, layer in self.items()}
