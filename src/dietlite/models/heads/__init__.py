"""DIET's heads, and what it asks of each. `paper` has the paper's three, and `further` the others."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple, Self

from torch import Tensor, nn

from dietlite.features.sentence import FeatureSizes
from dietlite.labels import Labels
from dietlite.models.architecture import DietArchitecture
from dietlite.models.batching.batch import Targets
from dietlite.models.network import Encoded


class HeadSpec(NamedTuple):
    """All that a head's size can depend on."""

    architecture: DietArchitecture
    sizes: FeatureSizes
    labels: Labels
    input_width: int  # of a token's vector before the transformer


class Emissions(NamedTuple):
    """Tag logits, `[tokens, tags]`, in place of a loss. DIET computes the CRF's loss from them."""

    scores: Tensor


class Head(nn.Module, ABC):
    """An output layer with its loss. A new one needs a line in `FURTHER_HEADS`."""

    share = 1.0  # the weight of its logits, in a weighted mean with those of the heads before it

    @classmethod
    @abstractmethod
    def create(cls, spec: HeadSpec) -> Self | None:
        """The head, or None if it is switched off or has nothing to learn."""

    @abstractmethod
    def losses(self, encoded: Encoded, targets: Targets) -> Mapping[str, Tensor | Emissions]:
        """Its terms of the loss, each under the name that is logged after `loss/`."""

    @abstractmethod
    def scores(self, encoded: Encoded) -> dict[str, Tensor]:
        """Its logits, by task, in the shapes of `Network.scores`."""
