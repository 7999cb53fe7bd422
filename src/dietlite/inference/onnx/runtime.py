"""What computes a saved network."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from dietlite.errors import ModelError
from dietlite.features.featurizer import Sentence
from dietlite.inference.decoding import softmax
from dietlite.inference.onnx.diet import SPARSE_TABLES, build_diet
from dietlite.inference.onnx.quantization import Table
from dietlite.inference.onnx.session import Session, vetted
from dietlite.inference.onnx.token_classifier import build_token_classifier
from dietlite.inference.saved import SavedModel
from dietlite.labels import Output
from dietlite.viterbi.decoder import Decoder

TRANSITIONS = "crf.transitions"
# A model picks from this table; it cannot name code of its own.
_GRAPHS = {"diet": build_diet, "token_classifier": build_token_classifier}
_WORDS_KEPT = 2**13


class Runtime(Protocol):
    def run(self, sentences: Sequence[Sentence]) -> Output:
        """The sentences have the same count of tokens, and at least one."""


def load_runtime(model: SavedModel) -> Runtime:
    if model.kind not in list(_GRAPHS):
        raise ModelError(f"This release cannot run a model of kind {model.kind!r}. Upgrade dietlite.")
    try:
        return OnnxRuntime(model)
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        raise ModelError(f"The model is damaged: its manifest does not describe its weights. {error}") from error


class OnnxRuntime:
    """The sparse layer and the CRF are NumPy's work, and all between them is onnxruntime's.

    The network is too small to divide among threads, so `Model` gives each thread batches of its own.
    """

    def __init__(self, model: SavedModel) -> None:
        weights, labels, self._featurizer = model.weights, model.labels, model.featurizer
        self._session = Session(vetted(model.graph) if model.graph else to_graph(model), threads=1)
        self._tables = [Table.stored(weights, name) for name in SPARSE_TABLES if name in weights]
        self._decode = Decoder(weights[TRANSITIONS], labels.tags) if labels.tags.entities else None
        self._embed = _SparseLayer(self._tables, bool(self._tables) and model.architecture["normalize_inputs"])

        widths = {"intent": len(labels.intents), "tags": len(labels.tags.names) if self._decode else 0}
        widths |= {kind: len(choices) for kind, choices in labels.details.items()}
        widths |= {"hints": self._featurizer.hints_size, "word_vectors": self._featurizer.dense_width}
        found = {name: shape[-1] for name, shape in (self._session.inputs | self._session.outputs).items()}
        if wrong := [name for name, width in widths.items() if found.get(name, 0) != width]:
            raise ValueError(f"They differ in: {', '.join(wrong)}.")
        if {len(table.rows) for table in self._tables} != {self._featurizer.sparse_size} - {0}:
            raise ValueError("They differ in the sparse features.")

    def run(self, sentences: Sequence[Sentence]) -> Output:
        scores = self._session(self._inputs(sentences))
        intents = softmax(scores.pop("intent").astype(float)) if "intent" in scores else None
        if self._decode is None:
            return Output(intents, None, None)
        tags, marginals = self._decode(scores.pop("tags"))
        details = {kind: np.concatenate(votes, dtype=float) for kind, votes in scores.items()}
        return Output(intents, tags.ravel(), marginals.ravel(), details)

    def _inputs(self, sentences: Sequence[Sentence]) -> dict[str, NDArray[Any]]:
        shape, inputs = (len(sentences), len(sentences[0].tokens)), {}
        if self._tables:
            inputs["sparse"] = self._embed(sentences).reshape(*shape, -1)
        if self._featurizer.hints_size:
            inputs["hints"] = np.zeros((*shape, self._featurizer.hints_size), np.float32)
            for hints, sentence in zip(inputs["hints"], sentences, strict=True):
                hints[sentence.hints[:, 0], sentence.hints[:, 1]] = 1
        if self._featurizer.dense_width:
            inputs["word_vectors"] = np.stack([sentence.word_vectors for sentence in sentences])
            inputs["sentence_vectors"] = np.stack([sentence.sentence_vector for sentence in sentences])
        return inputs


def to_graph(model: SavedModel, int8: bool = False) -> bytes:
    return _GRAPHS[model.kind](model.weights, model.architecture, model.featurizer.dense_width, int8)


class _SparseLayer:
    """A word's vector does not depend on its sentence, so those of recent words are kept."""

    def __init__(self, tables: Sequence[Table], normalize: bool) -> None:
        @lru_cache(_WORDS_KEPT)
        def embed(features: bytes) -> NDArray[np.float32]:
            ids = np.frombuffer(features, np.int64)
            total = np.concatenate([table[ids].sum(axis=0) for table in tables])
            return total / np.float32(max(len(ids), 1) ** 0.5) if normalize else total

        self._embed = embed

    def __call__(self, sentences: Sequence[Sentence]) -> NDArray[np.float32]:
        """`[tokens, width]`."""
        return np.array([self._embed(ids.tobytes()) for sentence in sentences for ids in sentence.sparse])
