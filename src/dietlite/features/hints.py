"""What is known of a token besides its spelling: its shape, and the patterns that match there."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

from dietlite.features.patterns import Patterns
from dietlite.text.tokenizer import Token

# Saved models depend on this order. A word in lower case has no shape, so that text without capitals lacks nothing.
_SHAPES = ("opening capital", "capital", "capitals", "mixed case", "digits", "sign", "glued")
_SHAPE_IDS = {name: index for index, name in enumerate(_SHAPES)}
_INSIDE, _FIRST, _LAST = _PLACES = range(3)  # of a token in a match


class Hints:
    """`featured` names the patterns that the network sees. The others are kept for extraction."""

    def __init__(self, shapes: bool, patterns: Patterns, featured: Sequence[str]) -> None:
        self.shapes, self.patterns, self.featured = shapes, patterns, featured
        self._first_id = {name: len(_SHAPES) + len(_PLACES) * index for index, name in enumerate(featured)}
        self.size = len(_SHAPES) + len(_PLACES) * len(featured) if shapes or featured else 0

    def find(self, text: str, tokens: Sequence[Token]) -> list[tuple[int, int]]:
        """Pairs of a token's index and a hint's id, in order."""
        shapes = [(index, _SHAPE_IDS[name]) for index, name in _shapes(text, tokens)] if self.shapes else []
        return sorted({*shapes, *self._matches(text, tokens)}) if self.featured else shapes

    def _matches(self, text: str, tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
        starts, ends = [token.start for token in tokens], [token.end for token in tokens]
        for span in self.patterns.find(text, tokens):
            touched = range(bisect_right(ends, span.start), bisect_left(starts, span.end))
            if touched and (first_id := self._first_id.get(span.entity)):
                yield from ((index, first_id + _INSIDE) for index in touched)
                yield from ((touched[0], first_id + _FIRST), (touched[-1], first_id + _LAST))


def _shapes(text: str, tokens: Sequence[Token]) -> Iterator[tuple[int, str]]:
    shouted = text.isupper() and " " in text.strip()  # then capitals tell nothing of any one word
    for index, (word, start, _) in enumerate(tokens):
        if word.isdigit():
            yield index, "digits"
        elif not word[0].isalpha():
            yield index, "sign"
        elif word != word.lower() and not shouted:
            capital = "capital" if index else "opening capital"
            yield index, capital if word.istitle() else "capitals" if word.isupper() else "mixed case"
        if index and tokens[index - 1].end == start:
            yield index, "glued"
