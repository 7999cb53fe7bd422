"""Features to vectors, for each token and for the sentence's CLS."""

import torch
from torch import Tensor, nn

from dietlite.features.featurizer import Featurizer
from dietlite.models.architecture import Architecture
from dietlite.models.batching.batch import Batch
from dietlite.models.dropout import Dropout

# The spread of normalized pretrained vectors. At 1 they would drown the sparse features.
_DENSE_SCALE = 0.3
_HINT_DROPOUT = 0.25


def normalize_dense(vectors: Tensor) -> Tensor:
    return nn.functional.layer_norm(vectors, vectors.shape[1:]) * _DENSE_SCALE


class Table(nn.Module):
    """A row of weights for each feature. With `sparse_gradient`, a gradient has only the rows that were used."""

    weight: nn.Parameter
    sparse_gradient = True


class SparseLinear(Table):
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
        """`[tokens, width]`."""
        ids, token, count = batch.sparse_ids, batch.token_of_entry, len(batch.words)
        scale, kept = self.weight.new_ones(count), None
        if self.normalize:  # each token's multi-hot vector to length 1
            scale /= batch.count_features().clamp(min=1).to(scale.dtype).sqrt()
        if self.training:
            word_kept = torch.rand(count, device=ids.device) >= self.word_dropout
            kept = (torch.rand(len(ids), device=ids.device) >= self.dropout) & word_kept[token]
            scale /= 1 - self.dropout
        return batch.sum_rows(self.weight, ids, token, kept, self.sparse_gradient) * scale[:, None]


class HintTable(Table):
    """Starts at zero, so that a hint which training never sees has no effect.

    Training hides all of a sentence's hints at the rate `dropout`, so that the network also finds what no list has.
    """

    def __init__(self, size: int, width: int, dropout: float) -> None:
        super().__init__()
        self.dropout = dropout
        self.weight = nn.Parameter(torch.zeros(size, width))

    def forward(self, batch: Batch) -> Tensor:
        """`[tokens, width]`."""
        hints = batch.sum_rows(self.weight, batch.hint_ids, batch.token_of_hint, None, self.sparse_gradient)
        if not self.training:
            return hints
        kept = torch.rand(len(batch.lengths), 1, device=hints.device) >= self.dropout
        return hints * kept[batch.sentence_of_token]


class Embedder(nn.Module):
    """Joins sparse and pretrained features. CLS has the sparse features of all tokens, and the sentence's vector."""

    def __init__(self, featurizer: Featurizer, sparse_width: int, shape: Architecture) -> None:
        super().__init__()
        sparse_size, dense_width, hints_size = featurizer.sparse_size, featurizer.dense_width, featurizer.hints_size
        self.normalize = shape.normalize_inputs
        self.width = dense_width + (sparse_width if sparse_size else 0)
        self.sparse = None
        if sparse_size:
            self.sparse = SparseLinear(
                sparse_size, sparse_width, shape.sparse_dropout, shape.word_dropout, self.normalize
            )
        self.hints = HintTable(hints_size, self.width, _HINT_DROPOUT) if hints_size else None
        self.dropout = Dropout(shape.embedding_dropout)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """`[tokens, width]` and `[sentences, width]`."""
        tokens, cls = batch.word_vectors, batch.sentence_vectors
        if self.normalize and tokens.shape[1]:
            tokens, cls = normalize_dense(tokens), normalize_dense(cls)
        if self.sparse:
            sparse = self.sparse(batch)
            bag = batch.mean_tokens(sparse, power=0.5) if self.normalize else batch.sum_tokens(sparse)
            tokens, cls = torch.cat([self.dropout(sparse), tokens], dim=1), torch.cat([self.dropout(bag), cls], dim=1)
        if self.hints:
            hints = self.hints(batch)
            tokens, cls = tokens + hints, cls + batch.mean_tokens(hints, power=0.5)
        return tokens, cls
