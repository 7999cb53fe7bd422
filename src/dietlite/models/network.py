"""What training and prediction ask of a network, whatever its kind."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from dietlite.labels import DETAILS, Floats, Output
from dietlite.models.architecture import Architecture
from dietlite.models.batching.batch import Batch, Targets
from dietlite.models.crf.layer import Crf


@dataclass(frozen=True)
class Encoded:
    """A batch after the part of the network that all heads share."""

    batch: Batch
    tokens: Tensor  # [tokens, output width], sentence after sentence
    sentences: Tensor  # [sentences, output width]


class Network(nn.Module, ABC):
    """A kind of model. It is made from an architecture, `FeatureSizes` and labels, and is in `MODEL_KINDS`."""

    architecture_type: ClassVar[type[Architecture]]
    reads_sparse_features: ClassVar[bool] = True

    architecture: Architecture
    output_width: int  # of the vectors that `encode` gives
    crf: Crf

    @abstractmethod
    def encode(self, batch: Batch, for_loss: bool = False) -> Encoded:
        """A vector for each token and each sentence. With `for_loss`, it may mask tokens for the mask loss."""

    @abstractmethod
    def losses(self, encoded: Encoded, targets: Targets) -> dict[str, Tensor]:
        """The terms of the loss, by name. A task for which the batch has no label has no term."""

    @abstractmethod
    def scores(self, encoded: Encoded) -> dict[str, Tensor]:
        """Logits by task. `intent` is `[sentences, intents]`; `entity`, `role` and `group` are `[tokens, labels]`."""

    @torch.no_grad()
    def forward(self, batch: Batch) -> Output:
        """Predicts: the intents' probabilities, the likeliest tags, and the scores of roles and groups."""
        encoded = self.encode(batch)
        scores = self.scores(encoded)
        intents = tags = marginals = None
        if "intent" in scores:
            logits = _at_least_float32(scores["intent"])
            intents = _to_numpy(logits.sigmoid() if self.architecture.multi_intent else logits.softmax(dim=1))
        if "entity" in scores:
            tags, marginals = self.crf.predict(scores["entity"], batch.lengths)
        details = {kind: _to_numpy(scores[kind]) for kind in DETAILS if kind in scores}
        return Output(intents, tags, marginals, details, _to_numpy(encoded.sentences))


def _at_least_float32(values: Tensor) -> Tensor:
    return values.to(torch.promote_types(values.dtype, torch.float32))


def _to_numpy(values: Tensor) -> Floats:
    return _at_least_float32(values).cpu().numpy()  # NumPy has no bfloat16
