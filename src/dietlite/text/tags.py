"""Character spans to tags, and back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dietlite.schema import Span
from dietlite.text.tokenizer import Token

# With `bare`, a tag only names the type, so neighbouring entities of one type become one. It is written as I-type.
Scheme = Literal["bare", "bio", "bilou"]
OUTSIDE = "O"

_PREFIXES = {"bare": "I", "bio": "BI", "bilou": "BILU"}


class Chunk(NamedTuple):
    """An entity over `tokens[first:stop]`."""

    first: int
    stop: int
    entity: str


def align(spans: Iterable[Span], tokens: Sequence[Token]) -> list[Chunk]:
    """Widens each span to the tokens that it touches. A token that several spans touch goes to the first."""
    chunks: list[Chunk] = []
    for span in sorted(spans, key=lambda span: span.start):
        free = range(chunks[-1].stop if chunks else 0, len(tokens))
        touched = [index for index in free if tokens[index].start < span.end and span.start < tokens[index].end]
        if touched:
            chunks.append(Chunk(touched[0], touched[-1] + 1, span.entity))
    return chunks


def to_span(chunk: Chunk, tokens: Sequence[Token], text: str) -> Span:
    """The characters that a chunk covers, with their text as the value."""
    start = tokens[chunk.first].start
    end = tokens[chunk.stop - 1].end
    return Span(start, end, chunk.entity, text[start:end])


def to_tags(chunks: Iterable[Chunk], length: int, scheme: Scheme) -> list[str]:
    """The tag of each of `length` tokens."""
    tags = [OUTSIDE] * length
    for first, stop, entity in chunks:
        prefixes = ["I"] * (stop - first)
        if scheme != "bare":
            prefixes[0] = "B"
        if scheme == "bilou":
            prefixes[-1] = "L" if len(prefixes) > 1 else "U"
        tags[first:stop] = [f"{prefix}-{entity}" for prefix in prefixes]
    return tags


def to_chunks(tags: Iterable[str]) -> list[Chunk]:
    """Reads any scheme. As in CoNLL's scorer, an I or L that continues nothing begins an entity."""
    chunks: list[Chunk] = []
    previous = OUTSIDE
    for index, tag in enumerate(tags):
        if tag != OUTSIDE:
            chunks.append(Chunk(chunks.pop().first if _continues(previous, tag) else index, index + 1, tag[2:]))
        previous = tag
    return chunks


def _continues(previous: str, tag: str) -> bool:
    return previous[0] in "BI" and tag[0] in "IL" and previous[2:] == tag[2:]


@dataclass(frozen=True)
class TagSet:
    """The tags of some entity types, numbered, with O first."""

    entities: tuple[str, ...]
    scheme: Scheme

    @cached_property
    def names(self) -> list[str]:
        """The tags in the order of their ids."""
        prefixes = _PREFIXES[self.scheme]
        return [OUTSIDE, *(f"{prefix}-{entity}" for entity in self.entities for prefix in prefixes)]

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}

    def encode(self, chunks: Iterable[Chunk], length: int) -> list[int]:
        """Entities of a type that is not in this set become O."""
        return [self._ids.get(tag, 0) for tag in to_tags(chunks, length, self.scheme)]

    def decode(self, ids: Iterable[int]) -> list[Chunk]:
        """The entities that a sentence's tag ids mark."""
        return to_chunks(map(self.names.__getitem__, ids))

    def allowed(self) -> NDArray[np.bool_]:
        """`[previous, tag]`: a mask of the transitions that the tagging scheme allows."""
        if self.scheme == "bare":
            return np.ones((len(self.names), len(self.names)), bool)
        place = np.array([name[0] for name in self.names])
        entity = np.array([name[2:] for name in self.names])
        is_open = (place == "B") | (place == "I")
        is_inner = (place == "I") | (place == "L")
        must_continue = is_inner | (is_open[:, None] & (self.scheme == "bilou"))
        return ~must_continue | (is_open[:, None] & is_inner & (entity[:, None] == entity))

    def allows(self, previous: str, tag: str) -> bool:
        """Whether `tag` may follow `previous`. A sentence's start and end behave as O."""
        if self.scheme == "bare":
            return True
        must_continue = tag[0] in "IL" or (self.scheme == "bilou" and previous[0] in "BI")
        return not must_continue or _continues(previous, tag)
