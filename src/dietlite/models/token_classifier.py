"""The model of Cattan, Ghannay, Servan and Rosset (2022): a small classifier on each of an encoder's token vectors.

The encoder trains beside it, in `DietModule`. The paper has no intents. That head reads the sentence's vector.
"""

from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from dietlite.features.sentence import FeatureSizes
from dietlite.labels import Labels
from dietlite.models.architecture import Architecture
from dietlite.models.batching.batch import NO_LABEL, Batch, Targets
from dietlite.models.crf.layer import Crf
from dietlite.models.heads.further import DetailHeads
from dietlite.models.losses import multi_intent_loss
from dietlite.models.network import Encoded, Network


class TokenClassifier(Network):
    """Classifies each token, and the sentence, from the pretrained vectors alone."""

    architecture_type = Architecture
    reads_sparse_features = False

    def __init__(self, architecture: Architecture, sizes: FeatureSizes, labels: Labels) -> None:
        super().__init__()
        self.architecture = architecture
        width = self.output_width = sizes.dense_width
        self.intent_head = _classifier(width, len(labels.intents), architecture) if labels.intents else None
        self.tag_head = _classifier(width, len(labels.tags.names), architecture) if labels.tags.entities else None
        self.detail_heads = DetailHeads(width, labels)
        # With transitions that stay at zero, it only keeps an I from following anything but its own B or I.
        self.crf = Crf(labels.tags, constrained_loss=False).requires_grad_(False)

    def encode(self, batch: Batch, for_loss: bool = False) -> Encoded:
        return Encoded(batch, batch.word_vectors, batch.sentence_vectors)

    def losses(self, encoded: Encoded, targets: Targets) -> dict[str, Tensor]:
        losses = self.detail_heads.losses(encoded, targets)
        if self.intent_head and targets.intent_sets is not None:
            losses["intent"] = multi_intent_loss(self._intent_scores(encoded), targets.intent_sets)
        elif self.intent_head and (targets.intents != NO_LABEL).any():
            losses["intent"] = cross_entropy(self._intent_scores(encoded), targets.intents, ignore_index=NO_LABEL)
        if self.tag_head:
            losses["entity"] = cross_entropy(self.tag_head(encoded.tokens), targets.tags)
        return losses

    def scores(self, encoded: Encoded) -> dict[str, Tensor]:
        scores = self.detail_heads.scores(encoded)
        if self.intent_head:
            scores["intent"] = self._intent_scores(encoded)
        if self.tag_head:
            scores["entity"] = self.tag_head(encoded.tokens)
        return scores

    def _intent_scores(self, encoded: Encoded) -> Tensor:
        assert self.intent_head
        if self.architecture.multi_intent:
            return encoded.batch.max_tokens(self.intent_head(encoded.tokens))
        return self.intent_head(encoded.sentences)


def _classifier(input_width: int, classes: int, architecture: Architecture) -> nn.Sequential:
    """Two hidden layers. They start at He's scale, which keeps the encoder's signal at its size."""
    width = architecture.width
    first = nn.Linear(input_width, width)
    second = nn.Linear(width, width)
    layers: list[nn.Module] = []
    for hidden in (first, second):
        nn.init.kaiming_normal_(hidden.weight)
        layers += [hidden, nn.ReLU(), nn.Dropout(architecture.dropout)]
    return nn.Sequential(*layers, nn.Linear(width, classes))
