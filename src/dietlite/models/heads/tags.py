"""The paper's entity head, which gives the CRF a score for each tag at each token."""

from typing import Self

from torch import Tensor

from dietlite.models.batching.batch import Targets
from dietlite.models.heads.base import Emissions, Head, HeadSpec
from dietlite.models.linear import Linear
from dietlite.models.network import Encoded


class TagHead(Linear, Head):
    """A linear layer over the transformer's vector for each token."""

    @classmethod
    def create(cls, spec: HeadSpec) -> Self | None:
        if not spec.labels.tags.entities:
            return None
        return cls(spec.architecture.width, len(spec.labels.tags.names))

    def losses(self, encoded: Encoded, targets: Targets) -> dict[str, Emissions]:
        return {"entity": Emissions(self(encoded.tokens))}

    def scores(self, encoded: Encoded) -> dict[str, Tensor]:
        return {"entity": self(encoded.tokens)}
