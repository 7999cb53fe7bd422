"""An encoder of the transformers library, pooled from subwords to tokens. It is frozen unless an optimizer takes it."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal

import torch
import transformers
from torch import Tensor, nn
from torch.nn.functional import linear, normalize, pad

from dietlite.errors import ConfigError, DataError
from dietlite.features.encoders.head import SentenceHead
from dietlite.features.encoders.hub import Origin
from dietlite.features.encoders.protocol import Encoding, Pooling
from dietlite.features.encoders.subwords import Subwords, window_size
from dietlite.models.batching.windows import Rectangle, WindowLayout
from dietlite.text.tokenizer import Token


class Pretrained(nn.Module):
    """An `Encoder` in torch. With `in_bfloat16`, it multiplies in that precision while it is fine-tuned."""

    def __init__(self, origin: Origin, pooling: Pooling, allow_pickle: bool = True) -> None:
        super().__init__()
        self.origin = origin
        self.pooling = pooling
        self.name = origin.name
        self.revision = origin.revision
        self.in_bfloat16 = False
        try:
            self.tokenizer, self.model = _load(origin.folder, allow_pickle)
            positions = getattr(self.model.config, "max_position_embeddings", None)
            size = window_size(self.tokenizer.model_max_length, positions, pooling.max_length)
            self.subwords = Subwords(self.tokenizer, size, pooling)
            self.head = SentenceHead(origin, pooling.modules)
            self.layout = WindowLayout(self.model.config, self.tokenizer.pad_token_id or 0)
            words, _ = self.eval()(["a"], [[Token("a", 0, 1)]])
            self.width: int = words.shape[1]
        except Exception as error:  # the library's errors have no common base
            reason = str(error).strip().partition("\n")[0]
            raise DataError(f"Cannot use {origin.folder} as a text encoder: {reason}") from error

    def forward(self, texts: Sequence[str], tokens: Sequence[Sequence[Token]]) -> tuple[Tensor, Tensor]:
        """Encodes a batch. Returns the tokens' vectors, `[tokens, width]` text after text, and `[texts, width]`."""
        first_token = [0, *accumulate(len(row) for row in tokens)]
        states: list[tuple[Tensor, Tensor]] = []
        of_tokens: list[tuple[int, int]] = []  # a cell, and the token or the text whose mean it is part of
        of_texts: list[tuple[int, int]] = []
        cells_before = 0
        for rectangle in self.layout.rectangles(self.subwords.windows(texts, tokens)):
            states.append(self._states(rectangle))
            for window, first_cell in rectangle.placed():
                cells = range(cells_before + first_cell, cells_before + first_cell + len(window.ids))
                for cell, touched in zip(cells, window.tokens, strict=True):
                    of_tokens += [(cell, first_token[window.text] + token) for token in touched]
                of_texts += [(cells[position], window.text) for position in window.pooled]
            cells_before += rectangle.size
        for_tokens, for_texts = map(torch.cat, zip(*states, strict=True))
        words = _means(for_tokens, of_tokens, first_token[-1])
        sentences = self._run_head(_means(for_texts, of_texts, len(texts)))
        if words.shape[1] == sentences.shape[1]:
            return words, sentences
        width = max(words.shape[1], sentences.shape[1])  # a Dense module has changed it, so zeros fill up the narrower
        return pad(words, (0, width - words.shape[1])), pad(sentences, (0, width - sentences.shape[1]))

    @torch.no_grad()
    def encode(self, texts: Sequence[str], tokens: Sequence[Sequence[Token]]) -> list[Encoding]:
        words, sentences = (part.cpu() for part in self(texts, tokens))
        pairs = zip(words.split([len(row) for row in tokens]), sentences, strict=True)
        return [Encoding(words.numpy(), sentence.numpy()) for words, sentence in pairs]

    def start_tuning(self, tune_subwords: bool, frozen_layers: int | Literal["half"] | None) -> None:
        """Switches to training. With `frozen_layers`, the embeddings and that many of the lowest layers stay fixed."""
        self.train().requires_grad_(True)
        # Most of a small encoder's weights are its subwords' table, of which the data would reach a few rows.
        self.model.get_input_embeddings().requires_grad_(tune_subwords)
        if frozen_layers is None:
            return
        count = self.model.config.num_hidden_layers
        # Most encoders have one list of layers. FlauBERT has one for each part of a layer, and ALBERT repeats a layer.
        stacks = [part for part in self.model.modules() if isinstance(part, nn.ModuleList) and len(part) == count]
        if frozen_layers == "half":
            frozen_layers = count // 2 if stacks else 0
        if frozen_layers > count or (frozen_layers and not stacks):
            has = f"has {count}" if stacks else "shares its weights between its layers"
            raise ConfigError(f"features.frozen_layers is {frozen_layers}, but {self.name} {has}.")
        for stack in stacks:
            stack[:frozen_layers].requires_grad_(False)
        for name, weight in self.model.named_parameters():
            if "emb" in name:
                weight.requires_grad_(False)

    def record(self) -> dict[str, Any]:
        return self.origin.record() | self.pooling.record()

    def save(self, folder: Path) -> None:
        try:
            with _quiet():
                self.model.save_pretrained(folder)
                self.tokenizer.save_pretrained(folder)
        except Exception as error:  # safetensors and tokenizers give the system's errors as text
            if code := re.search(r"os error (\d+)", str(error)):
                raise OSError(int(code[1]), os.strerror(int(code[1]))) from error
            raise
        self.head.save(folder)

    def _run_head(self, vectors: Tensor) -> Tensor:
        """`SentenceHead` in torch, so that gradients pass through it. Its own weights stay fixed."""
        for module in self.head.modules:
            if module.kind == "Dense":
                weight, bias = (torch.from_numpy(array).to(vectors) for array in self.head.layers[module.path])
                vectors = linear(vectors, weight, bias)
                vectors = vectors.tanh() if module.activation == "Tanh" else vectors
            else:
                vectors = normalize(vectors, dim=1)
        return vectors

    def _states(self, rectangle: Rectangle) -> tuple[Tensor, Tensor]:
        """What tokens and what sentences are pooled from, each `[cells, width]`."""
        device = self.model.device
        dtype = self.model.dtype
        reader = self.model.get_encoder() if self.model.config.is_encoder_decoder else self.model
        mixes = self.pooling.layers == "all"
        inputs = self.layout.inputs(rectangle, device, dtype)
        with torch.autocast(device.type, torch.bfloat16) if self.in_bfloat16 and self.training else nullcontext():
            output = reader(**inputs, output_hidden_states=mixes, return_dict=True)
        for_tokens = torch.stack(output.hidden_states[1:]).mean(dim=0) if mixes else output[0]
        return for_tokens.flatten(0, 1).to(dtype), output[0].flatten(0, 1).to(dtype)


def _means(states: Tensor, pairs: Sequence[tuple[int, int]], groups: int) -> Tensor:
    rows, group = torch.tensor(pairs, dtype=torch.int64, device=states.device).reshape(-1, 2).T
    sums = states.new_zeros(groups, states.shape[1]).index_add(0, group, states.index_select(0, rows))
    return sums / group.bincount(minlength=groups).clamp(min=1)[:, None]


def _load(folder: Path, allow_pickle: bool) -> tuple[Any, Any]:
    # A config could name code to run, or an attention kernel to download.
    options: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    with _quiet(), torch.random.fork_rng(devices=[]):
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **options)
        model, loading = transformers.AutoModel.from_pretrained(
            folder,
            dtype=torch.float32,
            attn_implementation="eager",
            use_safetensors=None if allow_pickle else True,
            output_loading_info=True,
            **options,
        )
    if missing := sorted(key for key in loading["missing_keys"] if not key.startswith(("pooler.", "decoder."))):
        raise ValueError(f"it lacks {len(missing)} of its weights, such as {missing[0]}")
    return tokenizer, model


@contextmanager
def _quiet() -> Iterator[None]:
    """Hides the library's progress bars, and its report of unused heads."""
    logs = transformers.utils.logging
    verbosity = logs.get_verbosity()
    had_bars = logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    logs.disable_progress_bar()
    try:
        yield
    finally:
        logs.set_verbosity(verbosity)
        if had_bars:
            logs.enable_progress_bar()
