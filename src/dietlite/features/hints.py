"""Hand-made token features, called hints: a word's shape, the patterns that match at it, and the expected types."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

from dietlite.features.patterns import Patterns
from dietlite.schema import Span
from dietlite.text.tokenizer import Token

# Saved models depend on this order. A word in lower case has no shape, so that text without capitals lacks nothing.
_SHAPES = ("opening capital", "capital", "capitals", "mixed case", "digits", "sign", "glued")
_SHAPE_IDS = {name: index for index, name in enumerate(_SHAPES)}
_INSIDE, _FIRST, _LAST = _PLACES = range(3)  # of a token in a match

NEW_WORDS_HINT = "new words"  # those that training never saw


def expect_hint(entity_type: str) -> str:
    """The name under which the network learns that the bot has asked for this type."""
    return f"expect: {entity_type}"


class Hints:
    """Numbers the hints, and finds those of a sentence.

    `featured` names the patterns that the network sees. The others are only for extraction. An expected entity type
    counts as a pattern that matches the whole message.
    """

    def __init__(self, shapes: bool, patterns: Patterns, featured: Sequence[str]) -> None:
        self.shapes = shapes
        self.patterns = patterns
        self.featured = featured
        self.size = len(_SHAPES) + len(_PLACES) * len(featured) if shapes or featured else 0
        self._first_id = {name: len(_SHAPES) + len(_PLACES) * index for index, name in enumerate(featured)}

    def find(
        self, text: str, tokens: Sequence[Token], typed: Sequence[Token] | None = None, more: Sequence[Span] = ()
    ) -> list[tuple[int, int]]:
        """Pairs of a token's index and a hint's id, in order. Lookup tables match the tokens as they were `typed`.

        `more` has spans that are featured like the matches of a pattern, such as those of `NEW_WORDS_HINT`.
        """
        hints = []
        if self.shapes:
            hints = [(index, _SHAPE_IDS[name]) for index, name in _shapes(text, tokens)]
        if not self.featured:
            return hints
        matches = self.patterns.find(text, typed or tokens)
        return sorted({*hints, *self._of_matches([*matches, *more], tokens)})

    def _of_matches(self, matches: Sequence[Span], tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
        if not matches:
            return
        starts = [token.start for token in tokens]
        ends = [token.end for token in tokens]
        for match in matches:
            touched = range(bisect_right(ends, match.start), bisect_left(starts, match.end))
            first_id = self._first_id.get(match.entity)
            if touched and first_id:
                yield from ((index, first_id + _INSIDE) for index in touched)
                yield touched[0], first_id + _FIRST
                yield touched[-1], first_id + _LAST


def _shapes(text: str, tokens: Sequence[Token]) -> Iterator[tuple[int, str]]:
    shouted = text.isupper() and " " in text.strip()  # then capitals tell nothing of any one word
    for index, (word, start, _) in enumerate(tokens):
        if word.isdigit():
            yield index, "digits"
        elif not word[0].isalpha():
            yield index, "sign"
        elif word != word.lower() and not shouted:
            yield index, _case_of(word, is_first=index == 0)
        if index and tokens[index - 1].end == start:
            yield index, "glued"


def _case_of(word: str, is_first: bool) -> str:
    if word.istitle():
        return "opening capital" if is_first else "capital"
    return "capitals" if word.isupper() else "mixed case"
