"""DIET, as in figure 1 of Bunk, Varshneya, Vlasov and Nichol (2020).

    features -> embedder -> (mask) -> transformer -> CLS    -> intent head -> similarity to each intent
                                                  -> tokens -> tag head    -> CRF
                                                  -> masked -> mask head

The heads in `FURTHER_HEADS` are not in the paper. `model=diet` and `model=diet_paper` differ only in their settings.
"""

import torch
from torch import Tensor

from dietlite.features.sentence import FeatureSizes
from dietlite.labels import Labels
from dietlite.models.architecture import DietArchitecture
from dietlite.models.batching.batch import Batch, Targets
from dietlite.models.batching.padded import PaddedBatch
from dietlite.models.crf.layer import Crf, PytorchCrf
from dietlite.models.embedder import Embedder
from dietlite.models.heads import Emissions, Head, HeadSpec
from dietlite.models.heads.paper import IntentHead, MaskedEncoded, MaskHead, TagHead
from dietlite.models.kinds import FURTHER_HEADS
from dietlite.models.network import Encoded, Network
from dietlite.models.transformer import Transformer


class Diet(Network):
    """The Dual Intent and Entity Transformer. A head exists only if `labels` has something for it to predict."""

    architecture_type = DietArchitecture
    architecture: DietArchitecture

    def __init__(self, architecture: DietArchitecture, sizes: FeatureSizes, labels: Labels) -> None:
        super().__init__()
        self.architecture = architecture
        self.output_width = architecture.width

        sparse_width = architecture.sparse_width
        if architecture.sparse_matches_dense and sizes.dense_width:
            sparse_width = sizes.dense_width
        self.embedder = Embedder(sizes, sparse_width, architecture)
        self.encoder = Transformer(self.embedder.width, architecture)  # saved weights know it by this name

        spec = HeadSpec(architecture, sizes, labels, self.embedder.width)
        self.intent_head = IntentHead.create(spec)
        self.tag_head = TagHead.create(spec)
        crf_class = PytorchCrf if architecture.crf == "pytorch-crf" else Crf
        self.crf = crf_class(labels.tags, architecture.constrained_loss)
        self.mask_head = MaskHead.create(spec)
        for name, implementation in FURTHER_HEADS.items():
            setattr(self, name, implementation.module_class().create(spec))

    @property
    def heads(self) -> list[Head]:
        """The heads that this model has, in the order in which their logits are averaged."""
        return [module for module in self.children() if isinstance(module, Head)]

    def encode(self, batch: Batch, for_loss: bool = False) -> Encoded:
        inputs, cls = self.embedder(batch)
        if not (for_loss and self.mask_head):
            return Encoded(batch, *self._contextualize(inputs, cls, batch))
        corrupted, masked = self.mask_head.corrupt(inputs, batch)
        tokens, sentences = self._contextualize(corrupted, cls, batch)
        return MaskedEncoded(batch, tokens, sentences, inputs, masked)

    def losses(self, encoded: Encoded, targets: Targets) -> dict[str, Tensor]:
        """The terms of the paper's equation 4, and those of the further heads."""
        losses: dict[str, Tensor] = {}
        emissions: dict[str, Tensor] = {}
        for head in self.heads:
            for name, term in head.losses(encoded, targets).items():
                if isinstance(term, Emissions):
                    emissions[name] = term.scores
                else:
                    losses[name] = term
        if emissions:
            losses |= self._crf_losses(emissions, targets.tags, encoded.batch)
        return losses

    def scores(self, encoded: Encoded) -> dict[str, Tensor]:
        """The logits of each task. Where several heads have the task, they are a weighted mean, by `Head.share`."""
        scores: dict[str, Tensor] = {}
        for head in self.heads:
            for task, vote in head.scores(encoded).items():
                scores[task] = scores[task].lerp(vote, head.share) if task in scores else vote
        return scores

    def _contextualize(self, inputs: Tensor, cls: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """Applies the transformer. Returns `[tokens, width]` and `[sentences, width]`."""
        tokens, sentences = self.encoder(inputs, cls, batch)
        if self.architecture.pool_tokens:
            sentences = sentences + batch.mean_tokens(tokens)
        return tokens, sentences

    def _crf_losses(self, emissions: dict[str, Tensor], tags: Tensor, batch: Batch) -> dict[str, Tensor]:
        if isinstance(batch, PaddedBatch):
            return {name: self.crf.padded_loss(scores, tags, batch.is_token) for name, scores in emissions.items()}
        # One pass over all heads' sentences takes fewer steps than a pass for each head.
        count = len(emissions)
        of_sentences = self.crf.losses(torch.cat([*emissions.values()]), tags.repeat(count), batch.lengths * count)
        of_heads = of_sentences.view(count, -1).mean(dim=1)
        return dict(zip(emissions, of_heads, strict=True))
