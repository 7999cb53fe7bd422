"""Computes a saved network without torch."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dietlite.arithmetic import sigmoid, softmax
from dietlite.features.sentence import FeatureSizes, Sentence
from dietlite.labels import DETAILS, Labels, Output
from dietlite.models.kinds import MODEL_KINDS
from dietlite.runtime.onnx.inputs import SPARSE_TABLES
from dietlite.runtime.onnx.quantization import EmbeddingTable
from dietlite.runtime.onnx.session import Session, checked_graph
from dietlite.runtime.viterbi.decoder import Decoder

if TYPE_CHECKING:
    from dietlite.pipeline.network import Network

TRANSITIONS = "crf.transitions"
_WORDS_KEPT = 2**13


class OnnxRuntime:
    """NumPy computes the sparse layer and the CRF, and onnxruntime all that lies between them.

    The network is too small to divide among threads, so the pipeline gives each thread batches of its own.
    """

    def __init__(self, network: "Network", sizes: FeatureSizes, labels: Labels) -> None:
        weights = network.weights
        self._sizes = sizes
        self._session = Session(checked_graph(network.graph) if network.graph else to_graph(network, sizes), threads=1)
        self._tables = [EmbeddingTable.stored(weights, name) for name in SPARSE_TABLES if name in weights]
        self._embed = _SparseLayer(self._tables, network.architecture.get("normalize_inputs", False))
        self._decode = Decoder(weights[TRANSITIONS], labels.tags) if labels.tags.entities else None
        self._to_probabilities = sigmoid if labels.multi_intent else softmax
        self._check_sizes(labels)
        self.embedding_width: int | None = self._session.outputs.get("embedding", [None])[-1]

    def run(self, sentences: Sequence[Sentence]) -> Output:
        scores = self._session(self._inputs(sentences))
        intents = self._to_probabilities(scores["intent"].astype(float)) if "intent" in scores else None
        embeddings = scores.get("embedding")
        if self._decode is None:
            return Output(intents, None, None, embeddings=embeddings)
        tags, marginals = self._decode(scores["tags"])
        details = {kind: np.concatenate(scores[kind], dtype=float) for kind in DETAILS if kind in scores}
        return Output(intents, tags.ravel(), marginals.ravel(), details, embeddings)

    def _inputs(self, sentences: Sequence[Sentence]) -> dict[str, NDArray[Any]]:
        shape = (len(sentences), len(sentences[0].tokens))
        inputs = {}
        if self._tables:
            inputs["sparse"] = self._embed(sentences).reshape(*shape, -1)
        if self._sizes.hints_size:
            inputs["hints"] = np.zeros((*shape, self._sizes.hints_size), np.float32)
            for hints, sentence in zip(inputs["hints"], sentences, strict=True):
                hints[sentence.hints[:, 0], sentence.hints[:, 1]] = 1
        if self._sizes.dense_width:
            inputs["word_vectors"] = np.stack([sentence.word_vectors for sentence in sentences])
            inputs["sentence_vectors"] = np.stack([sentence.sentence_vector for sentence in sentences])
        return inputs

    def _check_sizes(self, labels: Labels) -> None:
        """Raises `ValueError` if the weights do not fit the manifest's labels and features."""
        expected = {
            "intent": len(labels.intents),
            "tags": len(labels.tags.names) if self._decode else 0,
            "hints": self._sizes.hints_size,
            "word_vectors": self._sizes.dense_width,
            **{kind: len(choices) for kind, choices in labels.details.items()},
        }
        found = {name: shape[-1] for name, shape in (self._session.inputs | self._session.outputs).items()}
        if wrong := [name for name, size in expected.items() if found.get(name, 0) != size]:
            raise ValueError(f"They differ in: {', '.join(wrong)}.")
        table_sizes = {len(table.rows) for table in self._tables} or {0}
        if table_sizes != {self._sizes.sparse_size}:
            raise ValueError("They differ in the sparse features.")


def to_graph(network: "Network", sizes: FeatureSizes, int8: bool = False) -> bytes:
    """Writes the network as a serialized ONNX graph."""
    build = MODEL_KINDS[network.kind].graph_function()
    return build(network.weights, network.architecture, sizes.dense_width, int8)


class _SparseLayer:
    """Sums each word's rows of the tables. That does not depend on the sentence, so recent words' sums are kept."""

    def __init__(self, tables: Sequence[EmbeddingTable], normalize: bool) -> None:
        @lru_cache(_WORDS_KEPT)
        def embed(features: bytes) -> NDArray[np.float32]:
            ids = np.frombuffer(features, np.int64)
            total = np.concatenate([table[ids].sum(axis=0) for table in tables])
            return total / np.float32(max(len(ids), 1) ** 0.5) if normalize else total

        self._embed = embed

    def __call__(self, sentences: Sequence[Sentence]) -> NDArray[np.float32]:
        """The sparse layer's output, `[tokens, width]`."""
        return np.array([self._embed(ids.tobytes()) for sentence in sentences for ids in sentence.sparse])
