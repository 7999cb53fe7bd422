"""The heads for intents and masked tokens, which compare by dot product, and those for roles and groups."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from dietlite.labels import Floats, Labels
from dietlite.models.architecture import Architecture
from dietlite.models.batching.batch import NO_LABEL, Batch, Chosen, Targets
from dietlite.models.embedder import normalize_dense
from dietlite.models.losses import Real, dot_product_loss, two_sided_loss


class IntentScorer(nn.Module):
    """Embeds sentences and intents in one space, and compares them by dot product."""

    embed: Callable[[Tensor], Tensor]
    labels: nn.Parameter

    def forward(self, sentences: Tensor) -> Tensor:
        """`[sentences, width]` to `[sentences, intents]`."""
        return self.embed(sentences) @ self.labels.T

    def loss(self, sentences: Tensor, intents: Tensor, labelled: Chosen, shape: Architecture) -> Tensor:
        sentences, intents, real = labelled.of(sentences), labelled.of(intents).clamp(min=0), Real(labelled.real)
        if shape.two_sided_loss:
            kinds = torch.arange(len(self.labels), device=intents.device)
            return two_sided_loss(self.embed(sentences), self.labels, intents, shape.negatives, kinds, real)
        return dot_product_loss(self(sentences), intents, shape.negatives, shape.label_smoothing, real=real)


class IntentHead(IntentScorer):
    """The paper's, whose space is learnt."""

    def __init__(self, width: int, label_width: int, intents: int) -> None:
        super().__init__()
        self.embed = nn.Linear(width, label_width)
        self.labels = nn.Parameter(nn.init.xavier_uniform_(torch.empty(intents, label_width)))


class Probe(IntentScorer):
    """Logistic regression on the pretrained sentence vector.

    With few examples, a network that also has the sparse features learns those by heart, and neglects this vector.
    """

    def __init__(self, width: int, intents: int) -> None:
        super().__init__()
        self.embed = normalize_dense
        self.labels = nn.Parameter(torch.zeros(intents, width))


class MaskHead(nn.Module):
    """Hides some of the input tokens, and recognises them from the transformer's output."""

    CHOSEN = 0.15
    MASKED, SWAPPED = 0.7, 0.1  # of the chosen; the rest stay as they are

    def __init__(self, input_width: int, width: int, label_width: int) -> None:
        super().__init__()
        self.mask = nn.Parameter(torch.zeros(input_width))
        self.embed_output = nn.Linear(width, label_width)
        self.embed_input = nn.Linear(input_width, label_width)

    def corrupt(self, inputs: Tensor, batch: Batch) -> tuple[Tensor, Chosen]:
        """`[tokens, input width]` to the same shape, and the chosen tokens."""
        choice, fate = torch.rand(2, len(inputs), 1, device=inputs.device)
        choice = batch.without_padding(choice, fill=1)
        chosen = choice <= choice.min().clamp(min=self.CHOSEN)  # at least one, so that the loss has a value
        random_tokens = inputs.index_select(0, batch.draw_tokens())
        corrupted = torch.where(chosen & (fate < self.MASKED + self.SWAPPED), random_tokens, inputs)
        corrupted = torch.where(chosen & (fate < self.MASKED), self.mask, corrupted)
        return corrupted, batch.choose(chosen[:, 0], most=len(inputs) // 4)

    def loss(self, outputs: Tensor, inputs: Tensor, words: Tensor, chosen: Chosen, shape: Architecture) -> Tensor:
        """Each tensor has a row for each token. A chosen token's negatives are the other chosen words."""
        outputs, inputs = self.embed_output(chosen.of(outputs)), self.embed_input(chosen.of(inputs))
        words, real = chosen.of(words), Real(chosen.real, chosen.real)
        targets = torch.arange(len(words), device=words.device)
        if shape.two_sided_loss:
            return two_sided_loss(outputs, inputs, targets, shape.negatives, words, real)
        return dot_product_loss(outputs @ inputs.T, targets, shape.negatives, kinds=words, real=real)


class DetailHeads(nn.ModuleDict):
    """Each token of an entity votes for its role and its group."""

    def __init__(self, width: int, labels: Labels) -> None:
        super().__init__({kind: nn.Linear(width, len(choices)) for kind, choices in labels.details.items()})

    def losses(self, tokens: Tensor, batch: Batch, targets: Targets) -> dict[str, Tensor]:
        """Summed over a sentence, as the CRF's is."""
        return {
            kind: cross_entropy(head(tokens), targets.details[kind], ignore_index=NO_LABEL, reduction="sum")
            / batch.size
            for kind, head in self.items()
        }

    def scores(self, tokens: Tensor) -> dict[str, Floats]:
        return {kind: head(tokens).cpu().numpy() for kind, head in self.items()}
