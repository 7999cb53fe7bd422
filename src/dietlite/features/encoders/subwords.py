"""From a text to the windows of subwords that a pretrained encoder reads, and which token each subword belongs to."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dietlite.text.tokenizer import Token

LONGEST_WINDOW = 512
_SURROGATE = re.compile("[\ud800-\udfff]")
_MARK = re.compile("<(?=(/?s|pad|mask|unk)>)")

Pieces = tuple[list[int], list[range]]  # subword ids, and for each the tokens that it touches


@dataclass(frozen=True, slots=True)
class Window:
    text: int  # the index of its text
    ids: list[int]
    tokens: list[range]  # for each id; empty for the tokenizer's own marks


def window_size(of_tokenizer: int, positions: int | None) -> int:
    """RoBERTa and its kin use two of their positions for padding."""
    return int(min(of_tokenizer, positions - 2 if positions else LONGEST_WINDOW, LONGEST_WINDOW))


class Subwords:
    """`tokenizer` is one of the transformers library, and `size` the most ids that the encoder takes."""

    def __init__(self, tokenizer: Any, size: int) -> None:
        self._tokenizer = tokenizer
        probe = tokenizer("a", return_special_tokens_mask=True)
        ids, is_mark = probe["input_ids"], probe["special_tokens_mask"]
        self._opening, self._closing = ids[: is_mark.index(0)], ids[len(ids) - is_mark[::-1].index(0) :]
        self._room = size - len(self._opening) - len(self._closing)
        # SentencePiece has its marks among its pieces, so a user's "<pad>" would become padding all the same.
        self._spells_marks = len(self._split(["<pad>"])["input_ids"][0]) > 2

    def windows(self, texts: Sequence[str], tokens: Sequence[Sequence[Token]]) -> list[Window]:
        """One for most texts. A longer text has several that overlap by half, so that every subword has context."""
        readable = [_SURROGATE.sub("\ufffd", text) for text in texts]
        if not self._spells_marks:
            readable = [_MARK.sub("(", text) for text in readable]
        split = self._by_offsets if getattr(self._tokenizer, "is_fast", False) else self._word_by_word
        before, after = [range(0)] * len(self._opening), [range(0)] * len(self._closing)
        return [
            Window(index, self._opening + ids[part] + self._closing or [0], before + owners[part] + after or [range(0)])
            for index, (ids, owners) in enumerate(split(readable, tokens))
            for part in self._parts(len(ids))
        ]

    def _parts(self, length: int) -> list[slice]:
        last = max(length - self._room, 0)
        return [slice(start, start + self._room) for start in (*range(0, last, max(self._room // 2, 1)), last)]

    def _split(self, texts: Sequence[str], **options: bool) -> Any:
        # A user's "[SEP]" or "<pad>" is text like any other.
        return self._tokenizer(texts, add_special_tokens=False, split_special_tokens=True, verbose=False, **options)

    def _by_offsets(self, texts: Sequence[str], tokens: Sequence[Sequence[Token]]) -> Iterator[Pieces]:
        """The encoder sees the text as it was written, and a subword may touch several tokens."""
        split = self._split(texts, return_offsets_mapping=True)
        for ids, offsets, row in zip(split["input_ids"], split["offset_mapping"], tokens, strict=True):
            starts, ends = [token.start for token in row], [token.end for token in row]
            yield ids, [range(bisect_right(ends, start), bisect_left(starts, end)) for start, end in offsets]

    def _word_by_word(self, texts: Sequence[str], tokens: Sequence[Sequence[Token]]) -> Iterator[Pieces]:
        """For tokenizers that give no offsets."""
        for text, row in zip(texts, tokens, strict=True):
            words = self._split([text[token.start : token.end] for token in row])["input_ids"]
            owners = [range(index, index + 1) for index, word in enumerate(words) for _ in word]
            yield [piece for word in words for piece in word], owners
