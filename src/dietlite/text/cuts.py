"""Words with an entity's edge inside, such as `[Berlin](city)er`. They are read as two tokens."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from dietlite.schema import Example
from dietlite.text.spelling import fold
from dietlite.text.tokenizer import Token, tokenize

Cuts = Mapping[str, Sequence[int]]  # a word in lower case, and the offsets at which it is cut

_TELLING_AFFIX = 5  # letters; an affix this long is cut from any stem, and a shorter one only from a known stem
_SHORTEST_STEM = 3
_LONGEST_WORD = 60


def find_cuts(examples: Iterable[Example]) -> dict[str, list[int]]:
    """The words that the examples show to have an entity's edge inside."""
    cuts = defaultdict(set)
    for token, offset, _ in _inner_edges(examples):
        cuts[token.text.lower()].add(offset)
    return {word: sorted(offsets) for word, offsets in cuts.items()}


def apply_cuts(tokens: list[Token], cuts: Cuts) -> list[Token]:
    """The tokens, with those that `cuts` lists in their pieces."""
    if not cuts:
        return tokens
    pieces = []
    for token in tokens:
        pieces += _cut(token, cuts.get(token.text.lower(), ()))
    return pieces


@dataclass(frozen=True)
class Affixes:
    """What the examples glue to an entity, folded. `[Auto]versicherung` teaches how to cut `Bootversicherung`."""

    prefixes: list[str] = field(default_factory=list)
    suffixes: list[str] = field(default_factory=list)

    def cut(self, token: Token, is_known: Callable[[str], bool]) -> list[Token]:
        """An unknown word as its stem and an affix, if it has one."""
        if not token.text[0].isalpha() or len(token.text) > _LONGEST_WORD or is_known(token.text):
            return [token]
        word = fold(token.text)
        if not word.startswith(tuple(self.prefixes)) and not word.endswith(tuple(self.suffixes)):
            return [token]
        for offset in range(1, len(token.text)):
            head = token.text[:offset]
            tail = token.text[offset:]
            if fold(head) in self.prefixes and _is_stem(tail, head, is_known):
                return _cut(token, [offset])
            if fold(tail) in self.suffixes and _is_stem(head, tail, is_known):
                return _cut(token, [offset])
        return [token]


def find_affixes(examples: Iterable[Example], earlier: Affixes | None = None) -> Affixes | None:
    """Those of the examples and of an earlier model, or None if there are none."""
    prefixes = set(earlier.prefixes if earlier else ())
    suffixes = set(earlier.suffixes if earlier else ())
    for token, offset, is_start in _inner_edges(examples):
        if is_start:
            prefixes.add(fold(token.text[:offset]))
        else:
            suffixes.add(fold(token.text[offset:]))
    if not prefixes and not suffixes:
        return None
    return Affixes(sorted(prefixes), sorted(suffixes))


def _is_stem(stem: str, affix: str, is_known: Callable[[str], bool]) -> bool:
    return len(stem) >= _SHORTEST_STEM and (len(affix) >= _TELLING_AFFIX or is_known(stem))


def _inner_edges(examples: Iterable[Example]) -> Iterator[tuple[Token, int, bool]]:
    """A token, an offset in it, and whether an entity starts there rather than ends."""
    for example in examples:
        if not example.entities:
            continue
        for token in tokenize(example.text):
            for span in example.entities:
                if token.start < span.start < token.end:
                    yield token, span.start - token.start, True
                if token.start < span.end < token.end:
                    yield token, span.end - token.start, False


def _cut(token: Token, offsets: Sequence[int]) -> list[Token]:
    edges = [0, *(offset for offset in offsets if offset < len(token.text)), len(token.text)]
    return [Token(token.text[start:end], token.start + start, token.start + end) for start, end in pairwise(edges)]
