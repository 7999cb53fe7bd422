"""Turns tokens into the arrays that a network reads. Training and prediction share it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save

from dietlite.data.privacy import Privacy
from dietlite.features.encoders.protocol import Encoder, Encoding, encode
from dietlite.features.hints import NEW_WORDS_HINT, Hints, expect_hint
from dietlite.features.patterns import Patterns, to_phrases
from dietlite.features.sentence import NO_HINTS, NO_IDS, NO_VECTOR, FeatureSizes, Sentence
from dietlite.features.sparse import SparseVocabulary, feature_names
from dietlite.features.vectors import WordVectors, map_table
from dietlite.pipeline.component import Component, TrainingData, extended, state_from_files, state_to_files
from dietlite.pipeline.doc import Doc
from dietlite.schema import Span
from dietlite.text.hashing import Hashes, hashes_of, no_hashes
from dietlite.text.language import get_language
from dietlite.text.spelling import letters_of
from dietlite.text.tokenizer import Token, normalize

if TYPE_CHECKING:
    from dietlite.pipeline.pipeline import Pipeline

VECTORS_FILE = "vectors.safetensors"


@dataclass(eq=False)
class Featurizer(Component):
    """Sets `doc.features`. Dense features are the word vectors and then the encoder's, side by side."""

    name = "featurizer"

    max_ngram: int | None = None  # of the sparse features; None switches them off
    vectors: WordVectors | None = None
    encoder: Encoder | None = None
    shows_shapes: bool = False  # such as capitals and digits
    shows_patterns: bool = False  # where the regexes and lookup tables match
    shows_expect: bool = False  # which types the bot has asked for
    forgives_spelling: bool = False  # lookup tables then ignore accents, and the network sees which words are new

    sparse: Hashes = field(default_factory=no_hashes)  # of the sparse features, in the order of their ids
    regexes: dict[str, list[str]] = field(default_factory=dict)
    lookups: dict[str, list[str]] = field(default_factory=dict)
    hinted: list[str] = field(default_factory=list)  # the names of the hints beyond shapes, in the order of their ids

    def fit(self, data: TrainingData, previous: Self | None) -> None:
        """Builds the vocabulary. In a warm start, features keep their ids, and a pattern replaces that of its name."""
        if previous:
            self.max_ngram = previous.max_ngram
            self.shows_shapes |= previous.shows_shapes
        previous = previous or type(self)()
        if self.max_ngram is not None:
            tokens = (token for example in data.known for token in data.pipeline.tokenizer.tokenize(example.text))
            seen = self._features_to_keep({normalize(token.text) for token in tokens}, data.privacy, self.max_ngram)
            self.sparse = np.concatenate([previous.sparse, seen[~np.isin(seen, previous.sparse)]])

        self.regexes = previous.regexes | data.resources.regexes
        self.lookups = previous.lookups | {name: to_phrases(entries) for name, entries in data.lists.items()}
        entity_types = sorted({span.entity for example in data.known for span in example.entities})
        hinted = [*self.regexes, *self.lookups] if self.shows_patterns else []
        if self.shows_expect:
            hinted += map(expect_hint, entity_types)
        if self.forgives_spelling and entity_types:
            hinted.append(NEW_WORDS_HINT)
        self.hinted = extended(previous.hinted, hinted)

    def initialize(self, pipeline: "Pipeline") -> None:
        self._tokenizer = pipeline.tokenizer
        self._vocabulary = None if self.max_ngram is None else SparseVocabulary(self.sparse, self.max_ngram)
        stop_words = get_language(self._tokenizer.language).stop_words
        self._patterns = Patterns(self.regexes, self.lookups, loose=self.forgives_spelling, stop_words=stop_words)
        self._hints = Hints(self.shows_shapes, self._patterns, self.hinted)

    @property
    def patterns(self) -> Patterns:
        """The regexes and lookup tables, ready to match."""
        return self._patterns

    @property
    def sizes(self) -> FeatureSizes:
        """How large the network's inputs are."""
        dense_width = sum(source.width for source in (self.vectors, self.encoder) if source)
        return FeatureSizes(len(self.sparse), self._hints.size, dense_width)

    def __call__(self, docs: Sequence[Doc]) -> None:
        self.featurize(docs, self.encoder)

    def featurize(self, docs: Sequence[Doc], encoder: Encoder | None) -> None:
        """Sets the features with another encoder. Training passes a cached one, or None if it is fine-tuned."""
        encodings = _encode(encoder, docs) if encoder else {}
        sentences: dict[tuple[str, tuple[str, ...]], Sentence] = {}  # copies of a message share their arrays
        for doc in docs:
            message = doc.text, doc.expect
            if message not in sentences:
                sentences[message] = self._sentence(doc, encodings.get(doc.text))
            doc.features = sentences[message]

    def to_files(self, name: str) -> dict[str, bytes]:
        """Its files in a saved model. The encoder is described in the manifest, since it may be elsewhere."""
        state = self.state() | {"encoder": None}
        if not self.vectors:
            return state_to_files(state, name)
        state["vectors"] = {"name": self.vectors.name, "words": self.vectors.words}
        return state_to_files(state, name) | {VECTORS_FILE: save({"table": self.vectors.table})}

    @classmethod
    def from_files(cls, name: str, files: Callable[[str], Path | None]) -> Self:
        state = state_from_files(files, name)
        if table := files(VECTORS_FILE):
            state["vectors"] = WordVectors(table=map_table(table), **state["vectors"])
        return cls(**state)

    @staticmethod
    def _features_to_keep(words: set[str], privacy: Privacy, max_ngram: int) -> Hashes:
        """A secret number leaves only its count of digits, and a secret name the hash of the whole word."""
        names = set()
        for word in words:
            features = feature_names(word, max_ngram)
            if letters_of(word) in privacy.secret:
                features = features[-1:] if word.isdigit() else features[:1]
            names.update(features)
        return hashes_of(sorted(names))

    def _sentence(self, doc: Doc, encoding: Encoding | None) -> Sentence:
        words = [normalize(token.text) for token in doc.tokens]
        dense = encoding or Encoding(np.empty((len(words), 0), np.float32), NO_VECTOR)
        if self.vectors:
            vectors = self.vectors.look_up(words)
            mean = vectors.sum(axis=0) / max(len(words), 1)
            dense = Encoding(np.hstack([vectors, dense.words]), np.hstack([mean, dense.sentence]))
        sparse = [self._vocabulary.ids(word) if self._vocabulary else NO_IDS for word in words]
        return Sentence(doc.text, doc.tokens, words, sparse, self._find_hints(doc), dense.words, dense.sentence)

    def _find_hints(self, doc: Doc) -> NDArray[np.int64]:
        if not self._hints.size:
            return NO_HINTS
        spans = [Span(0, len(doc.text), expect_hint(entity_type)) for entity_type in doc.expect]
        if NEW_WORDS_HINT in self.hinted:
            spans += self._runs_of_new_words(doc.tokens)
        return np.array(self._hints.find(doc.text, doc.tokens, doc.typed, spans), np.int64).reshape(-1, 2)

    def _runs_of_new_words(self, tokens: Sequence[Token]) -> Iterator[Span]:
        knows = self._tokenizer.knows
        for is_new, group in groupby(tokens, lambda token: token.text[0].isalpha() and not knows(token.text)):
            if is_new:
                run = list(group)
                yield Span(run[0].start, run[-1].end, NEW_WORDS_HINT)


def _encode(encoder: Encoder, docs: Sequence[Doc]) -> dict[str, Encoding]:
    """The encoder's vectors by text. It reads each text once, with its spelling corrected."""
    inputs = {doc.text: _respelt_text(doc) for doc in docs if doc.tokens}
    texts = [text for text, _ in inputs.values()]
    tokens = [of_text for _, of_text in inputs.values()]
    return dict(zip(inputs, encode(encoder, texts, tokens), strict=True))


def _respelt_text(doc: Doc) -> tuple[str, list[Token]]:
    """The text with the spelling of its tokens, and the same tokens with offsets into that."""
    written = ""
    moved = []
    typed_end = 0
    for token in doc.tokens:
        written += doc.text[typed_end : token.start]
        moved.append(Token(token.text, len(written), len(written) + len(token.text)))
        written += token.text
        typed_end = token.end
    has_stray_closing = any(token.end > typed_end for token in doc.typed[-1:])
    return written if has_stray_closing else written + doc.text[typed_end:], moved
