"""Splits texts into the windows of subwords that a pretrained encoder reads, and maps the subwords to tokens."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rapidfuzz.distance import Levenshtein

from dietlite.features.encoders.protocol import Pooling
from dietlite.text.tokenizer import Token

LONGEST_WINDOW = 512  # subwords
BATCH_SUBWORDS = 1024  # how many an encoder reads at once, in torch and in onnxruntime

_SURROGATE = re.compile("[\ud800-\udfff]")
_SPECIAL_TOKEN_START = re.compile("<(?=(/?s|pad|mask|unk)>)")
_NO_TOKENS = range(0)

_Split = tuple[
    list[int], list[range]
]  # the subword ids of the prompt and a text, and for each the tokens that it touches


@dataclass(frozen=True, slots=True)
class Window:
    """A stretch of a text that the encoder reads at once, with special tokens such as [CLS] around it."""

    text: int  # the index of its text
    ids: list[int]
    tokens: list[range]  # for each id, the tokens that it touches; none for a special token
    pooled: range  # the positions whose mean is the sentence's vector


def window_size(of_tokenizer: int, positions: int | None, max_length: int | None = None) -> int:
    """Returns the most ids that a window may have, by the limits of the tokenizer, the positions and the model."""
    size = min(of_tokenizer, max_length or LONGEST_WINDOW, LONGEST_WINDOW)
    if positions:
        size = min(size, positions - 2)  # RoBERTa and its kin use two of their positions for padding
    return int(size)


class Subwords:
    """Makes windows of at most `size` ids, with a tokenizer of the transformers library."""

    def __init__(self, tokenizer: Any, size: int, pooling: Pooling) -> None:
        self._tokenizer = tokenizer
        self._pooling = pooling
        self._prefix, self._suffix = _special_ids_around_text(tokenizer)
        # SentencePiece has its special tokens among its pieces, so a user's "<pad>" would still become padding.
        ids_of_pad = self._tokenize(["<pad>"])["input_ids"][0]
        self._finds_special_tokens_in_text = len(ids_of_pad) <= 2

        self._prompt = self._prepared(pooling.prompt)
        # A space at its end may become part of the text's first subword.
        self._prompt_ids, with_space = self._tokenize([self._prompt.rstrip(), self._prompt])["input_ids"]
        leaves_out_prompt = self._prompt and not pooling.pools_prompt
        self._first_pooled = len(self._prefix) + len(with_space) if leaves_out_prompt else 0
        self._room = size - len(self._prefix) - len(self._prompt_ids) - len(self._suffix)
        if self._room < 1:
            raise ValueError(f"it reads {size} subwords at once, and the prompt leaves no room for a text")

    @property
    def has_offsets(self) -> bool:
        """Whether the tokenizer says where in the text each subword is. FlauBERT's does not."""
        return getattr(self._tokenizer, "is_fast", False)

    def windows(self, texts: Sequence[str], tokens: Sequence[Sequence[Token]]) -> list[Window]:
        """Returns the windows of all texts.

        Most texts have one. A longer text has several that overlap by half, so that every subword has context.
        Each begins with the prompt.
        """
        texts = [self._prepared(text) for text in texts]
        if self.has_offsets:
            splits = self._split_by_offsets(texts, tokens)
        elif self._pooling.word_by_word:
            splits = self._split_word_by_word(texts, tokens)
        else:
            splits = self._split_by_letters(texts, tokens)

        windows = []
        prompt = slice(len(self._prompt_ids))
        for index, (ids, touched) in enumerate(splits):
            for start in self._window_starts(len(ids) - prompt.stop):
                part = slice(prompt.stop + start, prompt.stop + start + self._room)
                windows.append(self._window(index, ids[prompt] + ids[part], touched[prompt] + touched[part]))
        return windows

    def _prepared(self, text: str) -> str:
        """Replaces what the tokenizer would refuse or misread. Every character keeps its offset."""
        text = _SURROGATE.sub("\ufffd", text)
        if self._finds_special_tokens_in_text:
            text = _SPECIAL_TOKEN_START.sub("(", text)
        if self._pooling.lower_case:
            text = "".join(character.lower()[0] for character in text)  # İ alone would become two
        return text

    def _window_starts(self, length: int) -> list[int]:
        last_start = max(length - self._room, 0)
        stride = max(self._room // 2, 1)
        return [*range(0, last_start, stride), last_start]

    def _window(self, text: int, ids: list[int], touched: list[range]) -> Window:
        ids = self._prefix + ids + self._suffix
        if not ids:  # an encoder cannot read nothing
            return Window(text, [0], [_NO_TOKENS], range(1))
        before = [_NO_TOKENS] * len(self._prefix)
        after = [_NO_TOKENS] * len(self._suffix)
        pooled = range(min(self._first_pooled, len(ids) - 1), len(ids))
        return Window(text, ids, before + touched + after, pooled[:1] if self._pooling.sentence == "cls" else pooled)

    def _tokenize(self, texts: Sequence[str], **options: bool) -> Any:
        # With `split_special_tokens`, a user's "[SEP]" is text like any other.
        return self._tokenizer(texts, add_special_tokens=False, split_special_tokens=True, verbose=False, **options)

    def _split_by_offsets(self, texts: Sequence[str], tokens: Sequence[Sequence[Token]]) -> Iterator[_Split]:
        """Maps subwords to tokens by their offsets. The encoder sees the text as written, so one may touch several."""
        encoded = self._tokenize([self._prompt + text for text in texts], return_offsets_mapping=True)
        for ids, offsets, of_text in zip(encoded["input_ids"], encoded["offset_mapping"], tokens, strict=True):
            token_starts = [len(self._prompt) + token.start for token in of_text]
            token_ends = [len(self._prompt) + token.end for token in of_text]
            touched = [range(bisect_right(token_ends, start), bisect_left(token_starts, end)) for start, end in offsets]
            yield ids, touched

    def _split_by_letters(self, texts: Sequence[str], tokens: Sequence[Sequence[Token]]) -> Iterator[_Split]:
        """Maps subwords to tokens by aligning their letters, for a tokenizer that gives no offsets."""
        tokenizer = self._tokenizer
        for text, of_text in zip(texts, tokens, strict=True):
            subwords = tokenizer.tokenize(text, split_special_tokens=True)
            spellings = [self._spelling(subword) for subword in subwords]
            words = [text[token.start : token.end] for token in of_text]
            ids = self._prompt_ids + tokenizer.convert_tokens_to_ids(subwords)
            yield ids, [_NO_TOKENS] * len(self._prompt_ids) + _align(spellings, words)

    def _spelling(self, subword: str) -> str:
        """Returns a subword without its marks, such as the `</w>` that ends a word."""
        if subword == self._tokenizer.unk_token:
            return "\ufffd"
        return self._tokenizer.convert_tokens_to_string([subword])

    def _split_word_by_word(self, texts: Sequence[str], tokens: Sequence[Sequence[Token]]) -> Iterator[_Split]:
        """Splits each token by itself, as older models were trained. `l'hôtel` then gets other subwords."""
        for text, of_text in zip(texts, tokens, strict=True):
            words = [text[token.start : token.end] for token in of_text]
            ids = []
            touched = []
            for index, word_ids in enumerate(self._tokenize(words)["input_ids"]):
                ids += word_ids
                touched += [range(index, index + 1)] * len(word_ids)
            yield ids, touched


def _align(subwords: Sequence[str], words: Sequence[str]) -> list[range]:
    """Returns the words that each subword touches. Their letters may differ, as tokenizers straighten quotes."""
    subword_letters, subword_of_letter = _letters(subwords)
    word_letters, word_of_letter = _letters(words)
    touched = [_NO_TOKENS] * len(subwords)
    for block in Levenshtein.opcodes(subword_letters, word_letters):
        # A block of inserted or deleted letters is empty on one side, and gives no pairs.
        pairs = zip(
            subword_of_letter[block.src_start : block.src_end],
            word_of_letter[block.dest_start : block.dest_end],
            strict=False,
        )
        for subword, word in pairs:
            first = touched[subword].start if touched[subword] else word
            touched[subword] = range(first, word + 1)
    return touched


def _letters(pieces: Sequence[str]) -> tuple[str, list[int]]:
    """Returns the pieces' letters in one plain spelling, and for each letter the index of its piece."""
    spellings = [unicodedata.normalize("NFKD", piece).lower() for piece in pieces]
    indices = []
    for index, spelling in enumerate(spellings):
        indices += [index] * len(spelling)
    return "".join(spellings), indices


def _special_ids_around_text(tokenizer: Any) -> tuple[list[int], list[int]]:
    """Returns the ids that the tokenizer puts before a text and after it, such as those of [CLS] and [SEP]."""
    sample = tokenizer("a", return_special_tokens_mask=True)
    ids = sample["input_ids"]
    is_special = sample["special_tokens_mask"]
    start = is_special.index(0)
    end = len(ids) - is_special[::-1].index(0)
    return ids[:start], ids[end:]
