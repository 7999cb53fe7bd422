"""Words that the examples show to have an entity's edge inside, such as `[Berlin](city)er`. They become two tokens."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from dietlite.schema import Example
from dietlite.text.tokenizer import Token, tokenize

Cuts = Mapping[str, Sequence[int]]  # a word in lower case, and the offsets at which it is cut


def find_cuts(examples: Iterable[Example]) -> dict[str, list[int]]:
    cuts = defaultdict(set)
    for example in (example for example in examples if example.entities):
        edges = {edge for span in example.entities for edge in (span.start, span.end)}
        for token in tokenize(example.text):
            for edge in edges.intersection(range(token.start + 1, token.end)):
                cuts[token.text.lower()].add(edge - token.start)
    return {word: sorted(offsets) for word, offsets in cuts.items()}


def apply_cuts(tokens: list[Token], cuts: Cuts) -> list[Token]:
    return [piece for token in tokens for piece in _cut(token, cuts.get(token.text.lower(), ()))] if cuts else tokens


def _cut(token: Token, offsets: Sequence[int]) -> list[Token]:
    edges = [0, *(offset for offset in offsets if offset < len(token.text)), len(token.text)]
    return [Token(token.text[start:end], token.start + start, token.start + end) for start, end in pairwise(edges)]
