"""The heads for entities' roles and groups. They are not in the paper."""

from typing import Self

from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from dietlite.labels import Labels
from dietlite.models.batching.batch import NO_LABEL, Targets
from dietlite.models.heads.base import Head, HeadSpec
from dietlite.models.network import Encoded


class DetailHeads(nn.ModuleDict, Head):
    """A linear layer for roles and one for groups, where the labels have them. Each token of an entity votes."""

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
