"""A pretrained encoder in onnxruntime and tokenizers: `models/pretrained.py` for prediction, without torch."""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file
from tokenizers import Tokenizer

from dietlite.errors import DataError
from dietlite.features.encoders.hub import Origin
from dietlite.features.encoders.protocol import Encoding, Pooling
from dietlite.features.encoders.subwords import LONGEST_WINDOW, Subwords, Window, window_size
from dietlite.inference.onnx.bert import WORDS, build_bert, is_supported, plain_name
from dietlite.inference.onnx.quantization import Table
from dietlite.inference.onnx.session import Session, vetted
from dietlite.inference.threads import count_threads
from dietlite.text.tokenizer import Token

_GRAPH, _WEIGHTS = "encoder.onnx", "model.safetensors"
_SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json")
_BATCH_SUBWORDS = 1024
_LARGEST_GRAPH = 2 * 10**9  # bytes; protobuf's limit


def runs_without_torch(folder: Path) -> bool:
    try:
        weights = _Weights(folder)
        fits = weights.is_plain and weights.graph_bytes < _LARGEST_GRAPH
        return is_supported(_read_json(folder / "config.json")) and (folder / "tokenizer.json").is_file() and fits
    except Exception:  # the other encoder will say what is wrong
        return False


class OnnxEncoder:
    def __init__(self, origin: Origin, pooling: Pooling) -> None:
        self.origin, self.pooling = origin, pooling
        self.name, self.revision = origin.name, origin.revision
        folder = origin.folder
        try:
            weights, config = _Weights(folder), _read_json(folder / "config.json")
            exported = folder / _GRAPH
            graph = vetted(exported.read_bytes()) if exported.exists() else build_bert(weights, config, pooling.layers)
            self._session = Session(graph, count_threads())
            self._words = Table.stored(weights, WORDS)
            longest = _read_json(folder / "tokenizer_config.json").get("model_max_length") or LONGEST_WINDOW
            size = window_size(longest, config.get("max_position_embeddings"))
            self._subwords = Subwords(_Splitter(folder / "tokenizer.json"), size)
        except Exception as error:  # the libraries' errors have no common base
            raise DataError(f"Cannot use {folder} as a text encoder: {error}") from error
        self.width: int = self._session.outputs["states"][-1]

    def encode(self, texts: Sequence[str], tokens: Sequence[Sequence[Token]]) -> list[Encoding]:
        # The last row of each is the sentence's.
        sums = [np.zeros((len(row) + 1, self.width), np.float32) for row in tokens]
        counts = [np.zeros((len(row) + 1, 1), np.float32) for row in tokens]
        for window, for_tokens, for_sentence in self._states(self._subwords.windows(texts, tokens)):
            members = np.zeros((len(sums[window.text]), len(window.ids)), np.float32)
            for at, owners in enumerate(window.tokens):
                members[owners.start : owners.stop, at] = 1
            members[-1, : 1 if self.pooling.sentence == "cls" else None] = 1
            sums[window.text][:-1] += members[:-1] @ for_tokens
            sums[window.text][-1] += members[-1] @ for_sentence
            counts[window.text] += members.sum(axis=1, keepdims=True)
        for rows, count in zip(sums, counts, strict=True):
            rows /= np.maximum(count, 1)
        return [Encoding(rows[:-1], rows[-1]) for rows in sums]

    def _states(self, windows: Sequence[Window]) -> Iterator[tuple[Window, NDArray[Any], NDArray[Any]]]:
        by_length = defaultdict(list)
        for window in windows:
            by_length[len(window.ids)].append(window)
        for length, alike in by_length.items():
            size = max(_BATCH_SUBWORDS // length, 1)
            for batch in (alike[start : start + size] for start in range(0, len(alike), size)):
                words = self._words[np.array([window.ids for window in batch])]
                outputs = self._session({"words": words})
                yield from zip(batch, outputs.get("mean_of_layers", outputs["states"]), outputs["states"], strict=True)

    def record(self) -> dict[str, Any]:
        return {"kind": "transformers", "source": self.origin.source, **self.pooling.record()}

    def save(self, folder: Path) -> None:
        self._copy([*_SETTINGS, _WEIGHTS], folder)

    def export(self, folder: Path, int8: bool) -> None:
        self._copy(_SETTINGS, folder)
        weights, config = _Weights(self.origin.folder), _read_json(self.origin.folder / "config.json")
        (folder / _GRAPH).write_bytes(build_bert(weights, config, self.pooling.layers, int8))
        save_file(self._words.to_store(WORDS, int8), folder / _WEIGHTS)

    def _copy(self, names: Sequence[str], folder: Path) -> None:
        folder.mkdir()
        for name in (name for name in names if (self.origin.folder / name).exists()):
            shutil.copyfile(self.origin.folder / name, folder / name)


class _Splitter:
    """What `Subwords` asks of a tokenizer of transformers."""

    is_fast = True

    def __init__(self, path: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(path))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True

    def __call__(self, texts: str | Sequence[str], add_special_tokens: bool = True, **_: bool) -> dict[str, Any]:
        if isinstance(texts, str):
            one = self._tokenizer.encode(texts, add_special_tokens=add_special_tokens)
            return {"input_ids": one.ids, "special_tokens_mask": one.special_tokens_mask}
        split = [self._tokenizer.encode(text, add_special_tokens=add_special_tokens) for text in texts]
        return {"input_ids": [one.ids for one in split], "offset_mapping": [one.offsets for one in split]}


class _Weights(Mapping[str, NDArray[Any]]):
    """Reads a tensor only when it is asked for, so that no second copy of the encoder is held."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / _WEIGHTS
        with safe_open(self._path, "numpy") as file:
            self._names = {plain_name(name): name for name in file.keys()}  # noqa: SIM118
            slices = {name: file.get_slice(stored) for name, stored in self._names.items()}
            self.is_plain = WORDS in slices and all(one.get_dtype() != "BF16" for one in slices.values())
            self.graph_bytes = sum(4 * prod(one.get_shape()) for name, one in slices.items() if "layer" in name)

    def __getitem__(self, name: str) -> NDArray[Any]:
        stored = self._names[name]
        with safe_open(self._path, "numpy") as file:
            return file.get_tensor(stored)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.exists() else {}
