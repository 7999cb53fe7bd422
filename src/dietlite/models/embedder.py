"""Features to vectors, for each token and for the sentence's CLS."""

import torch
from torch import Tensor, nn

from dietlite.features.sentence import FeatureSizes
from dietlite.models.architecture import DietArchitecture
from dietlite.models.batching.batch import Batch
from dietlite.models.constants import BAG_POWER, DENSE_NORM_EPSILON, DENSE_SCALE
from dietlite.models.layers import Dropout

_HINT_DROPOUT = 0.25


def normalize_dense(vectors: Tensor) -> Tensor:
    """Brings pretrained vectors to one scale, whichever encoder made them."""
    return nn.functional.layer_norm(vectors, vectors.shape[1:], eps=DENSE_NORM_EPSILON) * DENSE_SCALE


class EmbeddingTable(nn.Module):
    """A row of weights for each feature. With `sparse_gradient`, a gradient has only the rows that were used."""

    weight: nn.Parameter
    sparse_gradient = True


class SparseLinear(EmbeddingTable):
    """A fully connected layer over each token's sparse features.

    Training drops single features at the rate `dropout`, and all of a token's at `word_dropout`.
    """

    def __init__(self, size: int, width: int, dropout: float, word_dropout: float, normalize: bool) -> None:
        super().__init__()
        self.dropout = dropout
        self.word_dropout = word_dropout
        self.normalize = normalize
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(size, width)))

    def forward(self, batch: Batch) -> Tensor:
        """Sums the weights of each token's features: `[tokens, width]`."""
        ids = batch.sparse_ids
        token_count = len(batch.words)
        scale = self.weight.new_ones(token_count)
        if self.normalize:  # each token's multi-hot vector to length 1
            scale /= batch.count_features().clamp(min=1).to(scale.dtype).sqrt()
        is_kept = None
        if self.training:
            is_word_kept = torch.rand([token_count], device=ids.device) >= self.word_dropout
            is_feature_kept = torch.rand(ids.shape, device=ids.device) >= self.dropout
            is_kept = is_feature_kept & is_word_kept[batch.token_of_entry]
            scale /= 1 - self.dropout
        sums = batch.sum_embeddings(self.weight, ids, batch.token_of_entry, is_kept, self.sparse_gradient)
        return sums * scale[:, None]


class HintTable(EmbeddingTable):
    """Embeds hints, such as a word's shape. It starts at zero, so that a hint which training never sees has no effect.

    Training hides all of a sentence's hints at the rate `dropout`, so that the network also finds what no list has.
    """

    def __init__(self, size: int, width: int, dropout: float) -> None:
        super().__init__()
        self.dropout = dropout
        self.weight = nn.Parameter(torch.zeros(size, width))

    def forward(self, batch: Batch) -> Tensor:
        """Sums the embeddings of each token's hints: `[tokens, width]`."""
        hints = batch.sum_embeddings(self.weight, batch.hint_ids, batch.token_of_hint, None, self.sparse_gradient)
        if not self.training:
            return hints
        is_kept = torch.rand([len(batch.lengths), 1], device=hints.device) >= self.dropout
        return hints * is_kept[batch.sentence_of_token]


class Embedder(nn.Module):
    """Joins sparse and pretrained features. CLS has the sparse features of all tokens, and the sentence's vector."""

    def __init__(self, sizes: FeatureSizes, sparse_width: int, architecture: DietArchitecture) -> None:
        super().__init__()
        self.normalize = architecture.normalize_inputs
        self.width = sizes.dense_width
        self.sparse = None
        if sizes.sparse_size:
            self.width += sparse_width
            self.sparse = SparseLinear(
                sizes.sparse_size,
                sparse_width,
                architecture.sparse_dropout,
                architecture.word_dropout,
                self.normalize,
            )
        self.hints = HintTable(sizes.hints_size, self.width, _HINT_DROPOUT) if sizes.hints_size else None
        self.activation = nn.ReLU() if architecture.sparse_relu else nn.Identity()
        self.dropout = Dropout(architecture.embedding_dropout)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Embeds the tokens, `[tokens, width]`, and each sentence's CLS, `[sentences, width]`."""
        tokens = batch.word_vectors
        cls = batch.sentence_vectors
        if self.normalize and tokens.shape[1]:
            tokens = normalize_dense(tokens)
            cls = normalize_dense(cls)
        if self.sparse:
            sparse = self.sparse(batch)
            bag = batch.mean_tokens(sparse, BAG_POWER) if self.normalize else batch.sum_tokens(sparse)
            tokens = torch.cat([self.dropout(self.activation(sparse)), tokens], dim=1)
            cls = torch.cat([self.dropout(self.activation(bag)), cls], dim=1)
        if self.hints:
            hints = self.hints(batch)
            tokens = tokens + hints
            cls = cls + batch.mean_tokens(hints, BAG_POWER)
        return tokens, cls
