"""The paper's mask head, which has the transformer recognise tokens that were hidden from it."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from dietlite.models.architecture import DietArchitecture
from dietlite.models.batching.batch import Batch, Selection, Targets
from dietlite.models.heads.base import Head, HeadSpec
from dietlite.models.linear import Linear
from dietlite.models.losses import Unpadded, dot_product_loss, two_sided_loss
from dietlite.models.network import Encoded


@dataclass(frozen=True)
class MaskedEncoded(Encoded):
    """A batch that was encoded with some of its tokens hidden."""

    inputs: Tensor  # [tokens, input width], before any was hidden
    chosen: Selection  # the tokens to recognise


class MaskHead(Head):
    """Only adds a loss, and has no vote."""

    CHOSEN = 0.15  # of the tokens
    MASKED = 0.7  # of the chosen ones, these become the mask vector
    SWAPPED = 0.1  # and these a random token; the rest stay as they are

    def __init__(self, input_width: int, architecture: DietArchitecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.mask = nn.Parameter(torch.zeros(input_width))
        self.embed_output = Linear(architecture.width, architecture.label_width)
        self.embed_input = Linear(input_width, architecture.label_width)

    @classmethod
    def create(cls, spec: HeadSpec) -> Self | None:
        return cls(spec.input_width, spec.architecture) if spec.architecture.mask_loss else None

    def corrupt(self, inputs: Tensor, batch: Batch) -> tuple[Tensor, Selection]:
        """Hides some tokens of `[tokens, input width]`. Returns the same shape, and the tokens that were chosen."""
        choice, treatment = torch.rand((2, len(inputs), 1), device=inputs.device)
        choice = batch.fill_padding(choice, fill=1)
        is_chosen = choice <= choice.min().clamp(min=self.CHOSEN)  # at least one, so that the loss has a value
        random_tokens = inputs.index_select(0, batch.draw_tokens())
        corrupted = torch.where(is_chosen & (treatment < self.MASKED + self.SWAPPED), random_tokens, inputs)
        corrupted = torch.where(is_chosen & (treatment < self.MASKED), self.mask, corrupted)
        return corrupted, batch.select(is_chosen[:, 0], most=len(inputs) // 4)

    def losses(self, encoded: Encoded, targets: Targets) -> dict[str, Tensor]:
        """Each chosen token is to be told from the other chosen words."""
        if not isinstance(encoded, MaskedEncoded):
            return {}
        chosen = encoded.chosen
        outputs = self.embed_output(chosen.of(encoded.tokens))
        inputs = self.embed_input(chosen.of(encoded.inputs))
        words = chosen.of(encoded.batch.words)
        own = torch.arange(len(words), device=words.device)
        unpadded = Unpadded(chosen.unpadded, chosen.unpadded)
        negatives = self.architecture.negatives
        if self.architecture.two_sided_loss:
            return {"mask": two_sided_loss(outputs, inputs, own, negatives, words, unpadded)}
        return {"mask": dot_product_loss(outputs @ inputs.T, own, negatives, classes=words, unpadded=unpadded)}

    def scores(self, encoded: Encoded) -> dict[str, Tensor]:
        return {}
