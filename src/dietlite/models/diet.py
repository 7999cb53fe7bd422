"""DIET, as in figure 1 of Bunk, Varshneya, Vlasov and Nichol (2020).

    features -> embedder -> (mask) -> encoder -> CLS    -> intent head -> similarity to each intent
                                              -> tokens -> tag head    -> CRF
                                                        -> role and group heads
                                              -> masked -> mask head

`Shallow` and `Probe` are not in the paper. They read the features themselves, and have a share of the vote.
`diet` and `diet_paper` differ only in their `Architecture`.
"""

import torch
from torch import Tensor, nn

from dietlite.features.featurizer import Featurizer
from dietlite.labels import Labels, Output
from dietlite.models.architecture import Architecture
from dietlite.models.batching.batch import NO_LABEL, Batch, Targets
from dietlite.models.batching.padded import PaddedBatch
from dietlite.models.crf.layer import Crf, PytorchCrf
from dietlite.models.embedder import Embedder
from dietlite.models.heads import DetailHeads, IntentHead, MaskHead, Probe
from dietlite.models.shallow import Shallow
from dietlite.models.transformer import Transformer

_SHALLOW_SHARE = 1 / 3  # of a prediction's scores


class Diet(nn.Module):
    """A head exists only if `labels` has something for it to predict."""

    def __init__(self, shape: Architecture, featurizer: Featurizer, labels: Labels) -> None:
        super().__init__()
        self.shape = shape
        intents, tags = len(labels.intents), len(labels.tags.names) if labels.tags.entities else 0
        dense_width = featurizer.dense_width
        sparse_width = dense_width if dense_width and shape.sparse_matches_dense else shape.sparse_width

        self.embedder = Embedder(featurizer, sparse_width, shape)
        self.encoder = Transformer(self.embedder.width, shape)
        self.intent_head = IntentHead(shape.width, shape.label_width, intents) if intents else None
        self.tag_head = nn.Linear(shape.width, tags) if tags else None
        self.crf = (PytorchCrf if shape.crf == "pytorch-crf" else Crf)(labels.tags, shape.constrained_loss)
        self.mask_head = self.shallow = self.probe = None
        if shape.mask_loss:
            self.mask_head = MaskHead(self.embedder.width, shape.width, shape.label_width)
        if shape.shallow_width:
            self.shallow = Shallow(Embedder(featurizer, shape.shallow_width, shape), shape.width, intents, tags)
        if shape.probe_share and dense_width and intents:
            self.probe = Probe(dense_width, intents)
        self.detail_heads = DetailHeads(shape.width, labels)

    def losses(self, batch: Batch, targets: Targets) -> dict[str, Tensor]:
        """The terms of equation 4 by name, and those of the parts that the paper lacks."""
        inputs, cls = self.embedder(batch)
        corrupted, chosen = self.mask_head.corrupt(inputs, batch) if self.mask_head else (inputs, None)
        tokens, sentences = self._encode(corrupted, cls, batch)
        intent_heads = {"intent": (self.intent_head, sentences), "probe_intent": (self.probe, batch.sentence_vectors)}
        tag_heads: dict[str, tuple[nn.Module | None, Tensor]] = {"entity": (self.tag_head, tokens)}
        if self.shallow:
            windows, bags = self.shallow(batch)
            intent_heads["shallow_intent"] = (self.shallow.intent_head, bags)
            tag_heads["shallow_entity"] = (self.shallow.tag_head, windows)

        labelled = batch.choose(targets.intents != NO_LABEL, most=len(sentences))
        losses = {
            name: head.loss(read, targets.intents, labelled, self.shape)
            for name, (head, read) in intent_heads.items()
            if head and len(labelled.rows)
        }
        if self.tag_head:
            emissions = {name: head(read) for name, (head, read) in tag_heads.items() if head}
            losses |= self._crf_losses(emissions, targets.tags, batch)
        if self.mask_head and chosen:
            losses["mask"] = self.mask_head.loss(tokens, inputs, batch.words, chosen, self.shape)
        return losses | self.detail_heads.losses(tokens, batch, targets)

    @torch.no_grad()
    def forward(self, batch: Batch) -> Output:
        inputs, cls = self.embedder(batch)
        tokens, sentences = self._encode(inputs, cls, batch)
        scores = _scores(self, tokens, sentences)
        if self.shallow:
            second = _scores(self.shallow, *self.shallow(batch))
            scores = {task: scores[task].lerp(second[task], _SHALLOW_SHARE) for task in scores}
        if self.probe:
            scores["intent"] = scores["intent"].lerp(self.probe(batch.sentence_vectors), self.shape.probe_share)

        intents = scores["intent"].softmax(dim=1).cpu().numpy() if "intent" in scores else None
        if "entity" not in scores:
            return Output(intents, None, None)
        tags, marginals = self.crf.predict(scores["entity"], batch.lengths)
        return Output(intents, tags, marginals, self.detail_heads.scores(tokens))

    def _encode(self, inputs: Tensor, cls: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """`[tokens, width]` and `[sentences, width]`."""
        tokens, cls = self.encoder(inputs, cls, batch)
        return tokens, cls + batch.mean_tokens(tokens) if self.shape.pool_tokens else cls

    def _crf_losses(self, emissions: dict[str, Tensor], tags: Tensor, batch: Batch) -> dict[str, Tensor]:
        if isinstance(batch, PaddedBatch):
            return {name: self.crf.padded_loss(one, tags, batch.is_token) for name, one in emissions.items()}
        count = len(emissions)  # one pass for all takes fewer steps than one for each
        losses = self.crf.losses(torch.cat([*emissions.values()]), tags.repeat(count), batch.lengths * count)
        return dict(zip(emissions, losses.view(count, -1).mean(dim=1), strict=True))


def _scores(heads: Diet | Shallow, tokens: Tensor, sentences: Tensor) -> dict[str, Tensor]:
    """`intent` is `[sentences, intents]`, and `entity` is `[tokens, tags]`."""
    scores = {}
    if heads.intent_head:
        scores["intent"] = heads.intent_head(sentences)
    if heads.tag_head:
        scores["entity"] = heads.tag_head(tokens)
    return scores
