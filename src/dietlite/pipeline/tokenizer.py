"""Cuts a message into tokens, and knows which words the examples have.

Where an example has an entity's edge inside a word, as in `[Berlin](city)er`, that word is read as two tokens.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Self

import numpy as np

from dietlite.errors import DataError, some_of
from dietlite.pipeline.component import Component, TrainingData
from dietlite.pipeline.doc import Doc
from dietlite.schema import Example
from dietlite.text.hashing import Hashes, hash_of, hashes_of, no_hashes
from dietlite.text.language import DEFAULT_LANGUAGE, guess_language
from dietlite.text.spelling import fold, letters_of, words_in
from dietlite.text.tokenizer import MAX_TOKENS, Token, tokenize

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

log = logging.getLogger(__name__)

MARKS = ".,;:!?…。，；！？¿¡"
_USUAL_CLOSING_FROM = 0.005  # the share of the examples that end in a mark
_TELLING_AFFIX = 5  # letters; an affix this long is cut from any stem, and a shorter one only from a known stem
_SHORTEST_STEM = 3
_LONGEST_WORD = 60


@dataclass(eq=False)
class Tokenizer(Component):
    """Sets `doc.typed` and `doc.tokens`."""

    name = "tokenizer"

    cuts_words: bool = True  # whether it cuts the words in which an example has an entity's edge
    cuts_compounds: bool = False  # and new words like them: `[Auto]versicherung` teaches `Bootversicherung`
    hides_stray_marks: bool = True

    language: str = DEFAULT_LANGUAGE  # of most examples
    stray_marks: str = ""  # punctuation that the examples do not have, and the classifiers are not shown
    stray_closings: str = ""  # the same for the end of a message
    known: Hashes | None = None  # the examples' words; None takes all words for known
    cuts: dict[str, list[int]] = field(default_factory=dict)  # by the hash of a word: the offsets at which it is cut
    prefixes: list[str] = field(default_factory=list)
    suffixes: list[str] = field(default_factory=list)
    listed: Hashes = field(default_factory=no_hashes)  # the words of the lookup tables, which count as stems too

    def fit(self, data: TrainingData, previous: Self | None) -> None:
        previous = previous or type(self)()
        if self.cuts_words:
            self.cuts = previous.cuts | _find_cuts(data.known)
        if self.cuts_words and self.cuts_compounds:
            prefixes, suffixes = _find_affixes(data.known)
            self.prefixes = sorted({*previous.prefixes, *prefixes})
            self.suffixes = sorted({*previous.suffixes, *suffixes})
        if self.prefixes or self.suffixes:
            entries = (letters_of(entry) for table in data.lists.values() for entry in table)
            self.listed = np.union1d(previous.listed, hashes_of(entries))
        sentences = [self._cut_known(tokenize(example.text)) for example in data.known]
        self.language = guess_language(letters_of(token.text) for tokens in sentences for token in tokens).code
        if self.hides_stray_marks:
            self._find_stray_marks(sentences)
        words = {word for tokens in sentences for word in words_in(tokens)}
        earlier = no_hashes() if previous.known is None else previous.known
        self.known = np.union1d(earlier, hashes_of(map(letters_of, words)))

    def initialize(self, pipeline: "Pipeline") -> None:
        self._known = None if self.known is None else frozenset(self.known.tolist())
        self._listed = frozenset(self.listed.tolist())

    def __call__(self, docs: Sequence[Doc]) -> None:
        for doc in docs:
            doc.typed = self.tokenize(doc.text)
            doc.tokens = self._without_stray_marks(doc.typed)

    def knows(self, word: str) -> bool:
        """Whether the examples have this word. Case, accents and apostrophes do not count."""
        return self._known is None or _hash_of_letters(word) in self._known

    def tokenize(self, text: str) -> list[Token]:
        """The text's tokens. Raises `DataError` if there are too many."""
        tokens = tokenize(text)
        if len(tokens) > MAX_TOKENS:
            raise DataError(
                f"The text {text[:30]!r}... has {len(tokens)} tokens, and the limit is {MAX_TOKENS}. "
                "Split it into sentences."
            )
        tokens = self._cut_known(tokens)
        if self.prefixes or self.suffixes:
            return [piece for token in tokens for piece in self._cut_compound(token)]
        return tokens

    def _find_stray_marks(self, sentences: Sequence[Sequence[Token]]) -> None:
        """Finds the punctuation that the examples lack. A network would tag it, or let it change the other tags."""
        seen = {token.text for tokens in sentences for token in tokens}
        self.stray_marks = "".join(mark for mark in MARKS if mark not in seen)
        closings = Counter(tokens[-1].text for tokens in sentences if tokens)
        self.stray_closings = "".join(mark for mark in MARKS if closings[mark] < _USUAL_CLOSING_FROM * len(sentences))

    def _without_stray_marks(self, tokens: list[Token]) -> list[Token]:
        kept = [token for token in tokens if token.text not in self.stray_marks]
        while kept and kept[-1].text in self.stray_closings:
            kept.pop()
        return kept or tokens

    def _cut_known(self, tokens: list[Token]) -> list[Token]:
        if not self.cuts:
            return tokens
        return [piece for token in tokens for piece in _cut(token, self.cuts.get(cut_key(token.text), ()))]

    def _cut_compound(self, token: Token) -> list[Token]:
        """An unknown word as its stem and an affix, if it has one."""
        word = fold(token.text)
        has_affix = word.startswith(tuple(self.prefixes)) or word.endswith(tuple(self.suffixes))
        if not has_affix or not word[0].isalpha() or len(word) > _LONGEST_WORD or self._is_known_or_listed(word):
            return [token]
        for offset in range(1, len(token.text)):
            head = token.text[:offset]
            tail = token.text[offset:]
            if fold(head) in self.prefixes and self._is_stem(tail, affix=head):
                return _cut(token, [offset])
            if fold(tail) in self.suffixes and self._is_stem(head, affix=tail):
                return _cut(token, [offset])
        return [token]

    def _is_stem(self, stem: str, affix: str) -> bool:
        return len(stem) >= _SHORTEST_STEM and (len(affix) >= _TELLING_AFFIX or self._is_known_or_listed(stem))

    def _is_known_or_listed(self, word: str) -> bool:
        return self.knows(word) or _hash_of_letters(word) in self._listed


@lru_cache(2**14)  # several components ask about each word
def _hash_of_letters(word: str) -> int:
    return hash_of(letters_of(word))


def cut_key(word: str) -> str:
    """The key of a word in `Tokenizer.cuts`."""
    return str(hash_of(word.lower()))


def _find_cuts(examples: Iterable[Example]) -> dict[str, list[int]]:
    cuts = defaultdict(set)
    for token, offset, _ in _inner_edges(examples):
        cuts[token.text.lower()].add(offset)
    if cuts:
        words = [f"{word[: min(offsets)]}|{word[min(offsets) :]}" for word, offsets in cuts.items()]
        log.info("An entity begins or ends inside these words, so they are read in parts: %s", some_of(words))
    return dict(sorted((cut_key(word), sorted(offsets)) for word, offsets in cuts.items()))


def _find_affixes(examples: Iterable[Example]) -> tuple[set[str], set[str]]:
    """What the examples glue to the start of an entity, and to its end."""
    prefixes = set()
    suffixes = set()
    for token, offset, is_start in _inner_edges(examples):
        if is_start:
            prefixes.add(fold(token.text[:offset]))
        else:
            suffixes.add(fold(token.text[offset:]))
    return prefixes, suffixes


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
