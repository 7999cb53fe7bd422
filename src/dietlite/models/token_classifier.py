"""The model of Cattan, Ghannay, Servan and Rosset (2022): a small classifier on each of an encoder's token vectors.

The encoder trains beside it, in `DietModule`. The paper has no intents; that head reads the sentence's vector.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from dietlite.features.featurizer import Featurizer
from dietlite.labels import Labels, Output
from dietlite.models.architecture import ClassifierArchitecture
from dietlite.models.batching.batch import NO_LABEL, Batch, Targets
from dietlite.models.crf.layer import Crf
from dietlite.models.heads import DetailHeads


class TokenClassifier(nn.Module):
    def __init__(self, shape: ClassifierArchitecture, featurizer: Featurizer, labels: Labels) -> None:
        super().__init__()
        self.shape = shape
        width = featurizer.dense_width
        self.intent_head = _head(width, len(labels.intents), shape) if labels.intents else None
        self.tag_head = _head(width, len(labels.tags.names), shape) if labels.tags.entities else None
        self.detail_heads = DetailHeads(width, labels)
        # With transitions that stay at zero, it only keeps an I from following anything but its own B or I.
        self.crf = Crf(labels.tags, constrained_loss=False).requires_grad_(False)

    def losses(self, batch: Batch, targets: Targets) -> dict[str, Tensor]:
        losses = self.detail_heads.losses(batch.word_vectors, batch, targets)
        if self.intent_head and (targets.intents != NO_LABEL).any():
            scores = self.intent_head(batch.sentence_vectors)
            losses["intent"] = cross_entropy(scores, targets.intents, ignore_index=NO_LABEL)
        if self.tag_head:
            losses["entity"] = cross_entropy(self.tag_head(batch.word_vectors), targets.tags)
        return losses

    @torch.no_grad()
    def forward(self, batch: Batch) -> Output:
        intents = self.intent_head(batch.sentence_vectors).softmax(dim=1).cpu().numpy() if self.intent_head else None
        if not self.tag_head:
            return Output(intents, None, None)
        tags, marginals = self.crf.predict(self.tag_head(batch.word_vectors), batch.lengths)
        return Output(intents, tags, marginals, self.detail_heads.scores(batch.word_vectors))


def _head(width: int, labels: int, shape: ClassifierArchitecture) -> nn.Sequential:
    """Two hidden layers. They start at He's scale, which keeps the encoder's signal at its size."""
    hidden = [nn.Linear(width, shape.width), nn.Linear(shape.width, shape.width)]
    for layer in hidden:
        nn.init.kaiming_normal_(layer.weight)
    layers = [part for layer in hidden for part in (layer, nn.ReLU(), nn.Dropout(shape.dropout))]
    return nn.Sequential(*layers, nn.Linear(shape.width, labels))
