"""A pretrained encoder that runs in onnxruntime. It gives the vectors of `models/pretrained.py`, without torch."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

from dietlite.errors import DataError
from dietlite.features.encoders.head import SentenceHead
from dietlite.features.encoders.hub import Origin
from dietlite.features.encoders.protocol import Encoding, Pooling
from dietlite.features.encoders.subwords import BATCH_SUBWORDS, LONGEST_WINDOW, Subwords, Window, window_size
from dietlite.runtime.onnx.bert import WORD_EMBEDDINGS, build_bert, is_supported
from dietlite.runtime.onnx.encoder_files import LazyWeights, SubwordTokenizer, read_settings
from dietlite.runtime.onnx.quantization import EmbeddingTable
from dietlite.runtime.onnx.session import Session, checked_graph
from dietlite.text.tokenizer import Token
from dietlite.threads import count_threads

_GRAPH_FILE = "encoder.onnx"
_WEIGHTS_FILE = "model.safetensors"
_SETTINGS_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
_LARGEST_GRAPH = 2 * 10**9  # bytes; protobuf's limit


def runs_without_torch(folder: Path) -> bool:
    """Whether `OnnxEncoder` can run the encoder in this folder."""
    try:
        weights = LazyWeights(folder / _WEIGHTS_FILE)
        return (
            is_supported(read_settings(folder / "config.json"))
            and (folder / "tokenizer.json").is_file()
            and weights.are_usable
            and weights.graph_bytes < _LARGEST_GRAPH
        )
    except Exception:  # the encoder in torch will then say what is wrong
        return False


class OnnxEncoder:
    """An encoder of the BERT family, from a folder of transformers' files or from an exported one."""

    def __init__(self, origin: Origin, pooling: Pooling) -> None:
        self.origin = origin
        self.pooling = pooling
        self.name = origin.name
        self.revision = origin.revision
        folder = origin.folder
        try:
            self._weights = LazyWeights(folder / _WEIGHTS_FILE)
            self._config = read_settings(folder / "config.json")
            self._session = Session(self._read_or_build_graph(), count_threads())
            self._word_embeddings = EmbeddingTable.stored(self._weights, WORD_EMBEDDINGS)
            self._subwords = Subwords(SubwordTokenizer(folder / "tokenizer.json"), self._window_size(), pooling)
            self._head = SentenceHead(origin, pooling.modules)
            self._token_width: int = self._session.outputs["states"][-1]
            self.width = max(self._token_width, len(self._head(np.zeros(self._token_width, np.float32))))
        except Exception as error:  # the libraries' errors have no common base
            raise DataError(f"Cannot use {folder} as a text encoder: {error}") from error

    def encode(self, texts: Sequence[str], tokens: Sequence[Sequence[Token]]) -> list[Encoding]:
        """Returns the vectors of each text's tokens and of its sentence. Each is a mean over subwords."""
        # For each text, a row for each token, and a last row for the sentence.
        sums = [np.zeros((len(of_text) + 1, self._token_width), np.float32) for of_text in tokens]
        counts = [np.zeros((len(of_text) + 1, 1), np.float32) for of_text in tokens]
        for window, token_states, sentence_states in self._run(self._subwords.windows(texts, tokens)):
            membership = self._membership(window, len(tokens[window.text]))
            sums[window.text][:-1] += membership[:-1] @ token_states
            sums[window.text][-1] += membership[-1] @ sentence_states
            counts[window.text] += membership.sum(axis=1, keepdims=True)

        encodings = []
        for vectors, count in zip(sums, counts, strict=True):
            vectors /= np.maximum(count, 1)
            encodings.append(Encoding(self._widened(vectors[:-1]), self._widened(self._head(vectors[-1]))))
        return encodings

    def record(self) -> dict[str, Any]:
        """Returns what the manifest needs to find the encoder again."""
        return self.origin.record() | self.pooling.record()

    def save(self, folder: Path) -> None:
        """Copies the encoder's files into a new folder."""
        self._copy([*_SETTINGS_FILES, _WEIGHTS_FILE], folder)

    def export(self, folder: Path, int8: bool) -> None:
        """Writes the encoder into a new folder as a graph, with the subwords' embeddings beside it."""
        self._copy(_SETTINGS_FILES, folder)
        graph = build_bert(self._weights, self._config, self.pooling.layers, int8)
        (folder / _GRAPH_FILE).write_bytes(graph)
        save_file(self._word_embeddings.to_store(WORD_EMBEDDINGS, int8), folder / _WEIGHTS_FILE)

    def _widened(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        """A Dense module may change the sentence's width. Zeros then fill up the narrower kind of vector."""
        missing = self.width - vectors.shape[-1]
        return np.pad(vectors, [(0, 0)] * (vectors.ndim - 1) + [(0, missing)]) if missing else vectors

    def _read_or_build_graph(self) -> bytes:
        exported = self.origin.folder / _GRAPH_FILE
        if exported.exists():
            return checked_graph(exported.read_bytes())
        return build_bert(self._weights, self._config, self.pooling.layers)

    def _window_size(self) -> int:
        tokenizer_config = read_settings(self.origin.folder / "tokenizer_config.json")
        longest = tokenizer_config.get("model_max_length") or LONGEST_WINDOW
        return window_size(longest, self._config.get("max_position_embeddings"), self.pooling.max_length)

    def _run(self, windows: Sequence[Window]) -> Iterator[tuple[Window, NDArray[Any], NDArray[Any]]]:
        """Yields each window with the states that its tokens are pooled from, and those for its sentence."""
        for batch in _batches(windows):
            ids = np.array([window.ids for window in batch])
            outputs = self._session({"words": self._word_embeddings[ids]})
            last_layer = outputs["states"]
            yield from zip(batch, outputs.get("mean_of_layers", last_layer), last_layer, strict=True)

    def _membership(self, window: Window, token_count: int) -> NDArray[np.float32]:
        """Returns `[tokens + 1, subwords]`, with 1 where a subword is part of a token's mean, or the sentence's."""
        membership = np.zeros((token_count + 1, len(window.ids)), np.float32)
        for subword, touched in enumerate(window.tokens):
            membership[touched.start : touched.stop, subword] = 1
        membership[-1, window.pooled.start : window.pooled.stop] = 1
        return membership

    def _copy(self, names: Sequence[str], folder: Path) -> None:
        folder.mkdir()
        for name in names:
            source = self.origin.folder / name
            if source.exists():
                shutil.copyfile(source, folder / name)
        self._head.save(folder)


def _batches(windows: Sequence[Window]) -> Iterator[list[Window]]:
    """Yields batches of equally long windows, since the graph has no padding."""
    by_length = defaultdict(list)
    for window in windows:
        by_length[len(window.ids)].append(window)
    for length, equally_long in by_length.items():
        size = max(BATCH_SUBWORDS // length, 1)
        for start in range(0, len(equally_long), size):
            yield equally_long[start : start + size]
