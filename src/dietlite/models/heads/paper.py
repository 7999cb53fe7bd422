"""The paper's three heads: for the intent, for entity tags, and for masked tokens."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor, nn

from dietlite.models.architecture import DietArchitecture
from dietlite.models.batching.batch import NO_LABEL, Batch, Selection, Targets
from dietlite.models.heads import Emissions, Head, HeadSpec
from dietlite.models.layers import Linear, linear
from dietlite.models.losses import Unpadded, dot_product_loss, multi_intent_loss, two_sided_loss
from dietlite.models.network import Encoded

_FIRST_BIAS = -3.0  # of an intent's score, as most intents do not apply to a given text


class IntentSimilarity(nn.Module):
    """Embeds sentences with `embed`, and compares them with a learnt vector for each intent.

    With `multi_intent`, it compares each token instead: an intent's logit is the maximum over the tokens.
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
        """The logits, `[sentences, intents]`."""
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
    """Scores each intent by its dot product with the transformer's vector for the sentence."""

    @classmethod
    def create(cls, spec: HeadSpec) -> Self | None:
        if not spec.labels.intents:
            return None
        return cls.learnt(spec.architecture.width, spec.architecture.label_width, spec)

    def losses(self, encoded: Encoded, targets: Targets) -> dict[str, Tensor]:
        return self.named_loss("intent", encoded, targets)

    def scores(self, encoded: Encoded) -> dict[str, Tensor]:
        return {"intent": self(encoded)}


class TagHead(Linear, Head):
    """A linear layer from the transformer's vector for each token to the CRF's emissions."""

    @classmethod
    def create(cls, spec: HeadSpec) -> Self | None:
        if not spec.labels.tags.entities:
            return None
        return cls(spec.architecture.width, len(spec.labels.tags.names))

    def losses(self, encoded: Encoded, targets: Targets) -> dict[str, Emissions]:
        return {"entity": Emissions(self(encoded.tokens))}

    def scores(self, encoded: Encoded) -> dict[str, Tensor]:
        return {"entity": self(encoded.tokens)}


@dataclass(frozen=True)
class MaskedEncoded(Encoded):
    """A batch that was encoded with some of its tokens hidden."""

    inputs: Tensor  # [tokens, input width], before any was hidden
    chosen: Selection  # the tokens to recognise


class MaskHead(Head):
    """Masked language modelling: an auxiliary loss for recognising hidden tokens. It predicts nothing."""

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
        """A contrastive loss between each chosen token's output and input. Other chosen words are the negatives."""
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
