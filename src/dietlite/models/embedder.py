"""Features to vectors, for each token and for the sentence's CLS."""

import torch
from torch import Tensor, nn

from dietlite.models.architecture import Architecture
from dietlite.models.batch import Batch
from dietlite.models.dropout import Dropout

# The spread of normalized pretrained vectors. At 1 they would drown the sparse features.
_DENSE_SCALE = 0.3


class SparseLinear(nn.Module):
    """A fully connected layer over each token's sparse features. Its gradient has only the rows that were used.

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
        scale = self.weight.new_ones(count)
        if self.normalize:  # each token's multi-hot vector to length 1
            scale /= token.bincount(minlength=count).clamp(min=1).to(scale.dtype).sqrt()
        if self.training:
            word_kept = torch.rand(count, device=ids.device) >= self.word_dropout
            kept = ((torch.rand(len(ids), device=ids.device) >= self.dropout) & word_kept[token]).nonzero()[:, 0]
            ids, token, scale = ids[kept], token[kept], scale / (1 - self.dropout)
        offsets = torch.searchsorted(token, torch.arange(count, device=ids.device))
        return nn.functional.embedding_bag(ids, self.weight, offsets, mode="sum", sparse=True) * scale[:, None]


class Embedder(nn.Module):
    """Joins sparse and pretrained features. CLS has the sparse features of all tokens, and the sentence's vector."""

    def __init__(self, sparse_size: int, sparse_width: int, dense_width: int, shape: Architecture) -> None:
        super().__init__()
        self.normalize = shape.normalize_inputs
        self.width = dense_width + (sparse_width if sparse_size else 0)
        self.sparse = None
        if sparse_size:
            self.sparse = SparseLinear(
                sparse_size, sparse_width, shape.sparse_dropout, shape.word_dropout, self.normalize
            )
        self.dropout = Dropout(shape.embedding_dropout)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """`[tokens, width]` and `[sentences, width]`."""
        tokens, cls = batch.word_vectors, batch.sentence_vectors
        if self.normalize and tokens.shape[1]:
            tokens, cls = (nn.functional.layer_norm(part, part.shape[1:]) * _DENSE_SCALE for part in (tokens, cls))
        if self.sparse:
            sparse = self.sparse(batch)
            bag = batch.mean_tokens(sparse, power=0.5) if self.normalize else batch.sum_tokens(sparse)
            tokens, cls = torch.cat([self.dropout(sparse), tokens], dim=1), torch.cat([self.dropout(bag), cls], dim=1)
        return tokens, cls
