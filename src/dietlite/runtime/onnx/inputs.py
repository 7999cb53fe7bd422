"""A graph's inputs, and `models/embedder.py` over them.

The tokens' vectors are `[batch, length, width]`, and a sentence's own vector is `[batch, 1, width]`.
"""

from collections.abc import Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from dietlite.models.constants import BAG_POWER, DENSE_NORM_EPSILON, DENSE_SCALE
from dietlite.runtime.onnx.builder import GraphBuilder, Value, concatenate

# These stay outside the graph. The input `sparse` has each token's vectors from them, side by side.
SPARSE_TABLES = ("embedder.sparse.weight", "shallow.embedder.sparse.weight")
TOKEN_AXES = ("batch", "length")


class Inputs:
    """Declares an input for each kind of feature that the weights use."""

    def __init__(self, graph: GraphBuilder, dense_width: int, normalize: bool, sparse_relu: bool = False) -> None:
        self._graph = graph
        self._dense_width = dense_width
        self._normalize = normalize
        self._sparse_relu = sparse_relu

        self._sparse_columns: dict[str, tuple[int, int]] = {}
        columns = 0
        for name in SPARSE_TABLES:
            if name in graph.weights:
                self._sparse_columns[name] = (columns, columns + graph.weights[name].shape[1])
                columns += graph.weights[name].shape[1]
        self._sparse = graph.input("sparse", [*TOKEN_AXES, columns]) if columns else None

        self._hints = None
        if "embedder.hints.weight" in graph.weights:
            self._hints = graph.input("hints", [*TOKEN_AXES, len(graph.weights["embedder.hints.weight"])])

        if dense_width:
            self.word_vectors = graph.input("word_vectors", [*TOKEN_AXES, dense_width])
            self.sentence_vector = graph.input("sentence_vectors", ["batch", dense_width])("Unsqueeze", [1])

    @cached_property
    def length(self) -> Value:
        """How many tokens each sentence has."""
        return (self._sparse or self.word_vectors).length(1)

    @cached_property
    def normalized_sentence_vector(self) -> Value:
        """The pretrained sentence vector after `normalize_dense`."""
        return self._normalize_dense(self.sentence_vector)

    @cached_property
    def normalized_word_vectors(self) -> Value:
        """The tokens' pretrained vectors after `normalize_dense`."""
        return self._normalize_dense(self.word_vectors)

    def embed(self, embedder: str) -> tuple[Value, Value]:
        """The vectors of the tokens and of CLS, from the `Embedder` whose weights have this name."""
        token_parts = []
        cls_parts = []
        if self._sparse:
            sparse = self._sparse.cut(2, *self._sparse_columns[f"{embedder}.sparse.weight"])
            bag = self.mean_tokens(sparse, BAG_POWER if self._normalize else 0)
            token_parts.append(sparse("Relu") if self._sparse_relu else sparse)
            cls_parts.append(bag("Relu") if self._sparse_relu else bag)
        if self._dense_width:
            token_parts.append(self.normalized_word_vectors if self._normalize else self.word_vectors)
            cls_parts.append(self.normalized_sentence_vector if self._normalize else self.sentence_vector)
        tokens = concatenate(token_parts, 2)
        cls = concatenate(cls_parts, 2)
        if self._hints:
            hints = self._hints @ self._graph.weights[f"{embedder}.hints.weight"]
            tokens += hints
            cls += self.mean_tokens(hints, BAG_POWER)
        return tokens, cls

    def mean_tokens(self, tokens: Value, power: float = 1) -> Value:
        """The sum of the tokens' vectors, divided by their count to this power."""
        # As a product, since the order in which ReduceSum adds depends on the batch.
        share = self.length.as_float()("Pow", float(-power))
        shares = share("Expand", self.length("Unsqueeze", [0]))
        return shares("Unsqueeze", [0]) @ tokens

    def _normalize_dense(self, vectors: Value) -> Value:
        return vectors("LayerNormalization", np.full(self._dense_width, DENSE_SCALE), epsilon=DENSE_NORM_EPSILON)


class Encoded(NamedTuple):
    """What a head's graph can read."""

    graph: GraphBuilder
    architecture: SimpleNamespace
    inputs: Inputs
    tokens: Value
    sentence: Value


def neighbours(tokens: Value, offsets: Sequence[int]) -> Value:
    """For each token, the vectors at these offsets side by side, with zeros past the sentence."""
    reach = max(offsets)
    padded = tokens("Pad", [0, reach, 0, 0, reach, 0])
    shifted = [padded.cut(1, reach + offset, offset - reach or None) for offset in offsets]
    return concatenate(shifted, 2)
