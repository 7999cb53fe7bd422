"""Reads a pretrained encoder's folder without the transformers library, which needs torch."""

import json
from collections.abc import Iterator, Mapping, Sequence
from math import prod
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

from dietlite.runtime.onnx.bert import WORD_EMBEDDINGS, plain_name

_BYTES_PER_FLOAT = 4


def read_settings(path: Path) -> dict[str, Any]:
    """Returns the contents of a JSON file, or nothing if there is no such file."""
    if not path.exists():
        return {}
    return json.loads(path.read_bytes())


class LazyWeights(Mapping[str, NDArray[Any]]):
    """The tensors of a safetensors file. Each is read when it is asked for, so that no second copy of all is held."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with safe_open(path, "numpy") as file:
            self._stored_names = {plain_name(name): name for name in file.keys()}  # noqa: SIM118
            headers = {name: file.get_slice(stored) for name, stored in self._stored_names.items()}
            has_bfloat16 = any(header.get_dtype() == "BF16" for header in headers.values())  # which NumPy lacks
            layer_sizes = [prod(header.get_shape()) for name, header in headers.items() if "layer" in name]
        self.are_usable = WORD_EMBEDDINGS in headers and not has_bfloat16
        self.graph_bytes = _BYTES_PER_FLOAT * sum(layer_sizes)

    def __getitem__(self, name: str) -> NDArray[Any]:
        stored_name = self._stored_names[name]
        with safe_open(self._path, "numpy") as file:
            return file.get_tensor(stored_name)

    def __contains__(self, name: object) -> bool:
        return name in self._stored_names

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored_names)

    def __len__(self) -> int:
        return len(self._stored_names)


class SubwordTokenizer:
    """A tokenizer.json, behind as much of the interface of transformers' tokenizers as `Subwords` uses."""

    is_fast = True  # which is how transformers says that it gives offsets

    def __init__(self, path: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(path))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # a user's "[SEP]" is text like any other

    def __call__(self, texts: str | Sequence[str], add_special_tokens: bool = True, **_: bool) -> dict[str, Any]:
        """Splits one text or several into subwords."""
        if isinstance(texts, str):
            encoding = self._tokenizer.encode(texts, add_special_tokens=add_special_tokens)
            return {"input_ids": encoding.ids, "special_tokens_mask": encoding.special_tokens_mask}
        encodings = [self._tokenizer.encode(text, add_special_tokens=add_special_tokens) for text in texts]
        return {
            "input_ids": [encoding.ids for encoding in encodings],
            "offset_mapping": [encoding.offsets for encoding in encodings],
        }
